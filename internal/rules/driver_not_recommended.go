package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.DriverNotRecommended, Area: node.DriverArea, MessageID: "12d801f4532b403ba7603ab22607fbde",
		Severity: "info",
		Meaning: "The kubelet and the runtime both use cgroupfs on a host that runs systemd. That works, but two managers " +
			"then share one hierarchy.",
		Fix: "At a planned drain, move both to the systemd driver together.",
	},
	order: 190,
	check: checkDriverNotRecommended,
})

func checkDriverNotRecommended(n *node.Node) answer {
	k, r := &n.Kubelet, &n.Runtime
	if !n.System.Systemd || !k.Driver.Is(node.Cgroupfs) || !r.Driver.Is(node.Cgroupfs) {
		return clearIf(k.Driver.Known() && r.Driver.Known())
	}
	return raised(Finding{
		Severity: info, Summary: "kubelet and " + runtimeName(n) + " both use cgroupfs on a host that runs systemd",
		Evidence: bothDrivers(n), Plan: alignDrivers(n, node.Systemd),
	})
}
