package rules

import (
	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.DaemonSwapping, Area: node.SwapArea, MessageID: "64caab45f6b34aaaba07f6cacf054056",
		Severity: "info",
		Meaning:  "The kubelet or the runtime uses swap. It answers slowly when it needs those pages again.",
		Fix:      "On cgroup v2, give its unit MemorySwapMax=0, and restart it.",
	},
	order:     215,
	dependsOn: []node.Topic{node.SwapActivity},
	check:     checkDaemonSwapping,
})

func checkDaemonSwapping(n *node.Node) answer {
	reply := clearIf(n.System.Swap.Known)
	for _, s := range n.Usage.Paging.Swappers {
		if s.Program == "" || !n.System.Swap.On() {
			continue
		}
		f := Finding{Subject: s.Program, Severity: info, Cgroup: s.Cgroup, Unit: unitOf(n, s.Cgroup), Summary: s.Program + " uses swap"}
		f.Evidence, f.Plan = []Evidence{evidence("swap", "%s", s.Swap)}, keepOutOfSwap(n, s)
		reply = reply.and(raised(f))
	}
	return reply
}

func keepOutOfSwap(n *node.Node, s node.Swapper) plan.Plan {
	unit := unitOf(n, s.Cgroup)
	if unit == "" || n.System.Mode != cgroupfs.V2 {
		return plan.Plan{Remedies: []node.Remedy{advice("leave %s more memory, with a larger kubeReserved", s.Program)}}
	}
	// The restart brings its pages back.
	isKubelet := s.Program == "kubelet"
	return plan.Plan{
		Remedies: []node.Remedy{{
			Advice:  "keep " + unit + " out of swap",
			Command: node.Command{"systemctl", "set-property", unit, "MemorySwapMax=0"},
			Undo:    node.Command{"systemctl", "set-property", unit, "MemorySwapMax=infinity"},
		}},
		RestartKubelet: isKubelet, RestartRuntime: !isKubelet,
	}
}
