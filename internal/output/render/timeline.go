package render

import (
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// Timeline lists what happened, under a heading for each day.
func Timeline(t report.Timeline, style Style) string {
	p := &page{style: style}
	for _, note := range t.Notes {
		p.labelled(faint, "note", headingColumn, note)
	}
	p.labelled(faint, "since", headingColumn, t.Since.Local().Format(time.DateTime))
	isAboutSubject := func(m report.Moment) bool {
		return m.Kind != report.BootMoment && (m.Kind != report.FindingMoment || m.Pod != "")
	}
	switch {
	case t.Subject != "" && !slices.ContainsFunc(t.Entries, isAboutSubject):
		p.labelled(plain, "", headingColumn, "nothing is recorded about "+t.Subject)
	case len(t.Entries) == 0:
		p.labelled(plain, "", headingColumn, "nothing is recorded")
	}
	day := ""
	for _, m := range t.Entries {
		if date := m.Time.Local().Format(time.DateOnly); date != day {
			day = date
			p.blank()
			p.labelled(bold, day, 0, "")
		}
		p.labelled(momentColour(m), m.Time.Local().Format(time.TimeOnly), headingColumn, m.Summary)
		p.labelledLines(m.Details, headingColumn)
	}
	return p.String()
}

func momentColour(m report.Moment) colour {
	switch {
	case m.Kind == report.KillMoment:
		return red
	case m.State == report.Cleared:
		return green
	case m.Kind == report.FindingMoment:
		return severityColours[m.Severity]
	}
	return cyan
}

// labelledLines writes lines that read "label: text" as two columns.
func (p *page) labelledLines(lines []string, indent int) {
	const labelColumn = 10
	for _, line := range lines {
		label, text, _ := strings.Cut(line, ": ")
		p.labelled(faint, strings.Repeat(" ", indent)+label, indent+labelColumn, text)
	}
}

// Kill is one entry of "cgdoctor kills".
func Kill(kill report.Kill, style Style) string {
	p := &page{style: style}
	const width = len(time.DateTime) + 2
	if kill.Missed > 0 {
		p.labelled(plain, "", width, missed(kill.Missed, "kills"))
	}
	p.labelled(red, kill.Time.Local().Format(time.DateTime), width, kill.Summary)
	p.labelledLines(kill.Evidence, headingColumn)
	for _, step := range kill.Fix {
		p.labelledLines([]string{"fix: " + step}, headingColumn)
	}
	return p.String()
}
