package daemon

import (
	"time"

	sddaemon "github.com/coreos/go-systemd/v22/daemon"

	"github.com/cgdoctor/cgdoctor/internal/report"
)

// beatInterval is how often the main loop shows that it turns, at the least.
const beatInterval = 10 * time.Second

// notifier tells systemd how the service is doing. Outside a service it does
// nothing, and a failure to tell is for systemd's watchdog to act on.
type notifier struct {
	started bool
	verdict report.Verdict
}

// ready returns how often to call alive.
func (n *notifier) ready(current *snapshot) time.Duration {
	n.started = true
	n.status(current)
	_, _ = sddaemon.SdNotify(false, sddaemon.SdNotifyReady)
	if timeout, err := sddaemon.SdWatchdogEnabled(false); err == nil && timeout > 0 {
		return min(timeout/3, beatInterval)
	}
	return beatInterval
}

func (n *notifier) status(current *snapshot) {
	if verdict := report.VerdictOf(current.findings, current.gaps); n.started && verdict != n.verdict {
		n.verdict = verdict
		_, _ = sddaemon.SdNotify(false, "STATUS=verdict: "+string(verdict))
	}
}

func (n *notifier) alive() { _, _ = sddaemon.SdNotify(false, sddaemon.SdNotifyWatchdog) }

func (n *notifier) stopping() { _, _ = sddaemon.SdNotify(false, sddaemon.SdNotifyStopping) }
