package rules

import (
	"cmp"
	"path"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.MemoryStalled, Area: node.MemoryArea, MessageID: "2c85e1b97f4d4a06b3a7d90e54c6f118",
		Severity: "warning",
		Meaning: "A container or service at its memory.max or memory.high was fully stalled for 10% or more of the last " +
			"minute. That is PSI full avg60; if much of its memory is page cache, the threshold is 50%. Without PSI, " +
			"as on cgroup v1, the sign is 50 major page faults a second with almost no cache left.",
		Fix: "Raise the limit, or make the workload use less.",
	},
	order:     133,
	dependsOn: []node.Topic{node.Containers, node.MemoryStalls},
	check:     checkMemoryStalled,
})

const (
	// A cgroup that streams files through a full cache spends some time on reclaim, and comes to no harm.
	stalledPercentWithCache = 50
	stalledFaultsPerSecond  = 50
	// leastStallSwap leaves a cgroup to swap-thrashing.
	leastStallSwap = 1 << 20
)

func checkMemoryStalled(n *node.Node) answer {
	reply := clearIf(n.Tree.Known)
	for _, s := range n.Usage.Stalls.All {
		if s.Swap.Or(0) >= leastStallSwap || (s.Pod != nil && n.Tree.Find(s.Cgroup) == nil) {
			continue
		}
		f, isStalled := stallFinding(n, s)
		if isStalled && !isMachinesFault(n, s) {
			reply = reply.and(raised(f))
		} else {
			reply.undecided = append(reply.undecided, f.Subject)
		}
	}
	return reply
}

// isMachinesFault reports whether a cgroup is only near its limit, on a machine that has run out. Every task stalls then.
func isMachinesFault(n *node.Node, s node.MemoryStall) bool {
	if !n.Usage.Memory.Known || s.Use.Used >= s.Limit/100*99 {
		return false
	}
	machine := shortageOf(&n.Usage.Memory)
	return machine.isNearlyEmpty || machine.isStalled
}

func stallFinding(n *node.Node, s node.MemoryStall) (f Finding, isStalled bool) {
	hit := node.LimitHit{Resource: node.Memory, Cgroup: s.LimitCgroup, SetAt: s.SetAt}
	who := s.Subject
	f = Finding{Subject: s.LimitCgroup, Severity: warning, Cgroup: s.LimitCgroup, Unit: unitOf(n, s.LimitCgroup)}
	if s.Pod != nil {
		who = "container " + s.Container + " of " + s.Subject
	}
	if s.Pod != nil && node.IsWithin(s.LimitCgroup, s.Pod.Cgroup) {
		hit.Pod = s.Pod
		f = podFinding(n, s.Pod, s.LimitCgroup)
		f.Area = node.WorkloadArea
	}
	file := path.Base(s.LimitFile)
	f.Summary = who + " is stalled at a memory limit of " + size(s.Limit) + " (" + file + ")"

	hasCache := s.Use.Unreclaimable() < s.Limit/10*8
	if s.Pressure == nil {
		isStalled = !hasCache && s.FaultsPerSecond >= stalledFaultsPerSecond
		f.Evidence = []Evidence{evidence("stalled", "%s rereads %d pages a second from disk", who, s.FaultsPerSecond)}
	} else {
		stall := min(s.Pressure.Full.Avg10, s.Pressure.Full.Avg60)
		isStalled = stall >= stalledPercentWithCache || (!hasCache && stall >= stalledPercent)
		f.Evidence = []Evidence{evidence("stalled", "%s waited for memory for %.0f%% of the last minute", who, s.Pressure.Full.Avg60)}
	}

	setBy := limitSetter(n, hit)
	switch {
	case file != "memory.high":
	case hit.Pod != nil:
		setBy = "the kubelet's MemoryQoS with its memoryThrottlingFactor, or by whoever wrote " + s.LimitFile
	default:
		setBy = "MemoryHigh= of " + cmp.Or(f.Unit, s.LimitCgroup) + atPlace(s.SetAt)
	}
	parts := s.Use.Parts()
	f.Evidence = append(f.Evidence, evidence("memory", "%s", describeParts(&parts)), evidence("set by", "%s", setBy))
	f.Plan = plan.Plan{Remedies: []node.Remedy{raiseLimit(who, setBy)}}
	return f, isStalled
}
