package rules

import (
	"cmp"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.DriverFallbackDeprecated, Area: node.DriverArea, MessageID: "5d3bdf1f013d4579a63162a8cd2537b6",
		Severity: "info",
		Meaning: "The runtime cannot tell the kubelet its cgroup driver, which a later kubelet will require. Until then " +
			"the kubelet uses its own setting. A text report lists this only with --verbose.",
		Fix: "Upgrade to containerd 2.0, CRI-O 1.28 or cri-dockerd 0.3.17, or later.",
	},
	order: 200,
	check: checkDriverFallbackDeprecated,
})

func checkDriverFallbackDeprecated(n *node.Node) answer {
	asks, r := n.Kubelet.Next.AsksRuntime, &n.Runtime
	if asks.Is(false) {
		return answer{}
	}
	if !asks.Known() || !r.Next.Answer.Is("") {
		return clearIf(asks.Known() && r.Next.Answer.Known())
	}
	version := cmp.Or(r.NextVersion.String(), "this version")
	return raised(Finding{
		Severity: info, Summary: runtimeName(n) + " cannot tell the kubelet its cgroup driver, which a later kubelet will require",
		Evidence: []Evidence{evidence(runtimeName(n), "%s lacks the CRI call RuntimeConfig", version)},
	})
}
