package rules

import (
	"maps"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
	"github.com/cgdoctor/cgdoctor/internal/rules/swappolicy"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.SwapPolicyIneffective, Area: node.SwapArea, MessageID: "5adc67a0d9f44c39a0a8d427bc166d96",
		Severity: "info",
		Meaning: "LimitedSwap or the NodeSwap gate is set, but no pod can swap. The finding names the rule that stops " +
			"each.",
		Fix: "Set LimitedSwap, turn swap on, and give pods a memory request below their limit.",
	},
	order:     220,
	dependsOn: []node.Topic{node.Containers, node.SwapLimits},
	check:     checkSwapPolicyIneffective,
})

// It goes by the files even where they are newer than the kubelet: whatever that
// loaded, the setting is there and no pod can swap.
func checkSwapPolicyIneffective(n *node.Node) answer {
	policy := swappolicy.Of(n)
	if gate := n.Kubelet.Current.Settings["featureGates.NodeSwap"]; wantsSwapByGateAlone(&n.Kubelet.Current, gate) {
		return raised(Finding{
			Severity: info, Summary: "the feature gate NodeSwap is turned on, but without LimitedSwap no pod can swap",
			Evidence: []Evidence{evidence("gate", "NodeSwap is true: %s", gate.Source()), policyEvidence(policy)},
			Plan: plan.Plan{Notes: []string{
				`to let pods swap, set "swapBehavior: LimitedSwap" under memorySwap in the kubelet's config file`,
			}},
		})
	}
	if !policy.Written.Is(node.LimitedSwap) {
		return clearIf(policy.Written.Known() && policy.Stale == "")
	}
	if !n.System.Swap.Known {
		return unknown()
	}
	stops := whyNoSwapExists(n)
	if n.System.Swap.On() {
		stops = whyNoContainerSwaps(n, policy)
	}
	if len(stops) == 0 {
		return clearIf(n.Tree.Known)
	}
	return raised(Finding{
		Severity: info, Summary: "LimitedSwap is set, but no pod can swap",
		Evidence: append([]Evidence{policyEvidence(policy)}, stops...),
	})
}

// wantsSwapByGateAlone holds from kubelet 1.30. Before, the gate alone let pods swap.
func wantsSwapByGateAlone(config *node.KubeletConfig, gate node.Setting[string]) bool {
	byHand := gate.Is("true") && gate.From != node.FromDefault
	return byHand && config.SwapBehavior.Is("") && config.SwapPolicy.Is(node.NoSwap)
}

func whyNoSwapExists(n *node.Node) []Evidence {
	stops := []Evidence{evidence("rule", "the machine has no swap")}
	if refuses := n.Kubelet.Next.FailSwapOn; refuses.Is(true) {
		stops = append(stops, evidence("rule", "the kubelet would refuse swap, since failSwapOn is true: %s",
			refuses.Source()))
	}
	return stops
}

// whyNoContainerSwaps returns nothing if one may, or if there is none.
func whyNoContainerSwaps(n *node.Node, policy swappolicy.Policy) []Evidence {
	stoppedBy := map[string]int{}
	for _, pod := range n.Tree.Pods {
		for _, c := range pod.Containers {
			if !c.IsRunningApp() {
				continue
			}
			if !c.SwapLimit.Is(0) {
				return nil
			}
			rule := "the kubelet set 0, as for a critical pod, one without a memory request below its limit, " +
				"or one from before swap was on"
			if allowance := policy.Allowance(pod, c); allowance.Forbids() {
				rule = allowance.Rule
			}
			stoppedBy[rule]++
		}
	}
	var stops []Evidence
	for _, rule := range slices.Sorted(maps.Keys(stoppedBy)) {
		stops = append(stops, evidence("rule", "%s: %s", count(stoppedBy[rule], "container"), rule))
	}
	return stops
}
