// Package metrics presents the daemon's report to Prometheus. Each scrape is
// made from the current report, so a series leaves when its pod or finding does.
package metrics

import (
	"cmp"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("cgdoctor_"+name, help, labels, nil)
}

var (
	buildInfo    = describe("build_info", "The daemon's version. Always 1.", "version")
	verdict      = describe("verdict", "1 for the node's verdict, 0 for the others.", "verdict")
	findings     = describe("finding", "1 for each active finding.", "id", "subject", "severity", "ignored")
	findingInfo  = describe("finding_info", "The summary of each of the 100 worst findings that count towards the verdict, up to 15 minutes old. Always 1.", "id", "subject", "summary")
	unknowns     = describe("unknown", "How many things could not be read or decided.")
	cgroupInfo   = describe("cgroup_info", "The cgroup hierarchy. Always 1.", "mode", "pod_root")
	driverInfo   = describe("driver_info", "A program's cgroup driver, now and at its next start. Always 1.", "program", "driver", "next_driver")
	running      = describe("program_running", "1 if the program is running, else 0. The programs are the kubelet and the runtime.", "program")
	programInfo  = describe("program_info", "A program's version, now and at its next start. Always 1.", "program", "version", "next_version")
	swapPolicy   = describe("swap_policy_info", "The kubelet's swap policy, and its failSwapOn. Always 1.", "policy", "fail_swap_on")
	swapSize     = describe("swap_size_bytes", "The size of the machine's swap.")
	swapUsed     = describe("swap_used_bytes", "The part of the machine's swap that is in use.")
	swapIn       = describe("swap_in_bytes_total", "What the machine has read back from swap since it booted.")
	swapOut      = describe("swap_out_bytes_total", "What the machine has written to swap since it booted.")
	podSwapLimit = describe("pod_swap_limit_bytes", "The sum of a pod's swap limits, while swap is on. Absent without a limit.", "namespace", "pod", "uid")
	swapDevices  = describe("swap_devices", "How many swap devices are on. Absent if that is not known.")
	podSwap      = describe("pod_swap_bytes", "Swap that a pod holds. Absent when it cannot be measured.", "namespace", "pod", "uid")
	sourceUp     = describe("source_up", "1 if a source of events works, else 0.", "source")
	events       = describe("ebpf_events_total", "Events that the kernel delivered.")
	dropped      = describe("ebpf_dropped_events_total", "Events lost to a full ring buffer. Each loss is followed by a rescan.")
	unattributed = describe("ebpf_unattributed_pages_total", "Swapped pages whose owner could not be found.")
)

// SwapFigures are the whole machine's.
type SwapFigures struct {
	node.SwapTraffic
	Total, Free node.Bytes
}

// Handler serves /metrics.
func Handler(current func() report.Report, swap func() SwapFigures, kills *Kills) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&collector{report: current}, swapCollector(swap), kills, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), goroutines)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		// Compressors cost more memory than the few kilobytes that they save.
		DisableCompression: true,
		// Scrapes that overlap share one report, as the daemon's memory is capped.
		CoalesceGather: true,
		// Two names can print alike, and a repeated series must not cost the scrape.
		ErrorHandling: promhttp.ContinueOnError,
	})
}

var goroutines = prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "go_goroutines", Help: "Goroutines that exist."},
	func() float64 { return float64(runtime.NumGoroutine()) })

type collector struct {
	report    func() report.Report
	summaries summaries
}

// Describe sends nothing, which spares registration a report.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	r := c.report()
	send := func(kind prometheus.ValueType, desc *prometheus.Desc, value float64, labels ...string) {
		for i, label := range labels {
			labels[i] = printable.Line(label)
		}
		out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		send(prometheus.GaugeValue, desc, value, labels...)
	}

	gauge(buildInfo, 1, buildinfo.Version())
	for _, possible := range []report.Verdict{report.Healthy, report.Warning, report.Critical, report.Unknown} {
		gauge(verdict, truth(r.Verdict == possible), string(possible))
	}
	for _, f := range r.Findings {
		gauge(findings, 1, string(f.ID), f.Subject, string(f.Severity), strconv.FormatBool(f.Ignored))
	}
	for key, summary := range c.summaries.of(r.Findings, time.Now()) {
		gauge(findingInfo, 1, string(key.id), key.subject, summary.text)
	}
	gauge(unknowns, float64(len(r.Unknown)))
	gauge(cgroupInfo, 1, string(r.Cgroup.Mode), r.Cgroup.PodRoot)
	for name, program := range map[string]report.Program{"kubelet": r.Kubelet, cmp.Or(r.Runtime.Name, "runtime"): r.Runtime} {
		gauge(driverInfo, 1, name, valueLabel(program.Driver), valueLabel(program.NextDriver))
		gauge(running, truth(program.Running), name)
		version := cmp.Or(program.Version, "unknown")
		gauge(programInfo, 1, name, version, cmp.Or(program.NextVersion, version))
	}
	gauge(swapPolicy, 1, valueLabel(r.Swap.Policy), valueLabel(r.Swap.FailSwapOn))
	if r.Swap.Devices != nil {
		gauge(swapDevices, float64(len(r.Swap.Devices)))
	}
	for labels, bytes := range sumByPod(r.Pods, func(p report.Pod) *uint64 { return p.SwapBytes }) {
		gauge(podSwap, float64(bytes), labels[:]...)
	}
	for labels, bytes := range sumByPod(r.Pods, func(p report.Pod) *uint64 { return p.SwapLimitBytes }) {
		gauge(podSwapLimit, float64(bytes), labels[:]...)
	}
	for _, source := range r.Sources {
		gauge(sourceUp, truth(source.Working), string(source.Name))
		if counts := source.Counts; counts != nil {
			send(prometheus.CounterValue, events, float64(counts.Events))
			send(prometheus.CounterValue, dropped, float64(counts.DroppedEvents))
			send(prometheus.CounterValue, unattributed, float64(counts.UnattributedPages))
		}
	}
}

type swapCollector func() SwapFigures

func (swapCollector) Describe(chan<- *prometheus.Desc) {}

func (c swapCollector) Collect(out chan<- prometheus.Metric) {
	f := c()
	if total, known := f.Total.Get(); known && f.Free.Known() {
		out <- prometheus.MustNewConstMetric(swapSize, prometheus.GaugeValue, float64(total))
		out <- prometheus.MustNewConstMetric(swapUsed, prometheus.GaugeValue, float64(total-min(total, f.Free.Or(0))))
	}
	for desc, pages := range map[*prometheus.Desc]node.Count{swapIn: f.InPages, swapOut: f.OutPages} {
		if count, known := pages.Get(); known {
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count)*float64(os.Getpagesize()))
		}
	}
}

// sumByPod sums by namespace, name and UID: after a change of driver, one pod
// has a cgroup in each tree. A sum with an unknown part is left out.
func sumByPod(pods []report.Pod, figure func(report.Pod) *uint64) map[[3]string]uint64 {
	sums := map[[3]string]uint64{}
	var unknown [][3]string
	for _, pod := range pods {
		if labels := [3]string{pod.Namespace, pod.Name, pod.UID}; figure(pod) == nil {
			unknown = append(unknown, labels)
		} else {
			sums[labels] += *figure(pod)
		}
	}
	for _, labels := range unknown {
		delete(sums, labels)
	}
	return sums
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func valueLabel(value *report.Value) string {
	if value == nil {
		return "unknown"
	}
	return value.Value
}
