package kubelet

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The checks here are those that every version with the key makes, unless a
// version is named. A value that is not known is never refused.

// ranges are the least and greatest value of the numbers that have any.
var ranges = []struct {
	keys        string
	least, most float64
}{
	{`eventBurst eventRecordQPS kubeAPIBurst kubeAPIQPS maxOpenFiles maxPods podsPerCore registryBurst registryPullQPS`,
		0, math.MaxInt64},
	{"nodeLeaseDurationSeconds maxParallelImagePulls containerLogMaxWorkers", 1, math.MaxInt64},
	{"nodeStatusMaxImages", -1, math.MaxInt64},
	{"port", 1, 65535},
	{"healthzPort readOnlyPort", 0, 65535},
	{"imageGCHighThresholdPercent imageGCLowThresholdPercent", 0, 100},
	{"iptablesDropBit iptablesMasqueradeBit", 0, 31},
	{"oomScoreAdj", -1000, 1000},
}

// choices are the words that a key takes, from the minor version that checks them.
var choices = []struct {
	key, words string
	since      int
}{
	{"authorization.mode", "AlwaysAllow Webhook", 0},
	{"cpuManagerPolicy", "none static", 0},
	{"hairpinMode", "none hairpin-veth promiscuous-bridge", 0},
	{"memoryManagerPolicy", "None Static", 22},
	{"tlsMinVersion", "VersionTLS10 VersionTLS11 VersionTLS12 VersionTLS13", 0},
	{"topologyManagerPolicy", "none best-effort restricted single-numa-node", 0},
	{"topologyManagerScope", "container pod", 0},
}

// reject refuses the value that an outcome has. why follows "KEY is VALUE, ".
func (r *resolver) reject(o outcome, why string) {
	key := show(o.field.Key)
	r.refuse(o.place(), "%s is %s, %s", key, show(o.value()), why).Remedy.Advice = "correct " + key + at(o.place())
}

// writtenText returns the value of a key that is written, and known.
func (r *resolver) writtenText(key string) (outcome, string, bool) {
	o := r.setting(key)
	text, _ := o.text()
	return o, text, o.written() && text != ""
}

// number is NaN for a value that is unknown or not set, so that it fails every comparison.
func (o outcome) number() float64 {
	text, _ := o.text()
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	if duration, err := time.ParseDuration(text); err == nil {
		return duration.Seconds()
	}
	return math.NaN()
}

func (r *resolver) checkValues(dockershim bool) {
	for _, limit := range ranges {
		for key := range strings.FieldsSeq(limit.keys) {
			switch o := r.setting(key); {
			case !o.written():
			case o.number() < limit.least:
				r.reject(o, "below the least of "+strconv.Itoa(int(limit.least)))
			case o.number() > limit.most:
				r.reject(o, "above the most of "+strconv.Itoa(int(limit.most)))
			}
		}
	}
	for _, choice := range choices {
		words := strings.Fields(choice.words)
		if o, text, ok := r.writtenText(choice.key); ok && r.minor >= choice.since && !slices.Contains(words, text) {
			r.reject(o, "and must be one of "+strings.Join(words, ", "))
		}
	}
	if o := r.setting("memoryThrottlingFactor"); o.number() <= 0 || o.number() > 1 {
		r.reject(o, "and must be above 0 and at most 1")
	}
	if !dockershim { // Docker rotates the logs itself
		r.checkLogRotation()
	}
	r.checkPairs()
	r.checkResources()
	r.checkStrictCPUs()
}

func (r *resolver) checkLogRotation() {
	if o, text, ok := r.writtenText("containerLogMaxSize"); ok && !isQuantity(text) {
		r.reject(o, `which is not an amount such as "10Mi"`)
	}
	// Before 1.30 a negative size turns rotation off, and this check with it.
	size, _ := r.setting("containerLogMaxSize").text()
	if o := r.setting("containerLogMaxFiles"); o.number() < 2 && size != "" && size[0] != '-' {
		r.reject(o, "below the least of 2")
	}
	if o := r.setting("containerLogMonitorInterval"); o.written() && o.number() < 3 {
		r.reject(o, "below the least of 3s")
	}
}

// checkPairs refuses values that do not go together.
func (r *resolver) checkPairs() {
	low, high := r.setting("imageGCLowThresholdPercent"), r.setting("imageGCHighThresholdPercent")
	switch {
	case low.number() >= high.number() && low.written():
		r.reject(low, "and must be below imageGCHighThresholdPercent, which is "+show(high.value()))
	case low.number() >= high.number():
		r.reject(high, "and must be above imageGCLowThresholdPercent, which is "+show(low.value()))
	}
	if pulls := r.setting("maxParallelImagePulls"); pulls.number() > 1 &&
		r.setting("serializeImagePulls").value() == true {
		r.reject(pulls, "which needs serializeImagePulls to be false")
	}
	critical, whole := r.setting("shutdownGracePeriodCriticalPods"), r.setting("shutdownGracePeriod")
	if critical.written() && critical.number() > whole.number() {
		r.reject(critical, "and may not exceed shutdownGracePeriod, which is "+show(whole.value()))
	}
	oldest, youngest := r.setting("imageMaximumGCAge"), r.setting("imageMinimumGCAge")
	if oldest.number() > 0 && oldest.number() <= youngest.number() {
		r.reject(oldest, "and must exceed imageMinimumGCAge, which is "+show(youngest.value()))
	}
}
