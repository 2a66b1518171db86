package rules

import (
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/swappolicy"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.PodSwapping, Area: node.SwapArea, MessageID: "cd2cade3f3cd4abebc1469ef282eb94b",
		Severity: "warning against policy, else info",
		Meaning: "A pod uses swap, in a container or a memory-backed volume. The daemon raises it on the kernel's event, " +
			"even before the amount is known. The few pages of a pause process or of conmon do not count. A workload " +
			"that runs in its sandbox's cgroup, as under gVisor and Kata, is info: the kubelet limits no sandbox.",
		Fix: "On cgroup v2, recreate the pod, and find what raised its swap limit. On v1, turn swap off or move to v2.",
	},
	order:     130,
	explains:  map[ID]condition{report.PodCanSwap: always},
	dependsOn: []node.Topic{node.Containers, node.SwapLimits},
	check:     func(n *node.Node) answer { return clearIf(podsKnown(n, swappolicy.Of(n))) },
	checkPod:  checkPodSwapping,
})

func checkPodSwapping(policy *swappolicy.Policy, pod *node.Pod) (reply podAnswer) {
	if pod.Swapping() {
		var standing swappolicy.Standing
		reply.finding, standing = swappingPod(policy, pod)
		if standing == swappolicy.Undecided {
			reply.isUndecided = true
			reply.gap = unjudged(policy)
		}
	}
	if !pod.Swap.Known() {
		reply.isUndecided = true
		reply.gap = podGap{"the swap of %s", "their cgroups have no swap counters that could be read"}
	}
	return reply
}

func judgeSwapping(policy *swappolicy.Policy, pod *node.Pod, c node.Container) (swappolicy.Standing, swappolicy.Allowance) {
	return policy.Judge(pod, c, func(a swappolicy.Allowance) bool { return a.Forbids() || a.Exceeded(c.SwapLimit) })
}

func hasVolumeSwap(pod *node.Pod) bool { return pod.VolumeSwap() > 0 || pod.SwapEvent }

func swappingPod(policy *swappolicy.Policy, pod *node.Pod) (*Finding, swappolicy.Standing) {
	worst := swappolicy.Within
	var offenders []node.Container
	for _, c := range pod.Containers {
		if !c.Swapping() {
			continue
		}
		standing, _ := judgeSwapping(policy, pod, c)
		if standing == swappolicy.Against {
			offenders = append(offenders, c)
		}
		worst = max(worst, standing)
	}
	if hasVolumeSwap(pod) {
		standing, _ := policy.Judge(pod, node.Container{MemoryLimit: node.Measured(node.NoLimit)}, swappolicy.Allowance.Forbids)
		worst = max(worst, standing)
	}

	f := aboutPod(pod, pod.Cgroup)
	if len(offenders) > 0 {
		f.Cgroup = offenders[0].Cgroup
	}
	f.Summary = "pod " + f.Pod + " is swapping"
	if pod.Swap.Positive() {
		f.Summary = fmt.Sprintf("pod %s uses %s of swap", f.Pod, pod.Swap)
	}
	if worst == swappolicy.Against {
		f.Summary += ", against the kubelet's policy"
	} else {
		excuseSwap(f, policy, pod, worst)
	}
	f.describe = func(w *Wording, f *Finding) {
		f.Unit = unitOf(w.node, f.Cgroup)
		f.Evidence = swapEvidence(policy, pod)
		if worst == swappolicy.Against {
			w.fix(policy).apply(f, pod, offenders)
		}
	}
	return f, worst
}

// excuseSwap words a finding for swap that is not known to break policy.
func excuseSwap(f *Finding, policy *swappolicy.Policy, pod *node.Pod, standing swappolicy.Standing) {
	inSandbox := func(c node.Container) bool { return c.Swapping() && c.Sandbox }
	limitUnknown := func(c node.Container) bool { return c.Swapping() && !c.SwapLimit.Known() }
	f.Severity = info
	f.Plan.Notes = []string{"to keep this pod out of swap, set its memory request equal to its limit"}
	switch {
	case standing == swappolicy.Undecided:
		f.Summary += ", and it is not known whether the kubelet's policy allows that"
	case slices.ContainsFunc(pod.Containers, inSandbox):
		f.Summary += " in its sandbox, which the kubelet's swap policy does not cover"
		f.Plan.Notes = []string{"to keep this pod out of swap, run it on a node without swap"}
	case policy.Mode() == cgroupfs.V2 && slices.ContainsFunc(pod.Containers, limitUnknown):
		f.Summary += ", and its swap limit is not known"
	case policy.Stale != "":
		f.Summary += ", within the policy that is now on disk"
	default:
		f.Summary += ", which the kubelet's policy allows"
	}
}

func swapEvidence(policy *swappolicy.Policy, pod *node.Pod) (facts []Evidence) {
	for _, c := range pod.Containers {
		if c.Swapping() {
			_, allowance := judgeSwapping(policy, pod, c)
			facts = append(facts, containerSwapEvidence(c), limitEvidence(c, allowance))
		}
	}
	if hasVolumeSwap(pod) {
		facts = append(facts, volumeSwapEvidence(pod))
	}
	return append(facts, policyEvidence(*policy))
}

func containerSwapEvidence(c node.Container) Evidence {
	if c.Swap.Positive() && c.Memory.Known() {
		return evidence("swap", "container %s has %s in swap, and %s in memory", c.Label(), c.Swap, c.Memory)
	}
	if c.Swap.Positive() {
		return evidence("swap", "container %s has %s in swap", c.Label(), c.Swap)
	}
	return evidence("swap", "the kernel is writing out pages of container %s", c.Label())
}

func volumeSwapEvidence(pod *node.Pod) Evidence {
	if held := pod.VolumeSwap(); held > 0 {
		return evidence("swap", "memory-backed volumes that earlier containers filled have %s in swap", node.Measured(held))
	}
	return evidence("swap", "the kernel is writing out pages that earlier containers left in a memory-backed volume")
}
