package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.DriverNeedsSystemd, Area: node.DriverArea, MessageID: "ad76a7cbfbbc485eae579ff41f1e7863",
		Severity: "critical",
		Meaning: "The kubelet or the runtime has the systemd cgroup driver on a host without systemd. It cannot create " +
			"cgroups.",
		Fix: "Give both the cgroupfs driver.",
	},
	order: 40,
	explains: map[ID]condition{
		report.DriverMismatch: always, report.DriverMismatchOnRestart: always, report.HandlerDriverDiffers: always,
		report.DriverFallbackDeprecated: always,
	},
	check: checkDriverNeedsSystemd,
})

// A driver that only the next start brings is driver-mismatch-on-restart's to report.
func checkDriverNeedsSystemd(n *node.Node) answer {
	k, r := &n.Kubelet, &n.Runtime
	if n.System.Systemd {
		return answer{}
	}
	if !k.Driver.Is(node.Systemd) && !r.Driver.Is(node.Systemd) {
		return clearIf(driversKnown(n))
	}
	return raised(Finding{
		Severity: critical, Summary: "the systemd cgroup driver is set, but this host does not run systemd",
		Evidence: append(bothDrivers(n), evidence("host", "/run/systemd/system does not exist")),
		Plan:     alignDrivers(n, node.Cgroupfs),

		StopsKubelet: k.Driver.Is(node.Systemd), HarmsAtStart: true,
	})
}
