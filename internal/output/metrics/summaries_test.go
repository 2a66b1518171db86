package metrics

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

func TestSummaryChangesSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r report.Report
		handler := Handler(func() report.Report { return r }, swapFigures, new(Kills))
		expect := func(severity report.Severity, summary, want string) {
			t.Helper()
			r.Findings = []report.Finding{{ID: report.CgroupLeak, Subject: "node", Severity: severity, Summary: summary}}
			expectSeries(t, scrape(t, handler), "cgdoctor_finding_info",
				`cgdoctor_finding_info{id="cgroup-leak",subject="node",summary="`+want+`"} 1`)
		}
		expect(report.SeverityWarning, "1", "1")
		time.Sleep(summaryLifetime - time.Second)
		expect(report.SeverityWarning, "2", "1")
		time.Sleep(time.Second)
		expect(report.SeverityWarning, "3", "3")
		expect(report.SeverityCritical, "4", "4")

		r.Findings = nil
		expectSeries(t, scrape(t, handler), "cgdoctor_finding_info")
		expect(report.SeverityCritical, "5", "5")
	})
}

func TestSummariesAreBounded(t *testing.T) {
	var r report.Report
	for i := range 3 * maxSummaries {
		r.Findings = append(r.Findings, report.Finding{
			Subject: fmt.Sprint(i), Severity: report.SeverityWarning, Summary: "x" + strings.Repeat("ö", maxSummaryBytes),
		})
	}
	page := pageOf(t, r)
	want := `summary="x` + strings.Repeat("ö", maxSummaryBytes/2-1) + `..."`
	if got := strings.Count(page, want); got != maxSummaries || !strings.Contains(page, `subject="0",summary`) {
		t.Errorf("got %d shortened summaries, want those of the first %d findings", got, maxSummaries)
	}
}
