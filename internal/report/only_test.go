package report

import (
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/finding"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

func TestEachAreaHasItsOwnVerdict(t *testing.T) {
	r := Report{
		Findings: []finding.Finding{
			{ID: finding.DriverMismatch, Severity: finding.Critical},
			{ID: finding.CgroupLeak, Severity: finding.Warning, Ignored: true},
		},
		Unknown: []node.Gap{{Blocking: true, Area: string(finding.SwapArea)}, {}},
	}
	for area, want := range map[finding.Area]Verdict{finding.DriverArea: Critical, finding.SwapArea: Unknown, finding.CgroupArea: Healthy} {
		if got := r.Only(area).Verdict; got != want {
			t.Errorf("%s is %s, want %s", area, got, want)
		}
	}
	r.Unknown[1].Blocking = true
	if got := r.Only(finding.CgroupArea).Verdict; got != Unknown {
		t.Errorf("with a gap that may bear on any area, got %s", got)
	}
}
