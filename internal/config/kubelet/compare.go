package kubelet

import (
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/config/kubelet/table"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// PerNode reports whether a setting is expected to differ from node to node.
func PerNode(key string) bool {
	setting, _, _ := table.Find(key)
	return setting.PerNode
}

// unordered are the lists in which the order means nothing.
var unordered = strings.Fields(`allowedUnsafeSysctls enforceNodeAllocatable registerWithTaints reservedMemory
	preloadedImagesVerificationAllowlist shutdownGracePeriodByPodPriority`)

// SameValue reports whether two values of a setting mean the same, as "1024Mi"
// and "1Gi" do, or "120s" and "2m".
func SameValue(key, a, b string) bool { return a == b || Meaning(key, a) == Meaning(key, b) }

// Meaning spells equal values of a setting alike.
func Meaning(key, value string) string {
	setting, entry, _ := table.Find(key)
	isTime := slices.Contains([]table.Type{table.Duration, table.AnyDuration, table.Nanoseconds}, setting.Type)
	switch _, isList := setting.Type.Item(); {
	case isList:
		return listMeaning(setting.Key, value)
	case isTime || setting.Key == "evictionSoftGracePeriod":
		if duration, err := time.ParseDuration(value); err == nil {
			return duration.String()
		}
	case setting.Key == reservedCPUs:
		if cpus, ok := parseCPUs(value); ok {
			return "set " + cpus.Text(16)
		}
	case setting.Key == cgroupRoot && value == "":
		return "/"
	case setting.Key == runtimeEndpoint || setting.Key == "imageServiceEndpoint":
		return strings.TrimPrefix(value, "unix://")
	case setting.Type != table.String || entry != "" || setting.Key == "containerLogMaxSize":
		return amountMeaning(value)
	}
	return value
}

func amountMeaning(value string) string {
	digits, isShare := strings.CutSuffix(value, "%")
	amount, ok := parseQuantity(digits)
	if !ok || !strings.ContainsAny(digits, "0123456789") {
		return value
	}
	if isShare {
		return amount.RatString() + "%"
	}
	return amount.RatString()
}

func listMeaning(key, value string) string {
	items := strings.Fields(strings.Trim(value, "[]"))
	for i, item := range items {
		if key != reservedMemory {
			break
		}
		pairs := strings.Split(strings.Trim(item, "{}"), ",")
		for j, pair := range pairs {
			name, amount, _ := strings.Cut(pair, "=")
			pairs[j] = name + "=" + amountMeaning(amount)
		}
		items[i] = strings.Join(pairs, ",")
	}
	if slices.Contains(unordered, key) {
		slices.Sort(items)
	}
	return strings.Join(items, " ")
}

// DefaultOf returns what a kubelet with a config file has for a key, a map's entry
// or a gate that nothing sets. It reports false where that is not known.
func DefaultOf(key string, version node.Version) (string, bool) {
	setting, entry, found := table.Find(key)
	if !found || !version.Known() {
		return "", false
	}
	if setting.Key == featureGates && entry != "" {
		return Gate(node.Settings{featureGates: node.Default("")}, entry, version).Get()
	}
	f := fieldsOf(minorOf(version))[setting.Key]
	if entry != "" {
		f = f.at(entry)
	}
	if f.fallback == nil || f.HasEntries() || !f.Span.Has(minorOf(version)) {
		return "", false
	}
	return show(f.fallback), true
}
