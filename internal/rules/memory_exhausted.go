package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.MemoryExhausted, Area: node.MemoryArea, MessageID: "6b1f0c7d2e9a4b53a8d4c61f7e30b925",
		Severity: "warning",
		Meaning: "The whole node is out of memory: processes were OOM-killed, all tasks are stalled, or almost nothing is " +
			"available. The finding says why the kubelet did not evict pods first. The daemon keeps it for ten " +
			"minutes after a kill.",
		Fix: "Limit what grew, and reserve the memory that the node's services and the kernel use.",
	},
	order:     126,
	dependsOn: []node.Topic{node.MemoryFigures},
	check:     checkMemoryExhausted,
})

const (
	// Next to nothing is a hundredth of the machine, within these bounds. The lower is half the kubelet's default threshold.
	leastMemory, mostMemory = 50 << 20, 256 << 20
	// While less than these parts of the machine are available, a stall or an undated kill is put down to that.
	stallShare, killShare = 10, 20
)

// shortage is how the machine is short of memory.
type shortage struct {
	isNearlyEmpty, isStalled bool
	// mayLast is set while the figures are too near to those to call it over.
	mayLast bool
}

func shortageOf(b *node.MemoryBudget) (s shortage) {
	usable := node.Less(b.Total, b.HugePages)
	nothing := min(max(usable/100, leastMemory), mostMemory)
	// While it can swap, the kernel keeps little available on purpose.
	canSwap := b.SwapFree > nothing
	s.isNearlyEmpty = b.Available < nothing && !canSwap
	s.mayLast = b.Available < 2*nothing && !canSwap
	// The machine's pressure also counts a cgroup that is stalled at its own limit.
	if b.Pressure != nil && b.Available < usable/stallShare {
		s.isStalled = min(b.Pressure.Full.Avg10, b.Pressure.Full.Avg60) >= stalledPercent
		s.mayLast = s.mayLast || b.Pressure.Full.Avg60 >= stalledPercent/2
	}
	return s
}

// machineKills returns who was killed because the machine ran out, and until when that counts.
func machineKills(n *node.Node) (victims []string, until time.Time) {
	for _, kill := range recentKills(n, report.KilledByMachine) {
		victims = append(victims, kill.Subject())
		until = kill.Time.Add(hitWindow)
	}
	// A single look cannot date the counters, so they count only while memory is still low.
	b := &n.Usage.Memory
	isLow := b.Available < node.Less(b.Total, b.HugePages)/killShare
	hasOtherCause := slices.ContainsFunc(n.Usage.Hits.All, func(hit node.LimitHit) bool { return hit.HoldsPods })
	if !n.Usage.Hits.Dated && isLow && !hasOtherCause {
		for _, pod := range n.Usage.Hits.Bystanders {
			victims = append(victims, pod.Subject)
		}
	}
	slices.Sort(victims)
	return slices.Compact(victims), until
}

// recentKills returns the daemon's records of one cause that still count, oldest first.
func recentKills(n *node.Node, cause report.KillCause) (kills []*report.Kill) {
	for i := range n.Usage.Kills {
		if kill := &n.Usage.Kills[i]; kill.Cause == cause && roseRecently(n, kill.Time) {
			kills = append(kills, kill)
		}
	}
	return kills
}

func checkMemoryExhausted(n *node.Node) answer {
	b := &n.Usage.Memory
	if !b.Known {
		return unknown()
	}
	s := shortageOf(b)
	victims, until := machineKills(n)
	f := Finding{Severity: warning, Until: until}
	switch {
	case len(victims) > 0:
		f.Summary = "the node ran out of memory, and the kernel killed a process of " + victims[0]
		f.Evidence = []Evidence{evidence("killed", "%s", strings.Join(victims[:min(len(victims), 5)], ", "))}
	case s.isStalled:
		f.Summary = "the node is out of memory, and its tasks are stalled"
	case s.isNearlyEmpty:
		f.Summary = "the node has almost no memory left"
	default:
		return clearIf(!s.mayLast)
	}
	var lastKill *report.Kill
	if kills := recentKills(n, report.KilledByMachine); len(kills) > 0 {
		lastKill = kills[len(kills)-1]
	}
	describeShortage(n, s, lastKill, &f)
	return raised(f)
}

// describeShortage prefers what a kill's record says of that moment: the victim's memory has been freed since.
func describeShortage(n *node.Node, s shortage, lastKill *report.Kill, f *Finding) {
	b := &n.Usage.Memory
	f.Evidence = append(f.Evidence, evidence("available", "%s of %s by the kernel's count, and %s by the kubelet's",
		size(b.Available), size(b.Total), size(b.KubeletAvailable())))
	if s.isStalled {
		f.Evidence = append(f.Evidence, evidence("stalled", "all tasks waited for memory for %.0f%% of the last minute", b.Pressure.Full.Avg60))
	}
	if largest := largestHolders(b.Holders, node.MemoryUse.Unreclaimable); largest != "" {
		f.Evidence = append(f.Evidence, evidence("largest", "%s", largest))
	}
	var grew *report.Growth
	reasons := whyNoEviction(n, b)
	if lastKill != nil {
		grew = lastKill.Grew
		reasons = evidenceLabelled(lastKill.Evidence, evictionLabel)
	}
	if grew != nil {
		f.Evidence = append(f.Evidence, Evidence{"grew", describeGrowth(grew)})
	}
	for _, reason := range reasons {
		f.Evidence = append(f.Evidence, Evidence{evictionLabel, reason})
	}
	f.Plan = budgetPlan(n, b, grew)
}
