package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

const (
	evictionLabel = "eviction"
	hardKey       = "evictionHard.memory.available"
	reservedKey   = "systemReserved.memory"
	// defaultThreshold is the kubelet's own.
	defaultThreshold = 100 << 20
)

func size(bytes uint64) string { return node.Measured(bytes).String() }

// largestHolders names the three pods or services that have the most of something.
func largestHolders(holders []node.MemoryHolder, amount func(node.MemoryUse) uint64) string {
	holders = slices.SortedStableFunc(slices.Values(holders), func(a, b node.MemoryHolder) int {
		return cmp.Compare(amount(b.MemoryUse), amount(a.MemoryUse))
	})
	var named []string
	for _, holder := range holders[:min(len(holders), 3)] {
		if held := amount(holder.MemoryUse); held > 0 {
			named = append(named, holder.Subject+" "+size(held))
		}
	}
	return strings.Join(named, ", ")
}

// whyNoEviction says why the kubelet did not evict pods before the machine ran out.
func whyNoEviction(n *node.Node, b *node.MemoryBudget) []string {
	const prefix = "did not come first: "
	switch {
	case !n.Kubelet.Up():
		return []string{prefix + "the kubelet is not running"}
	case !b.Hard.Setting.Known():
		return []string{"its threshold is not known: " + b.Hard.Setting.Note}
	case b.Hard.Bytes == 0 && b.Soft.Bytes == 0:
		return []string{"never comes: evictionHard has no memory.available (" + b.Hard.Setting.Source() + ")"}
	case b.Hard.Bytes == 0:
		return []string{prefix + "evictionHard has no memory.available, and evictionSoft waits for its grace period"}
	case b.KubeletAvailable() < b.Hard.Bytes:
		return []string{prefix + "its threshold is reached, but the kubelet checks only every 10 s, evicts one pod at a time, " +
			"and never evicts a static or critical pod"}
	case b.EvictsInTime():
		return []string{prefix + "memory ran out between two checks by the kubelet, which are 10 s apart"}
	}
	var reasons []string
	if services := b.Services(); services.Known() && b.Reserved.Known() && b.OutsidePods() > b.Reserved.Or(0) {
		reserved := "kubeReserved and systemReserved set aside only " + b.Reserved.String()
		if b.Reserved.Is(0) {
			reserved = "nothing is reserved for them (kubeReserved, systemReserved)"
		}
		reasons = append(reasons, fmt.Sprintf("services outside pods use %s and the kernel %s, and %s", services, size(b.KernelOutsidePods()), reserved))
	}
	if huge := b.UnseenHugePages(); huge > 0 {
		reasons = append(reasons, "the kubelet counts "+size(huge)+" of huge pages as available")
	}
	if unseen := b.UnseenKernel() + b.KernelReserve(); unseen >= b.Hard.Bytes || len(reasons) == 0 {
		text := fmt.Sprintf("the kubelet counts %s that the kernel holds or keeps in reserve as available, and its threshold is %s", size(unseen), size(b.Hard.Bytes))
		if b.Zram > 0 {
			text += "; " + size(b.Zram) + " of that is zram"
		}
		reasons = append(reasons, text)
	}
	reasons[0] = prefix + reasons[0]
	return reasons
}

// ProposedSettings returns the kubelet's settings, sized from what the node uses now, with
// which it would evict before the machine runs out. It is empty where no such change is safe.
func ProposedSettings(n *node.Node) map[string]string { return proposedSettings(n, &n.Usage.Memory) }

func proposedSettings(n *node.Node, b *node.MemoryBudget) map[string]string {
	const step = 64 << 20
	// The memory manager's reservedMemory must add up to the reservations and the threshold, or the kubelet does not start.
	hasMemoryManager := !n.Kubelet.Next.Settings.Get("memoryManagerPolicy").Is("None")
	isReadable := b.Known && b.Hard.Setting.Known() && b.Reserved.Known() && b.PodsAvailable().Known()
	if !isReadable || hasMemoryManager || b.EvictsInTime() || b.UnseenHugePages() > 0 {
		return nil
	}
	proposed := map[string]string{}
	if b.Hard.Bytes == 0 {
		proposed[hardKey] = fmt.Sprintf("%dMi", defaultThreshold>>20)
	}
	needed := b.OutsidePods() + b.OutsidePods()/5 // room for their code, and to grow
	if needed > b.Total/2 {
		return nil // that is a leak, and no reservation should hide it
	}
	if missing := node.Less(needed, b.Reserved.Or(0)); missing > 0 {
		proposed[reservedKey] = fmt.Sprintf("%dMi", (b.SystemReserved+missing+step-1)/step*step>>20)
	}
	return proposed
}

// budgetPlan makes the kubelet evict in time. grew may be nil.
func budgetPlan(n *node.Node, b *node.MemoryBudget, grew *report.Growth) plan.Plan {
	var advised []string
	if grew != nil {
		advised = append(advised, limitAdvice(grew.Subject))
	}
	if b.UnseenHugePages() > 0 {
		advised = append(advised, "free the huge pages that no pod uses, or upgrade to kubelet 1.37, which counts them as used")
	}
	proposed := proposedSettings(n, b)
	if len(proposed) == 0 {
		if grew == nil {
			advised = append(advised, `limit the largest pod or service that "cgdoctor top" shows, or move pods off the node`)
		}
		var p plan.Plan
		for _, text := range advised {
			p.Remedies = append(p.Remedies, advice("%s", text))
		}
		return p
	}
	p := plan.Plan{RestartKubelet: true, Notes: advised}
	for _, key := range slices.Sorted(maps.Keys(proposed)) {
		if remedy, isNeeded := proposalRemedy(&n.Kubelet, key, proposed[key]); isNeeded {
			p.Remedies = append(p.Remedies, remedy)
		}
	}
	if _, reserves := proposed[reservedKey]; reserves {
		p.Drain = true
		p.Cautions = []string{"a larger reservation lowers the limit on all pods together. When the kubelet restarts, " +
			"the kernel kills the pods that no longer fit, so move them off the node first"}
	}
	return p
}

// proposalRemedy has edits only where "cgdoctor fix" has had the proposal resolved.
func proposalRemedy(k *node.Kubelet, key, value string) (remedy node.Remedy, isNeeded bool) {
	for _, e := range k.Next.Expected {
		if e.Proposed && e.Key == key {
			return e.Remedy, e.Differs
		}
	}
	place := cmp.Or(k.Next.Settings.Get(key).Place, node.Place{Path: k.Next.Driver.Place.Path})
	if place.Path == "" {
		return advice("set the kubelet's %s to %s", key, value), true
	}
	return editAt(place, "set %s to %s in %s", key, value, place), true
}

// limitAdvice is for a pod's "namespace/name", or a unit.
func limitAdvice(subject string) string {
	if strings.Contains(subject, "/") {
		return "give " + subject + " a memory request and a limit that match what it uses"
	}
	return "find out why " + subject + " grew, and limit it with MemoryMax="
}
