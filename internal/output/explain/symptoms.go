package explain

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// Symptom is something that an operator sees, with the findings that can cause it.
type Symptom struct {
	// Words name it when they are the whole query.
	Words []string
	// Texts are parts of errors, as the programs print them.
	Texts []string
	// Findings has the likeliest first.
	Findings []report.FindingID
	// IsKill is set if "cgdoctor why" has a record of each occurrence.
	IsKill bool
}

type ids = []report.FindingID

// Symptoms has the specific errors before the general ones, which often wrap them.
var Symptoms = []Symptom{
	{Texts: []string{"Memory cgroup out of memory", "container init was OOM-killed"}, IsKill: true, Findings: ids{report.LimitHit, report.WorkloadBlindToLimit}},
	{Texts: []string{"System OOM encountered", "Out of memory: Killed process"}, IsKill: true, Findings: ids{report.MemoryExhausted, report.LimitHit, report.LimitNotEnforced}},
	{
		Words: []string{"oom"}, Texts: []string{"OOMKilled", "oom-kill"}, IsKill: true,
		Findings: ids{report.LimitHit, report.MemoryExhausted, report.WorkloadBlindToLimit},
	},
	{
		Words: []string{"137"}, Texts: []string{"Exit Code: 137"}, IsKill: true,
		Findings: ids{report.LimitHit, report.MemoryExhausted, report.DriverMismatch, report.RestartKillsContainers},
	},
	{
		Words: []string{"evicted", "eviction"}, Texts: []string{"The node was low on resource: memory", "MemoryPressure"}, IsKill: true,
		Findings: ids{report.MemoryExhausted, report.EvictionPremature},
	},
	{Texts: []string{"fork rejected by pids controller", "PIDPressure"}, Findings: ids{report.LimitHit, report.PidsExhausted}},
	{Words: []string{"slow"}, Findings: ids{report.CPUThrottled, report.MemoryStalled, report.SwapThrashing}},
	{
		Texts:    []string{"Pod sandbox changed, it will be killed and re-created", "expected cgroupsPath to be of format"},
		Findings: ids{report.DriverMismatch, report.HandlerDriverDiffers},
	},
	{
		Texts:    []string{"is different from docker cgroup driver", "for systemd cgroup should be a valid slice", "did not receive slice as parent"},
		Findings: ids{report.DriverMismatch, report.ConfigInvalid},
	},
	{Texts: []string{"systemd not running on this host"}, Findings: ids{report.DriverNeedsSystemd}},
	{Texts: []string{"Falling back to using cgroupDriver from kubelet config"}, Findings: ids{report.DriverFallbackDeprecated}},
	{Texts: []string{"running with swap on is not supported"}, Findings: ids{report.SwapBlocksKubelet, report.SwapReturnsAtBoot}},
	{Texts: []string{"configured to not run on a host using cgroup v1"}, Findings: ids{report.CgroupV1Refused}},
	{Texts: []string{"has some missing controllers", "Following Cgroup subsystem not mounted"}, Findings: ids{report.ControllerMissing}},
	{Texts: []string{"has some missing paths", "cgroup does not exist"}, Findings: ids{report.CgroupRootMissing, report.ControllerMissing}},
	{Texts: []string{"could not restore state from checkpoint"}, Findings: ids{report.CheckpointStale}},
	{Texts: []string{"invalid Node Allocatable configuration"}, Findings: ids{report.ReservedExceedsCapacity}},
	{Texts: []string{"inotify_add_watch", "inotify_init"}, Findings: ids{report.InotifyExhausted}},
	{Texts: []string{"wrong number of fields"}, Findings: ids{report.MountTableBroken}},
	{Texts: []string{"bpf_prog_query(BPF_CGROUP_DEVICE) failed"}, Findings: ids{report.KernelLacksFeature}},
	{Texts: []string{"Failed to initialize NVML: Unknown Error"}, Findings: ids{report.GPULostOnReload}},
	{Texts: []string{"unknown service runtime.v1"}, Findings: ids{report.CRIDisabled, report.VersionsIncompatible, report.ConfigInvalid}},
	{Texts: []string{"lenient decoding as strict decoding failed"}, Findings: ids{report.SettingIgnored}},
	{
		Texts:    []string{"failed to parse kubelet flag", "failed to load kubelet config file", "failed to validate kubelet configuration", "invalid kernel flag"},
		Findings: ids{report.ConfigInvalid},
	},
	{Texts: []string{"container runtime is down", "validate service connection"}, Findings: ids{report.RuntimeNotRunning, report.CRIDisabled}},
	{
		Words: []string{"NotReady"}, Texts: []string{"Kubelet stopped posting node status", "The kubelet is not healthy after"},
		Findings: ids{report.KubeletCrashLoop, report.KubeletNotRunning, report.RuntimeNotRunning, report.MemoryExhausted},
	},
	{
		Texts:    []string{"CrashLoopBackOff"},
		Findings: ids{report.LimitHit, report.DriverMismatch, report.WorkloadBlindToLimit},
	},
}

// shortestQuote is the least that a query must have to count as a part of an error's text.
const shortestQuote = 12

// Diagnose finds the symptoms in a word or a pasted error.
func Diagnose(query string) (diagnosis report.Diagnosis, found bool) {
	query = normalized(query)
	isWord := func(word string) bool { return normalized(word) == query }
	isQuoted := func(text string) bool {
		text = normalized(text)
		return strings.Contains(query, text) || (len(query) >= shortestQuote && strings.Contains(text, query))
	}
	for _, symptom := range Symptoms {
		matched := slices.Concat(matching(symptom.Words, isWord), matching(symptom.Texts, isQuoted))
		if len(matched) == 0 {
			continue
		}
		diagnosis.Symptoms = append(diagnosis.Symptoms, matched[0])
		diagnosis.IsKill = diagnosis.IsKill || symptom.IsKill
		for _, id := range symptom.Findings {
			if !slices.ContainsFunc(diagnosis.Findings, func(kind report.FindingKind) bool { return kind.ID == id }) {
				kind, _ := rules.Lookup(id)
				diagnosis.Findings = append(diagnosis.Findings, view.FindingKind(kind))
			}
		}
	}
	return diagnosis, len(diagnosis.Symptoms) > 0
}

// IsSymptom reports whether a query is spelled exactly as a symptom. That tells the
// state CrashLoopBackOff from the kubelet's setting crashLoopBackOff.
func IsSymptom(query string) bool {
	return slices.ContainsFunc(Symptoms, func(s Symptom) bool { return slices.Contains(s.Words, query) || slices.Contains(s.Texts, query) })
}

// SymptomWords returns the words that Diagnose knows.
func SymptomWords() []string {
	var words []string
	for _, symptom := range Symptoms {
		words = append(words, symptom.Words...)
	}
	return words
}

// normalized drops what logs, shells and line breaks change in an error: its case, punctuation and spacing.
func normalized(text string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), isSeparator), " ")
}

func matching(texts []string, match func(text string) bool) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !match(text) })
}
