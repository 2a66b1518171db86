package rules

import (
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.EvictionPremature, Area: node.MemoryArea, MessageID: "d47a92e5c0b8417f9c3e5a60b21f8d74",
		Severity: "warning while the kubelet evicts, else info",
		Meaning: "The kubelet evicts pods, or soon will, although the kernel could free much page cache. The kubelet " +
			"counts cache that was read twice (active_file) as used. Only the daemon sees evictions.",
		Fix: "Give the pods that hold the cache a memory limit, so that the kernel reclaims it.",
	},
	order:     127,
	dependsOn: []node.Topic{node.MemoryFigures},
	check:     checkEvictionPremature,
})

func checkEvictionPremature(n *node.Node) answer {
	b := &n.Usage.Memory
	if !b.Known || !b.Hard.Setting.Known() {
		return unknown()
	}
	key := hardKey
	threshold := b.Hard
	if b.Soft.Bytes > b.Hard.Bytes {
		key = "evictionSoft.memory.available"
		threshold = b.Soft
	}
	plenty := threshold.Bytes + b.Total/10
	podsRoom := node.Less(min(b.PodsLimit.Or(0), b.Total), b.Pods.Unreclaimable())
	var counted Evidence
	switch {
	case !n.Kubelet.Up(), b.Available < plenty, b.Root.ActiveCache < b.Total/20:
		return answer{}
	case b.KubeletAvailable() < threshold.Bytes:
		counted = evidence("available", "%s by the kubelet's count, and %s by the kernel's", size(b.KubeletAvailable()), size(b.Available))
	case b.PodsAvailable().Or(node.NoLimit) < b.Hard.Bytes && podsRoom >= plenty:
		key = hardKey
		threshold = b.Hard
		counted = evidence("available", "%s for pods by the kubelet's count, and %s without their page cache", b.PodsAvailable(), size(podsRoom))
	default:
		return answer{}
	}
	cache := largestHolders(b.Holders, func(use node.MemoryUse) uint64 { return use.ActiveCache })
	f := Finding{
		Severity: info, Summary: "the kubelet may evict pods, because it counts " + size(b.Root.ActiveCache) + " of page cache as used",
		Evidence: []Evidence{counted, evidence("threshold", "%s is %s: %s", key, threshold.Setting, threshold.Setting.Source())},
		Plan:     plan.Plan{Remedies: []node.Remedy{advice("give the pod or service that holds the most cache a memory limit, so that the kernel reclaims it")}},
	}
	if cache != "" {
		f.Evidence = append(f.Evidence, evidence("cache", "%s", cache))
	}
	for _, kill := range slices.Backward(recentKills(n, report.Evicted)) {
		if kill.Eviction.Resource == "memory" {
			f.Severity = warning
			f.Summary = "the kubelet evicted " + kill.Pod + ", because it counts " + size(b.Root.ActiveCache) + " of page cache as used"
			f.Until = kill.Time.Add(hitWindow)
			break
		}
	}
	return raised(f)
}
