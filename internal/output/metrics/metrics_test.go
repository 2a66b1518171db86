package metrics

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// swappingNode gives every metric a series.
func swappingNode() report.Report {
	systemd, cgroupfsDriver := &report.Value{Value: "systemd"}, &report.Value{Value: "cgroupfs"}
	return report.Report{
		Verdict: report.Warning,
		Cgroup:  report.Cgroup{Mode: cgroupfs.V2, PodRoot: "/kubepods.slice"},
		Kubelet: report.Program{Running: true, Version: "1.30.1", Driver: systemd, NextDriver: systemd},
		Runtime: report.Program{Name: "containerd", NextDriver: cgroupfsDriver},
		Swap:    report.Swap{Devices: []report.SwapDevice{{}}, Policy: &report.Value{Value: "NoSwap"}},
		Pods: []report.Pod{
			{UID: "1", Namespace: "shop", Name: "web", SwapBytes: new(uint64(4096))},
			{UID: "2", Namespace: "shop", Name: "db", SwapBytes: new(uint64(0)), SwapLimitBytes: new(uint64(8))},
		},
		Findings: []report.Finding{
			{ID: report.PodSwapping, Subject: "shop/web", Severity: report.SeverityWarning, Summary: "it swaps"},
			{ID: report.CgroupLeak, Subject: "node", Severity: report.SeverityWarning, Ignored: true},
		},
		Unknown: []report.Gap{{What: "containerd's driver"}},
		Sources: []report.Source{
			{Name: report.EBPF, Working: true, Counts: &report.Counts{Events: 9, DroppedEvents: 2, UnattributedPages: 1}},
			{Name: report.CRI},
		},
	}
}

func swapFigures() SwapFigures {
	traffic := node.SwapTraffic{InPages: node.Measured(0), OutPages: node.Measured(uint64(65536 / os.Getpagesize()))}
	return SwapFigures{SwapTraffic: traffic, Total: node.Measured(1000), Free: node.Measured(600)}
}

func scrape(t *testing.T, handler http.Handler) string {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if response.Code != http.StatusOK {
		t.Fatalf("status %d: %s", response.Code, response.Body)
	}
	return response.Body.String()
}

func pageOf(t *testing.T, r report.Report) string {
	t.Helper()
	return scrape(t, Handler(func() report.Report { return r }, swapFigures, new(Kills)))
}

// expectSeries checks all the lines of a page that start with a prefix.
func expectSeries(t *testing.T, page, prefix string, want ...string) {
	t.Helper()
	got := slices.DeleteFunc(strings.Split(page, "\n"), func(line string) bool { return !strings.HasPrefix(line, prefix) })
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSeriesOfAReport(t *testing.T) {
	expectSeries(t, pageOf(t, swappingNode()), "cgdoctor_",
		`cgdoctor_build_info{version="devel"} 1`,
		`cgdoctor_cgroup_info{mode="v2",pod_root="/kubepods.slice"} 1`,
		`cgdoctor_driver_info{driver="systemd",next_driver="systemd",program="kubelet"} 1`,
		`cgdoctor_driver_info{driver="unknown",next_driver="cgroupfs",program="containerd"} 1`,
		`cgdoctor_ebpf_dropped_events_total 2`,
		`cgdoctor_ebpf_events_total 9`,
		`cgdoctor_ebpf_unattributed_pages_total 1`,
		`cgdoctor_finding{id="cgroup-leak",ignored="true",severity="warning",subject="node"} 1`,
		`cgdoctor_finding{id="pod-swapping",ignored="false",severity="warning",subject="shop/web"} 1`,
		`cgdoctor_finding_info{id="pod-swapping",subject="shop/web",summary="it swaps"} 1`,
		`cgdoctor_node_kills_total{cause="eviction"} 0`,
		`cgdoctor_node_kills_total{cause="limit"} 0`,
		`cgdoctor_node_kills_total{cause="machine"} 0`,
		`cgdoctor_node_kills_total{cause="signal"} 0`,
		`cgdoctor_pod_swap_bytes{namespace="shop",pod="db",uid="2"} 0`,
		`cgdoctor_pod_swap_bytes{namespace="shop",pod="web",uid="1"} 4096`,
		`cgdoctor_pod_swap_limit_bytes{namespace="shop",pod="db",uid="2"} 8`,
		`cgdoctor_program_info{next_version="1.30.1",program="kubelet",version="1.30.1"} 1`,
		`cgdoctor_program_info{next_version="unknown",program="containerd",version="unknown"} 1`,
		`cgdoctor_program_running{program="containerd"} 0`,
		`cgdoctor_program_running{program="kubelet"} 1`,
		`cgdoctor_source_up{source="cri"} 0`,
		`cgdoctor_source_up{source="ebpf"} 1`,
		`cgdoctor_swap_devices 1`,
		`cgdoctor_swap_in_bytes_total 0`,
		`cgdoctor_swap_out_bytes_total 65536`,
		`cgdoctor_swap_policy_info{fail_swap_on="unknown",policy="NoSwap"} 1`,
		`cgdoctor_swap_size_bytes 1000`,
		`cgdoctor_swap_used_bytes 400`,
		`cgdoctor_unknown 1`,
		`cgdoctor_verdict{verdict="critical"} 0`,
		`cgdoctor_verdict{verdict="healthy"} 0`,
		`cgdoctor_verdict{verdict="unknown"} 0`,
		`cgdoctor_verdict{verdict="warning"} 1`,
	)
}

func TestSeriesLeaveWithTheirPod(t *testing.T) {
	r := swappingNode()
	handler := Handler(func() report.Report { return r }, swapFigures, new(Kills))
	if page := scrape(t, handler); strings.Count(page, `web"`) != 3 {
		t.Fatalf("want the pod's swap, its finding and the summary:\n%s", page)
	}
	r.Pods, r.Findings = r.Pods[1:], r.Findings[1:]
	if page := scrape(t, handler); strings.Contains(page, `web"`) || !strings.Contains(page, `pod="db"`) {
		t.Errorf("want db without web:\n%s", page)
	}
}

func TestWhatWasNotMeasuredIsNotZero(t *testing.T) {
	page := pageOf(t, report.Report{Verdict: report.Unknown, Pods: []report.Pod{{UID: "1"}}, Sources: []report.Source{{Name: report.EBPF}}})
	for _, absent := range []string{"cgdoctor_pod_swap_bytes", "cgdoctor_swap_devices", "cgdoctor_ebpf_"} {
		expectSeries(t, page, absent)
	}
}

func TestPodWithACgroupInEachTree(t *testing.T) {
	for name, c := range map[string]struct {
		second *uint64
		want   []string
	}{
		"both measured":  {new(uint64(2)), []string{`cgdoctor_pod_swap_bytes{namespace="",pod="",uid="1"} 3`}},
		"one unmeasured": {},
	} {
		t.Run(name, func(t *testing.T) {
			pods := []report.Pod{{UID: "1", SwapBytes: new(uint64(1))}, {UID: "1", SwapBytes: c.second}}
			for range 2 {
				expectSeries(t, pageOf(t, report.Report{Pods: pods}), "cgdoctor_pod_swap_bytes", c.want...)
				slices.Reverse(pods)
			}
		})
	}
}

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"a\"} 1\ncgdoctor_verdict{verdict=\"x": `a"} 1\ncgdoctor_verdict{verdict="x`,
		"bad\xff\x1b[2J":                       `bad\xff\x1b[2J`,
		`ends in \`:                            `ends in \`,
	} {
		r := swappingNode()
		r.Pods = []report.Pod{{UID: "1", Name: name, SwapBytes: new(uint64(1))}}
		// The second subject prints like the first.
		r.Findings = []report.Finding{{Subject: name}, {Subject: want}}
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(pageOf(t, r)))
		if err != nil {
			t.Fatalf("%q: %v", name, err)
		}
		for family, label := range map[string]string{"cgdoctor_pod_swap_bytes": "pod", "cgdoctor_finding": "subject"} {
			var got []string
			for _, series := range families[family].GetMetric() {
				for _, pair := range series.GetLabel() {
					if pair.GetName() == label {
						got = append(got, pair.GetValue())
					}
				}
			}
			if !slices.Equal(got, []string{want}) {
				t.Errorf("%s has %s = %q, want %q once", family, label, got, want)
			}
		}
		if count := len(families["cgdoctor_verdict"].GetMetric()); count != 4 {
			t.Errorf("%q left %d verdicts", name, count)
		}
	}
}

func TestLintIsClean(t *testing.T) {
	problems, err := promlint.New(strings.NewReader(pageOf(t, swappingNode()))).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("%v %+v", err, problems)
	}
}

var metricName = regexp.MustCompile(`\bcgdoctor_[a-z_]+[a-z]\b`)

func namesIn(t *testing.T, file string) []string {
	t.Helper()
	content, err := os.ReadFile("../../../" + file)
	if err != nil {
		t.Fatal(err)
	}
	return metricName.FindAllString(string(content), -1)
}

// The rules' own tests make up their series, so they would miss a rename.
func TestRulesNameRealMetrics(t *testing.T) {
	var kills Kills
	kills.Add(report.Kill{Time: time.Now(), Cause: report.KilledAtLimit, Pod: "shop/web"})
	served := metricName.FindAllString(scrape(t, Handler(swappingNode, swapFigures, &kills)), -1)
	for _, name := range namesIn(t, "deploy/prometheus/alerts.yaml") {
		if !slices.Contains(served, name) {
			t.Errorf("%s is not served", name)
		}
	}
}
