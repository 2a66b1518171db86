package rules

import (
	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/swappolicy"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.PodCanSwap, Area: node.SwapArea, MessageID: "15ea547a77bd4b30bd1189e1ee52e1b3",
		Severity: "warning; info on v1 and hybrid",
		Meaning: "Swap is on, and a container's swap limit is higher than the kubelet's policy allows. On cgroup v1 no " +
			"limit can forbid swap.",
		Fix: "Recreate the pod; under Docker, give it a memory limit. If that does not help, update the runtime or " +
			"turn swap off.",
	},
	order:     140,
	dependsOn: []node.Topic{node.Containers, node.SwapLimits},
	check:     checkPodCanSwap,
	checkPod:  checkSwapLimits,
})

func checkPodCanSwap(n *node.Node) answer {
	policy := swappolicy.Of(n)
	reply := clearIf(podsKnown(n, policy))
	if !n.System.Swap.On() || n.System.Mode == cgroupfs.V2 {
		return reply
	}
	if !willRunV1(n) || policy.Written.Is(node.UnlimitedSwap) {
		return reply
	}
	return reply.and(raised(Finding{
		Severity: info, Summary: "swap is on, and cgroup v1 cannot keep pods out of it",
		Evidence: deviceEvidence(n), Plan: leaveV1Swap(n),
	}))
}

func judgeSwapLimit(policy *swappolicy.Policy, pod *node.Pod, c node.Container) (swappolicy.Standing, swappolicy.Allowance) {
	return policy.Judge(pod, c, func(a swappolicy.Allowance) bool { return a.Exceeded(c.SwapLimit) })
}

// checkSwapLimits looks only at containers that the kubelet has started: a new cgroup has no limit for a moment.
func checkSwapLimits(policy *swappolicy.Policy, pod *node.Pod) podAnswer {
	if policy.Mode() != cgroupfs.V2 {
		return podAnswer{}
	}
	var offenders []node.Container
	worst := swappolicy.Within
	for _, c := range pod.Containers {
		if !c.IsRunningApp() || !c.SwapLimit.Positive() {
			continue
		}
		standing, _ := judgeSwapLimit(policy, pod, c)
		if standing == swappolicy.Against {
			offenders = append(offenders, c)
		}
		worst = max(worst, standing)
	}
	switch {
	case worst == swappolicy.Within:
		return podAnswer{}
	case worst == swappolicy.Undecided && pod.Swapping(): // pod-swapping has the gap
		return podAnswer{isUndecided: true}
	case worst == swappolicy.Undecided:
		return podAnswer{isUndecided: true, gap: unjudged(policy)}
	}
	f := aboutPod(pod, offenders[0].Cgroup)
	f.Summary = "pod " + f.Pod + " can swap more than the kubelet's policy allows"
	f.describe = func(w *Wording, f *Finding) {
		f.Unit = unitOf(w.node, f.Cgroup)
		for _, c := range offenders {
			_, allowance := judgeSwapLimit(policy, pod, c)
			f.Evidence = append(f.Evidence, limitEvidence(c, allowance))
		}
		f.Evidence = append(f.Evidence, policyEvidence(*policy))
		w.fix(policy).apply(f, pod, offenders)
	}
	return podAnswer{finding: f}
}
