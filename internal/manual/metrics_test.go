package manual_test

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/manual"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/metrics"
)

const metricsPage = "docs/reference/metrics.md"

// everyMetric serves a node on which each metric has a series.
func everyMetric() http.Handler {
	current := report.Report{
		Swap:     report.Swap{Devices: []report.SwapDevice{}},
		Pods:     []report.Pod{{SwapBytes: new(uint64), SwapLimitBytes: new(uint64)}},
		Findings: []report.Finding{{ID: report.DriverMismatch, Severity: report.SeverityCritical}},
		Sources:  []report.Source{{Counts: &report.Counts{}}},
	}
	zero := node.Measured(0)
	swap := metrics.SwapFigures{SwapTraffic: node.SwapTraffic{InPages: zero, OutPages: zero}, Total: zero, Free: zero}
	var kills metrics.Kills
	kills.Add(report.Kill{Time: time.Now()})
	return metrics.Handler(func() report.Report { return current }, func() metrics.SwapFigures { return swap }, &kills)
}

func TestManualListsMetrics(t *testing.T) {
	response := httptest.NewRecorder()
	everyMetric().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	rows := table{{"Metric", "Labels", "Meaning"}}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		if !strings.HasPrefix(name, "cgdoctor_") {
			continue
		}
		var labels []string
		for _, label := range families[name].GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		rows = append(rows, []string{code(name), code(labels...), prose(families[name].GetHelp())})
	}
	manual.ExpectSection(t, metricsPage, "metrics", rows.String())

	for _, name := range inSource(t, "internal/output/metrics", `\bdescribe\("(\w+)"`) {
		if families["cgdoctor_"+name] == nil {
			t.Errorf("the page lacks cgdoctor_%s: give it a series in everyMetric", name)
		}
	}
}

func TestManualListsAlerts(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr, For string
				Labels           map[string]string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(manual.Read(t, "deploy/prometheus/alerts.yaml")), &file); err != nil {
		t.Fatal(err)
	}
	rows := table{{"Alert", "Severity", "Waits", "Condition"}}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			condition := strings.Join(strings.Fields(rule.Expr), " ")
			rows = append(rows, []string{code(rule.Alert), rule.Labels["severity"], cmp.Or(rule.For, "no"), code(condition)})
		}
	}
	manual.ExpectSection(t, metricsPage, "alerts", rows.String())
}
