package rules

import (
	"slices"
	"sync"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
	"github.com/cgdoctor/cgdoctor/internal/rules/swappolicy"
)

// patternPods are enough to tell a runtime that drops every limit from a person who lifted some.
const patternPods = 3

// limitFix plans for pods to get the swap limit that they should have. It asks
// for a new pod only where that would not get the same limit again.
type limitFix struct {
	node   *node.Node
	policy swappolicy.Policy
	// recent takes a look at every pod, so it waits until one needs a fix.
	recent func() recentLimits
}

// recentLimits is how the running kubelet and runtime have limited their containers.
type recentLimits struct {
	// withoutLimit counts the pods with a container that has none, where it should.
	withoutLimit int
	// anyLimit is set if any container has one, and rightShare if any has the share that it should.
	anyLimit, rightShare bool
}

func newLimitFix(n *node.Node, policy swappolicy.Policy) *limitFix {
	l := &limitFix{node: n, policy: policy}
	l.recent = sync.OnceValue(l.findRecentLimits)
	return l
}

// isRecent reports whether the programs that would start a new container started this one.
func (l *limitFix) isRecent(c node.Container) bool {
	return c.IsRunningApp() && c.Started > max(l.node.Kubelet.Started, l.node.Runtime.Started)
}

func (l *limitFix) findRecentLimits() (found recentLimits) {
	for _, pod := range l.node.Tree.Pods {
		unlimited := false
		for _, c := range pod.Containers {
			if !l.isRecent(c) {
				continue
			}
			allowance := l.policy.Allowance(pod, c)
			if !hasFiniteLimit(c) {
				unlimited = unlimited || allowance.Exceeded(c.SwapLimit)
				continue
			}
			found.anyLimit = true
			if allowance.Limit.Positive() && c.SwapLimit.Positive() && !allowance.Exceeded(c.SwapLimit) {
				found.rightShare = true
			}
		}
		if unlimited {
			found.withoutLimit++
		}
	}
	return found
}

func hasFiniteLimit(c node.Container) bool { return c.SwapLimit.Or(node.NoLimit) != node.NoLimit }

// apply gives a pod's finding its plan, and the cause where that is known.
// offenders are the containers that break policy: none, if only a volume does.
func (l *limitFix) apply(f *Finding, pod *node.Pod, offenders []node.Container) {
	n := l.node
	lacksMemoryLimit := func(c node.Container) bool { return c.MemoryLimit.Or(node.NoLimit) == node.NoLimit }
	hasOldShare := func(c node.Container) bool {
		return hasFiniteLimit(c) && l.policy.Allowance(pod, c).Limit.Positive() && c.Started > n.Kubelet.Started
	}
	var cause string
	switch {
	case n.System.Mode != cgroupfs.V2:
		f.Plan = leaveV1Swap(n)
	case len(offenders) == 0:
		f.Plan = plan.Plan{Actions: []plan.Step{recreatePod(pod, "which empties its memory-backed volumes")}}
		f.Plan.Notes = []string{"from kubelet 1.31 and Linux 6.4 such volumes stay out of swap; on older versions, turn swap off"}
	case n.Runtime.Name == node.Docker && slices.ContainsFunc(offenders, lacksMemoryLimit):
		cause = "Docker is never told the kubelet's swap limit, and keeps only containers with a memory limit out of swap"
		f.Plan = byHand(n, "give each container of "+pod.Subject()+" a memory limit")
	case slices.ContainsFunc(offenders, hasOldShare) && !l.recent().rightShare:
		cause = "the kubelet divides the swap that the machine had when it started, which may have been more"
		f.Plan = plan.Plan{RestartKubelet: true, Notes: []string{"after the kubelet's restart, recreate pod " + pod.Subject() + ", so that it gets its new share"}}
	case !l.recent().anyLimit && l.recent().withoutLimit >= patternPods:
		cause = "no container since the start of the kubelet and " + runtimeName(n) + " has a swap limit, so a new one would have none"
		f.Plan = byHand(n, "update "+runtimeName(n)+", or the agent on the node that drops the limits, and then recreate the pods")
	default:
		f.Plan = plan.Plan{Actions: []plan.Step{recreatePod(pod, "so that it gets its swap limit again")}}
		f.Plan.Notes = []string{
			"if it happens again, " + runtimeName(n) + " or an agent on the node drops the limit: update that, or turn swap off",
		}
	}
	if cause != "" {
		f.Evidence = append(f.Evidence, evidence("cause", "%s", cause))
	}
}

func byHand(n *node.Node, advice string) plan.Plan {
	return plan.Plan{Remedies: []node.Remedy{{Advice: advice}}, Alternatives: orSwapOff(n)}
}

func recreatePod(pod *node.Pod, why string) plan.Step {
	text := "recreate pod " + pod.Subject() + ", " + why
	switch {
	case pod.Static():
		return plan.Step{Text: text + ": on the node, move its manifest out of the static pod directory, wait until the pod has stopped, and move the manifest back"}
	case pod.Name == "":
		return plan.Step{Text: text}
	}
	// Nothing would bring back a pod that has no controller.
	kubectl := node.Command{"kubectl", "-n", pod.Namespace}
	hasOwner := plan.Pipeline{
		slices.Concat(kubectl, node.Command{"get", "pod", pod.Name, "-o", "jsonpath={.metadata.ownerReferences[*].kind}"}), {"grep", "."},
	}
	return plan.Step{
		Text:      text + " (its emptyDir data is lost; a pod without a controller is not deleted)",
		Command:   plan.Chain{hasOwner, slices.Concat(kubectl, node.Command{"delete", "pod", pod.Name})},
		InCluster: true,
	}
}
