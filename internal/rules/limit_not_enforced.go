package rules

import (
	"fmt"
	"strconv"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.LimitNotEnforced, Area: node.CgroupArea, MessageID: "c1a3a8e3016c46d19f697ff533923e0d",
		Severity: "warning; info for CPU",
		Meaning: "The kernel has a higher limit on a container, or on all pods together, than was asked for. A container " +
			"is compared with the runtime or the kubelet's checkpoint, and all pods with the machine's memory minus " +
			"the reservations.",
		Fix: `Stop whatever raised it ("cgdoctor changes" names it). Then restore the limit, or recreate the pod.`,
	},
	order:     142,
	dependsOn: []node.Topic{node.Containers, node.AskedLimits},
	check:     checkLimitNotEnforced,
})

func checkLimitNotEnforced(n *node.Node) answer {
	e := n.Usage.Enforcement
	reply := clearIf(n.Tree.Known).and(loosePodRoot(n))
	for _, pod := range e.Unchecked {
		if n.Tree.Find(pod.Cgroup) != nil {
			reply.undecided = append(reply.undecided, pod.Subject())
		}
	}
	for _, loose := range e.Loose {
		// The checkpoint runs ahead of the kernel during a resize, which never takes a limit away.
		mayBeResizing := loose.Asked.Checkpoint != "" && !loose.Enforced.Memory.Is(node.NoLimit)
		if !mayBeResizing && n.Tree.Runs(loose.Pod, loose.Container) {
			reply = reply.and(raised(looseContainer(n, loose)))
		}
	}
	return reply
}

var findTheWriter = advice(`stop whatever raised the limit; if the daemon saw it, "cgdoctor changes" names it`)

func looseContainer(n *node.Node, c node.LooseContainer) Finding {
	f := podFinding(n, c.Pod, c.Container.Cgroup)
	f.Area = node.WorkloadArea
	f.Plan.Remedies = []node.Remedy{findTheWriter}
	asker := runtimeName(n)
	if c.Asked.Checkpoint != "" {
		asker = c.Asked.Checkpoint
	}
	if !c.Enforced.MemoryLooser(c.Asked.Resources) {
		f.Severity, f.Summary = info, "pod "+f.Pod+" can use more CPU than its limit"
		f.Evidence = []Evidence{evidence("limit", "container %s has %s in the kernel, and %s according to %s",
			c.Container.Label(), milliCPU(c.Enforced.MilliCPU), milliCPU(c.Asked.MilliCPU), asker)}
		f.Plan.Notes = []string{"then recreate pod " + f.Pod}
		return f
	}
	f.Summary = "pod " + f.Pod + " can use more memory than its limit"
	f.Evidence = []Evidence{evidence("limit", "container %s has %s in the kernel, and %s according to %s",
		c.Container.Label(), c.Enforced.Memory, c.Asked.Memory, asker)}
	f.Plan.Actions = []plan.Step{{
		Text:    "restore the limit of container " + c.Container.Label() + " of " + f.Pod + "; this kills the container if it uses more",
		Command: plan.Write{Line: strconv.FormatUint(c.Asked.Memory.Or(0), 10), File: c.MemoryFile},
	}}
	return f
}

func milliCPU(amount node.Count) string {
	if amount.Is(node.NoLimit) {
		return "no quota"
	}
	return fmt.Sprintf("%dm", amount.Or(0))
}

func loosePodRoot(n *node.Node) answer {
	k, root := &n.Kubelet, n.Usage.Enforcement.PodRoot
	limit, known := root.Limit.Get()
	switch drift := root.Reserved / 10; { // of the machine's total, since the kubelet read it
	case root.SetUpBy != k.PID || k.Stale != "" && !known:
		return answer{undecided: []string{NodeSubject}}
	case root.Reserved > 0 && n.System.Swap.MemoryBytes == 0:
		return answer{undecided: []string{NodeSubject}, gaps: []node.Gap{blocking("whether the pods' memory is limited", "the machine's total is not known")}}
	case !known, limit <= root.Allocatable+drift:
		return answer{}
	case root.Doubt != "":
		why := fmt.Sprintf("%s has %s, more than the kubelet's files leave it, but %s", n.PodRoot, root.Limit, root.Doubt)
		return answer{undecided: []string{NodeSubject}, gaps: []node.Gap{blocking("whether the pods' memory is limited", why)}}
	}
	return raised(Finding{
		Severity: warning, Cgroup: n.PodRoot, Unit: unitOf(n, n.PodRoot),
		Summary: "pods can use the memory that is reserved for the node's own programs",
		Evidence: []Evidence{evidence("limit", "%s has %s, and should have %s: the machine's memory minus the %s that is reserved",
			n.PodRoot, root.Limit, node.Measured(root.Allocatable), node.Measured(root.Reserved))},
		Plan: plan.Plan{
			Remedies: []node.Remedy{findTheWriter}, RestartKubelet: true,
			Notes: []string{"if each reload of systemd raises the limit again, upgrade the kubelet: an old one does not tell systemd the limit"},
		},
	})
}
