package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.SwapAccountingOff, Area: node.SwapArea, MessageID: "a1e57ed1fd574adfab91a14902e35b60",
		Severity: "warning",
		Meaning:  "Swap is on, and the kernel can neither measure nor limit a pod's use of it.",
		Fix:      "Boot with swapaccount=1, or turn swap off.",
	},
	order:     160,
	explains:  map[ID]condition{report.PodCanSwap: aboutTheNode},
	dependsOn: []node.Topic{node.SwapFigures},
	check:     checkSwapAccountingOff,
})

func checkSwapAccountingOff(n *node.Node) answer {
	swap := n.System.Swap
	if !swap.On() || !swap.Unaccounted {
		return clearIf(swap.Known && n.System.Mode != "")
	}
	cause, fix := enableSwapAccounting(n)
	f := Finding{
		Severity: warning, Summary: "swap is on, and the kernel can neither measure nor limit a pod's use of it",
		Evidence: append(deviceEvidence(n), cause), Plan: plan.Plan{Remedies: []node.Remedy{fix}},
	}
	f.Plan.Alternatives = orSwapOff(n)
	return raised(f)
}
