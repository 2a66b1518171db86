package report

import (
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/finding"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Only narrows a report, and its verdict, to one area.
func (r Report) Only(area finding.Area) Report {
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool {
		kind, _ := finding.Lookup(f.ID)
		return kind.Area != area
	})
	r.Unknown = slices.DeleteFunc(slices.Clone(r.Unknown), func(gap node.Gap) bool { return gap.Area != "" && gap.Area != string(area) })
	r.Verdict = VerdictOf(r.Findings, r.Unknown)
	return r
}
