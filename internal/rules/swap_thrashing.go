package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.SwapThrashing, Area: node.SwapArea, MessageID: "0ee221e37ab44ad0a9561157e22fac61",
		Severity: "warning",
		Meaning: "A pod, the kubelet or the runtime was fully stalled on swap for 10% or more of the last minute. That is " +
			"PSI full avg60, while it reads pages back from swap. It needs cgroup v2 and PSI.",
		Fix: "Give it more memory, or move pods off the node.",
	},
	order:     132,
	dependsOn: []node.Topic{node.SwapActivity},
	check:     checkSwapThrashing,
})

// stalledPercent raises the finding, and half of it keeps it.
const stalledPercent = 10

func checkSwapThrashing(n *node.Node) answer {
	reply := clearIf(n.System.Swap.Known && n.Tree.Known)
	for _, s := range n.Usage.Paging.Swappers {
		isCalm := s.Pressure == nil || s.Pressure.Full.Avg60 < stalledPercent/2
		if isCalm || !n.System.Swap.On() || s.Pod != nil && n.Tree.Find(s.Cgroup) == nil {
			continue
		}
		f := Finding{Subject: s.Program, Severity: warning, Cgroup: s.Cgroup, Unit: unitOf(n, s.Cgroup), Plan: keepOutOfSwap(n, s)}
		if f.Summary = s.Program; s.Pod != nil {
			f = podFinding(n, s.Pod, s.Cgroup)
			f.Summary = "pod " + f.Pod
			f.Plan = plan.Plan{Remedies: []node.Remedy{advice("raise the memory request and limit of %s, or move pods off the node", f.Pod)}}
		}
		// Files that are read again stall a process too, with no fault of swap's.
		pagesIn, stall := s.Recent.InPages.Or(0), s.Pressure.Full
		bySwap := pagesIn > 0 && pagesIn >= s.Recent.FileRefaults.Or(0)/10
		if !bySwap || min(stall.Avg10, stall.Avg60) < stalledPercent {
			reply.undecided = append(reply.undecided, f.Subject)
			continue
		}
		f.Summary += " spends its time waiting for swap"
		f.Evidence = []Evidence{
			evidence("stalled", "%.0f%% of the last minute, and %.0f%% of the last 10 s", stall.Avg60, stall.Avg10),
			evidence("swap", "%s in swap, and %s read back", s.Swap, count(int(pagesIn), "page")),
		}
		reply = reply.and(raised(f))
	}
	return reply
}
