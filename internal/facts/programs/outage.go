package programs

import (
	"errors"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/config/redact"
	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
)

const (
	// shortRun is the longest run that ends in a failure to start. k3s can wait a minute for its API server first.
	shortRun = 2 * time.Minute
	// usualStart is how long the kubelet waits for its runtime before it reports the node as NotReady.
	usualStart = 30 * time.Second
	// longestStart allows for a boot that waits on the network, and for a launcher that pulls images.
	longestStart = 5 * time.Minute

	sigkill = 9
)

// outageOf says why a program is down. It returns nil if the program runs, or if that is not known.
func (c *collection) outageOf(at installation) *node.Outage {
	unit := at.program.Unit
	switch {
	case at.process != nil && at.process.Suspended:
		return &node.Outage{Kind: node.Suspended}
	case at.program.Running, c.options.FirstBoot != "", c.join != nil:
		return nil
	case unit.ActiveState == "" && !c.processesListed:
		c.gap("whether the kubelet and the runtime run", "not checked: no list of processes could be read", false)
		return nil
	case c.hasCrashed(unit):
		return c.crashOf(unit)
	case unit.HasJob, unit.ActiveState == "activating", unit.ActiveState == "deactivating":
		return c.startSince(unit.StateChanged)
	case unit.ActiveState == "active" && c.uptime-unit.StateChanged < longestStart:
		return c.startSince(unit.StateChanged) // its launcher has yet to start the program
	case c.isBooting(unit):
		return &node.Outage{Kind: node.StartingSlowly} // a boot script may still start it
	}
	outage := &node.Outage{Kind: node.Stopped}
	if c.options.Archive.Kind != "" && unit.ActiveState == "" { // only its log can tell a failure from a stop
		line, _ := c.asker.LastError(c.ctx, unit.Name)
		outage.LastError = redact.LogLine(line)
	}
	return outage
}

// isBooting goes by the time alone where systemd has not answered.
func (c *collection) isBooting(unit node.Unit) bool {
	if unit.ActiveState == "" {
		return c.uptime > 0 && c.uptime < shortRun
	}
	return unit.Booting && c.uptime < longestStart
}

// startSince describes a start by how long it has taken. began is 0 for a unit's first start, or on an old systemd.
func (c *collection) startSince(began time.Duration) *node.Outage {
	switch age := c.uptime - began; {
	case began == 0, c.uptime == 0:
		return &node.Outage{Kind: node.StartingSlowly}
	case age < usualStart:
		return &node.Outage{Kind: node.Starting}
	case age < longestStart:
		return &node.Outage{Kind: node.StartingSlowly}
	}
	return &node.Outage{Kind: node.StuckStarting}
}

// hasCrashed tells a program that keeps exiting from one that crashed once, or ended badly as it was stopped.
func (c *collection) hasCrashed(unit node.Unit) bool {
	ranBriefly := unit.Exited-unit.Started < shortRun
	if unit.ActiveState == "failed" {
		return !unit.HasJob && (ranBriefly || unit.Restart == "no")
	}
	// A start that fails before the program's own turn leaves the times of an earlier run.
	getsNowhere := unit.Restarts > 1 && c.uptime-unit.Exited > shortRun
	return unit.SubState == "auto-restart" && unit.Restarts > 0 && (ranBriefly || getsNowhere)
}

// crashOf reads why a program exits.
func (c *collection) crashOf(unit node.Unit) *node.Outage {
	outage := &node.Outage{Kind: node.CrashLoop}
	if unit.ActiveState == "failed" {
		outage.Kind = node.Failed
	}
	wasKilled := unit.Signaled && unit.ExitStatus == sigkill
	if wasKilled || unit.Result == "oom-kill" {
		// The line only adds to what is said of the kill.
		outage.MemoryLimit, _ = unitfile.Limit(c.files, unit.Name, unitfile.MemoryMaxKeys...)
		return outage // a program that is killed has no time to log why
	}
	line, err := c.asker.LastError(c.ctx, unit.Name)
	if errors.Is(err, ask.ErrNobody) {
		outage.LogUnread = "the archive does not hold its log"
	} else if err != nil {
		outage.LogUnread = err.Error()
	}
	outage.LastError = redact.LogLine(line)
	return outage
}

// runtimeOutage is outageOf for a runtime, which can also run and do no work. answer may be nil.
func (c *collection) runtimeOutage(name string, at installation, answer *node.RuntimeAnswer) *node.Outage {
	program := at.program
	if c.options.Archive.Kind != "" && program.Unit.ActiveState == "" {
		return nil // a collector's list of processes may leave the runtime out
	}
	if outage := c.outageOf(at); outage != nil || answer == nil {
		return outage
	}
	switch {
	case answer.Unresponsive == "" && answer.Unreachable == "":
		return nil
	case program.Unit.ActiveState == "activating", !program.Settled:
		return c.startSince(program.Started)
	case answer.Unresponsive != "":
		return &node.Outage{Kind: node.Unresponsive, Detail: answer.Unresponsive}
	}
	// The socket may only be out of sight, and the kubelet may hold a connection from before it went.
	c.gap("whether "+name+" answers", answer.Unreachable, true)
	return nil
}
