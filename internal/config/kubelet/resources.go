package kubelet

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var quantityPattern = regexp.MustCompile(`^([+-]?)(\d*)\.?(\d*)([numkMGTPE]?|[KMGTPE]i|[eE][+-]?\d{1,3})$`)

var quantitySuffixes = map[string]string{
	"": "1", "n": "1e-9", "u": "1e-6", "m": "1e-3", "k": "1e3", "M": "1e6", "G": "1e9", "T": "1e12", "P": "1e15",
	"E": "1e18", "Ki": "0x1p10", "Mi": "0x1p20", "Gi": "0x1p30", "Ti": "0x1p40", "Pi": "0x1p50", "Ei": "0x1p60",
}

// parseQuantity reads an amount in Kubernetes' notation, where a suffix alone is zero.
func parseQuantity(text string) (*big.Rat, bool) {
	match := quantityPattern.FindStringSubmatch(text)
	if match == nil || text == "" || len(text) > 256 {
		return nil, false
	}
	factor, listed := quantitySuffixes[match[4]]
	if !listed {
		factor = "1" + match[4]
	}
	amount, _ := new(big.Rat).SetString(match[1] + "0" + match[2] + "." + match[3] + "0")
	scale, _ := new(big.Rat).SetString(factor)
	return amount.Mul(amount, scale), true
}

func isQuantity(text string) bool {
	_, ok := parseQuantity(text)
	return ok
}

func parsePercentage(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimRight(text, "%"), 32)
	return number, err == nil && strings.HasSuffix(text, "%")
}

var evictionSignals = strings.Fields(`memory.available allocatableMemory.available nodefs.available nodefs.inodesFree
	imagefs.available imagefs.inodesFree containerfs.available containerfs.inodesFree pid.available`)

// entryChecks say what is wrong with an entry of a map, or "".
var entryChecks = []struct {
	keys  string
	fault func(name, value string) string
}{
	{"kubeReserved systemReserved", reservationFault},
	{"evictionHard evictionSoft", ofSignal(thresholdFault)},
	{"evictionSoftGracePeriod", ofSignal(gracePeriodFault)},
	{"evictionMinimumReclaim", ofSignal(reclaimFault)},
	{"qosReserved", qosFault},
}

func (r *resolver) checkResources() {
	for _, check := range entryChecks {
		for key := range strings.FieldsSeq(check.keys) {
			for _, name := range r.names(key) {
				r.checkEntry(r.entry(key, name), check.fault)
			}
		}
	}
	for _, name := range r.names("evictionSoft") {
		o := r.entry("evictionSoft", name)
		if text, _ := o.text(); text == "" || isSwitchedOff(text) || ofSignal(thresholdFault)(name, text) != "" {
			continue
		}
		if r.entry("evictionSoftGracePeriod", name).value() == "" {
			r.reject(o, "and evictionSoftGracePeriod has no period for it")
		}
	}
}

func (r *resolver) checkEntry(o outcome, fault func(name, value string) string) {
	if !o.written() || o.winner.leavesOut {
		return
	}
	if o.field.entry == "cpu" && r.setting(reservedCPUs).value() != "" {
		return // the kubelet replaces it unread
	}
	text, _ := o.text()
	if why := fault(o.field.entry, text); why != "" {
		r.reject(o, why)
	}
}

func reservationFault(name, value string) string {
	reservable := slices.Contains([]string{"cpu", "memory", "ephemeral-storage", "pid"}, name)
	switch amount, ok := parseQuantity(value); {
	case !reservable:
		return "and only cpu, memory, ephemeral-storage and pid can be reserved"
	case !ok:
		return `which is not an amount such as "500m" or "1Gi"`
	case amount.Sign() < 0:
		return "and may not be negative"
	}
	return ""
}

func ofSignal(fault func(value string) string) func(name, value string) string {
	return func(name, value string) string {
		if !slices.Contains(evictionSignals, name) {
			return "and the kubelet has no such eviction signal"
		}
		return fault(value)
	}
}

func isSwitchedOff(threshold string) bool { return threshold == "0%" || threshold == "100%" }

const noThreshold = `which is neither an amount such as "100Mi" nor a percentage`

func thresholdFault(value string) string {
	if share, ok := parsePercentage(value); ok {
		if share < 0 { // older kubelets let more than 100% pass
			return "and may not be negative"
		}
		return ""
	}
	switch amount, ok := parseQuantity(value); {
	case !ok:
		return noThreshold
	case amount.Sign() <= 0:
		return `and must be above zero; "0%" switches it off`
	}
	return ""
}

func reclaimFault(value string) string {
	share, isShare := parsePercentage(value)
	switch amount, isAmount := parseQuantity(value); {
	case isShare && share <= 0, isAmount && amount.Sign() < 0:
		return "and must be above zero"
	case !isShare && !isAmount:
		return noThreshold
	}
	return ""
}

func gracePeriodFault(value string) string {
	if period, err := time.ParseDuration(value); err != nil || period < 0 {
		return `which is not a duration such as "90s"`
	}
	return ""
}

func qosFault(name, value string) string {
	digits, isShare := strings.CutSuffix(value, "%")
	switch share, err := strconv.ParseUint(digits, 10, 64); {
	case name != "memory":
		return "and only memory can be reserved for a QoS class"
	case !isShare || err != nil || share > 100:
		return `which is not a whole percentage such as "50%"`
	}
	return ""
}

// maxCPU is far above any machine's, and bounds the work on a range.
const maxCPU = 1 << 16

// parseCPUs reads a list such as "0-3,8".
func parseCPUs(text string) (*big.Int, bool) {
	cpus := new(big.Int)
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 31)
		last, errLast := strconv.ParseUint(to, 10, 31)
		if errFirst != nil || errLast != nil || last > maxCPU {
			return nil, false
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus.SetBit(cpus, int(cpu), 1) //nolint:gosec // at most maxCPU
		}
	}
	return cpus, true
}
