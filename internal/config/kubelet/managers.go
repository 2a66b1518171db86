package kubelet

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// This file has the checks of the CPU manager and the memory manager.

const (
	reservedMemory = "reservedMemory"
	strictCPUs     = "strict-cpu-reservation"
)

// NUMAResource is a kind of memory, such as "memory" or "hugepages-2Mi", on one NUMA node.
type NUMAResource struct {
	Node int
	Name string
}

// memoryLimit is one amount in reservedMemory.
type memoryLimit struct {
	NUMAResource
	amount float64
}

// memoryLimits reads reservedMemory as node.Settings holds it.
func memoryLimits(text string) (limits []memoryLimit, isRead bool) {
	for item := range strings.FieldsSeq(strings.Trim(text, "[]")) {
		numaNode := 0
		amounts := map[string]float64{}
		for pair := range strings.SplitSeq(strings.Trim(item, "{}"), ",") {
			key, value, _ := strings.Cut(pair, "=")
			amount, isAmount := Amount(value)
			name, isLimit := strings.CutPrefix(key, "limits.")
			switch {
			case !isAmount || amount < 0:
				return nil, false
			case isLimit:
				amounts[name] = amount
			case key == "numaNode":
				numaNode = int(amount)
			default:
				return nil, false
			}
		}
		for _, name := range slices.Sorted(maps.Keys(amounts)) {
			limits = append(limits, memoryLimit{NUMAResource{numaNode, name}, amounts[name]})
		}
	}
	return limits, true
}

// ReservedMemory reads the setting of that name, as node.Settings holds it, into bytes.
func ReservedMemory(text string) (map[NUMAResource]uint64, bool) {
	limits, isRead := memoryLimits(text)
	reserved := map[NUMAResource]uint64{}
	for _, limit := range limits {
		reserved[limit.NUMAResource] += uint64(limit.amount)
	}
	return reserved, isRead
}

// checkMemoryLimits reports whether the kubelet accepts each amount of reservedMemory. It looks at them under any policy.
func (r *resolver) checkMemoryLimits() (accepted bool) {
	o := r.setting(reservedMemory)
	limits, _ := memoryLimits(o.shown().Or("unknown"))
	seen := map[NUMAResource]bool{}
	for _, limit := range limits {
		var fault string
		switch {
		case limit.Name != "memory" && !strings.HasPrefix(limit.Name, "hugepages-"):
			fault = "which is neither memory nor huge pages"
		case limit.amount == 0:
			fault = "with an amount of 0"
		case seen[limit.NUMAResource]:
			fault = "twice"
		default:
			seen[limit.NUMAResource] = true
			continue
		}
		r.refuse(o.place(), "reservedMemory lists %s for NUMA node %d, %s", show(limit.Name), limit.Node, fault).
			Remedy.Advice = "remove that entry from reservedMemory" + at(o.place())
		return false
	}
	return true
}

func (r *resolver) hasStaticMemory() bool {
	const arrives = 22
	isOff := r.entry(featureGates, "MemoryManager").value() == false
	return r.minor >= arrives && !isOff && r.setting("memoryManagerPolicy").value() == "Static"
}

// checkReservedMemory holds reservedMemory against what node allocatable keeps back. The two must be equal to the byte.
func (r *resolver) checkReservedMemory() {
	if !r.checkMemoryLimits() || !r.hasStaticMemory() {
		return
	}
	o := r.setting(reservedMemory)
	listed, isRead := ReservedMemory(o.shown().Or("unknown"))
	wanted, isKnown := r.keptFromPods()
	if !isRead || !isKnown {
		return
	}
	totals := map[string]uint64{"memory": 0}
	for resource, bytes := range listed {
		totals[resource.Name] += bytes
	}
	place := o.place()
	if !o.written() {
		place = r.setting("memoryManagerPolicy").place()
	}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		switch total := totals[name]; {
		case name != "memory" && total > 0:
			r.refuse(place, "reservedMemory has %s, which kubeReserved and systemReserved cannot match", show(name)).
				Remedy.Advice = "remove " + show(name) + " from reservedMemory" + at(place)
		case name == "memory" && total != wanted:
			r.refuse(place, "reservedMemory adds up to %s, and must equal kubeReserved, systemReserved and the hard eviction threshold: %s",
				spellBytes(total), spellBytes(wanted)).
				Remedy.Advice = "make the memory in reservedMemory add up to " + spellBytes(wanted) + at(place)
		case name == "memory" && total == 0:
			r.refuse(place, "the Static memory manager needs some memory to be reserved").
				Remedy.Advice = "give systemReserved.memory and reservedMemory the same amount" + at(place)
		}
	}
}

// keptFromPods adds up both reservations of memory and the hard eviction threshold.
func (r *resolver) keptFromPods() (bytes uint64, isKnown bool) {
	parts := []outcome{r.entry("kubeReserved", "memory"), r.entry("systemReserved", "memory")}
	ignores, _ := r.line.Last("experimental-allocatable-ignore-eviction")
	if isOn, _ := strconv.ParseBool(ignores.Value); !isOn {
		parts = append(parts, r.entry("evictionHard", "memory.available"))
	}
	for _, o := range parts {
		text, isText := o.text()
		amount, isAmount := Amount(text)
		share, isShare := parsePercentage(text)
		switch {
		case isText && isAmount:
			bytes += uint64(max(0, math.Ceil(amount)))
		case isShare && isSwitchedOff(text):
		case isShare && r.platform.MemoryBytes > 0:
			bytes += uint64(max(0, float64(r.platform.MemoryBytes)*float64(float32(share)/100))) // the kubelet's own rounding
		default:
			return 0, false
		}
	}
	return bytes, true
}

func spellBytes(bytes uint64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%dMi", bytes>>20)
	}
	return strconv.FormatUint(bytes, 10)
}

// checkStrictCPUs refuses that option of the static CPU policy where this version lacks it.
func (r *resolver) checkStrictCPUs() {
	const alpha, beta, stable = 32, 33, 35
	o := r.entry("cpuManagerPolicyOptions", strictCPUs)
	if !o.written() || o.winner.leavesOut {
		return
	}
	switch policy := r.setting("cpuManagerPolicy").value(); {
	case policy == "none":
		r.reject(o, "which needs cpuManagerPolicy to be static")
	case policy != "static":
	case r.minor < alpha:
		r.reject(o, fmt.Sprintf("and that option arrived in 1.%d", alpha))
	case r.minor < beta && r.gate("CPUManagerPolicyAlphaOptions").Is(false):
		r.reject(o, "which needs the feature gate CPUManagerPolicyAlphaOptions")
	case r.minor >= beta && r.minor < stable && r.gate("CPUManagerPolicyBetaOptions").Is(false):
		r.reject(o, "which needs the feature gate CPUManagerPolicyBetaOptions")
	}
}
