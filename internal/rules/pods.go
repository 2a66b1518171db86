package rules

import (
	"cmp"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
	"github.com/cgdoctor/cgdoctor/internal/rules/swappolicy"
)

// This file holds what the rules about pods and swap share.

// podsKnown reports whether the pods, and the policy that they are held to, could be read.
func podsKnown(n *node.Node, policy swappolicy.Policy) bool {
	swap := n.System.Swap
	if swap.On() && !policy.Written.Known() {
		return false
	}
	return n.Tree.Known && swap.Known
}

func podFinding(n *node.Node, pod *node.Pod, cgroup string) Finding {
	f := aboutPod(pod, cgroup)
	f.Unit = unitOf(n, cgroup)
	return *f
}

// aboutPod begins a warning about a pod.
func aboutPod(pod *node.Pod, cgroup string) *Finding {
	subject := pod.Subject()
	return &Finding{Subject: subject, Pod: subject, PodCgroup: pod.Cgroup, Cgroup: cgroup, Severity: warning}
}

// unitOf returns the unit that a cgroup lies in, or "" if that is only the root slice.
func unitOf(n *node.Node, cgroup string) string {
	if unit := n.UnitOf(cgroup).Unit; unit != "-.slice" {
		return unit
	}
	return ""
}

func policyEvidence(policy swappolicy.Policy) Evidence {
	written := policy.Written
	switch {
	case !written.Known():
		return evidence("policy", "%s", written.Source())
	case policy.Stale != "":
		return evidence("policy", "%s on disk: %s; the kubelet may run another, since %s", written, written.Source(), policy.Stale)
	case written.From == node.FromDefault && written.Note != "":
		return evidence("policy", "%s (%s)", written, written.Note)
	}
	return evidence("policy", "%s: %s", written, written.Source())
}

func limitEvidence(c node.Container, allowance swappolicy.Allowance) Evidence {
	if !c.SwapLimit.Known() {
		return evidence("rule", "%s", allowance.Rule)
	}
	return evidence("limit", "container %s has memory.swap.max %s; %s", c.Label(), c.SwapLimit, allowance.Rule)
}

// unjudged is the gap of a pod that the policy could not be applied to.
func unjudged(policy *swappolicy.Policy) podGap {
	why := policy.Written.Note
	if policy.Written.Known() {
		why = "it depends on a memory limit that could not be read"
	}
	return podGap{"whether %s may swap", cmp.Or(policy.Stale, why, "the kubelet's configuration could not be read")}
}

func leaveV1Swap(n *node.Node) plan.Plan {
	fix := turnSwapOff(n)
	fix.Alternatives = append(fix.Alternatives, plan.Alternative{
		Purpose: "to keep swap", Remedy: advice("move the node to cgroup v2, where the kubelet can keep pods out of it"),
	})
	return fix
}
