package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

const (
	headingColumn = 10
	// inFull findings of one kind get their evidence and fix; the rest, a line each.
	inFull = 2
)

var severityColours = map[report.Severity]colour{
	report.SeverityCritical: red, report.SeverityWarning: yellow, report.SeverityInfo: cyan,
}

// Report leads with the verdict, and fits the cause and the fix in the first screen.
func Report(overview report.Overview, style Style) string {
	r := overview.Report
	p := &page{style: style}
	if r.UpgradeTo != "" {
		p.caveat = "hypothetical: the next start, after an upgrade to " + r.UpgradeTo
	}
	switch {
	case r.Verdict == report.Healthy && kubeletDown(r):
		p.heading(yellow, "DOWN", headline(r))
		p.blank()
	case r.Verdict == report.Healthy && r.Archive != "":
		p.heading(green, "HEALTHY", "as far as "+r.Archive+" shows")
		p.heading(plain, "", headline(r))
		p.blank()
	case r.Verdict == report.Healthy:
		p.heading(green, "HEALTHY", headline(r))
		p.heading(plain, "", "not checked: the node's network, its disks and the API server")
		p.blank()
	case r.Verdict == report.Unknown:
		p.heading(yellow, "UNKNOWN", headline(r))
		p.blank()
	}
	p.findings(r.Findings)
	for _, gap := range joinedByCause(r.Unknown) {
		p.row("unknown", "%s", p.abbreviated(gap.What+": "+gap.Why))
	}
	for _, assumption := range r.Assumptions {
		p.row("assumed", "%s", assumption)
	}
	p.facts(overview)
	for _, source := range r.Sources {
		p.source(source)
	}
	return p.String()
}

// joinedByCause says each cause once, so that one unreadable file, or all that an archive lacks, does not fill the screen.
func joinedByCause(gaps []report.Gap) (joined []report.Gap) {
	for _, gap := range gaps {
		i := slices.IndexFunc(joined, func(other report.Gap) bool { return other.Why == gap.Why })
		switch {
		case i < 0:
			joined = append(joined, gap)
		case !slices.Contains(strings.Split(joined[i].What, "; "), gap.What):
			joined[i].What += "; " + gap.What
		}
	}
	return joined
}

func (p *page) heading(c colour, label, text string) {
	p.labelled(c, label, headingColumn, text)
	if p.caveat != "" {
		p.labelled(yellow, "WHAT IF", headingColumn, p.caveat)
		p.caveat = ""
	}
}

// kubeletDown goes by the finding, which also covers a kubelet that is between two crashes.
func kubeletDown(r report.Report) bool { return kubeletOutage(r) != "" }

// kubeletOutage returns the summary of kubelet-not-running, or "".
func kubeletOutage(r report.Report) string {
	for _, f := range r.Findings {
		if f.ID == report.KubeletNotRunning {
			return f.Summary
		}
	}
	return ""
}

// checkedByArea names what a report covers, by its field Only.
var checkedByArea = map[string]string{
	"":         "cgroup drivers, config, swap, cgroups or memory",
	"driver":   "cgroup drivers or config files",
	"swap":     "swap",
	"cgroup":   "the node's cgroups",
	"memory":   "the node's memory",
	"workload": "the pods' own limits",
}

// headline sums up a report that has no warning.
func headline(r report.Report) string {
	if i := slices.IndexFunc(r.Unknown, func(gap report.Gap) bool { return gap.Blocking }); i >= 0 {
		return "could not determine " + r.Unknown[i].What
	}
	ignoresAlarm := slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return f.Ignored && f.Severity != report.SeverityInfo
	})
	switch {
	case kubeletDown(r):
		return kubeletOutage(r)
	case ignoresAlarm:
		return "no fault found, except those that are ignored"
	}
	return "no fault found in " + checkedByArea[r.Only]
}

func (p *page) findings(findings []report.Finding) {
	shown, spaced := map[rules.ID]int{}, true
	for _, f := range findings {
		// Every node with containerd 1.x has this finding, and there is nothing to do about it today.
		if f.ID == report.DriverFallbackDeprecated && !p.style.Verbose {
			continue
		}
		shown[f.ID]++
		label, c := strings.ToUpper(string(f.Severity)), severityColours[f.Severity]
		if f.Ignored {
			label, c = "IGNORED", faint
		}
		hasRoom := p.style.Verbose || shown[f.ID] <= inFull
		full := f.Alarming() && hasRoom
		if full && !spaced {
			p.blank()
		}
		p.heading(c, label, fmt.Sprintf("%s [%s]", f.Summary, f.ID))
		if spaced = full; full {
			p.blank()
			p.evidence(f)
			p.blank()
			p.fix(f)
			p.blank()
		} else if p.style.Verbose || needsEvidence(findings, f) {
			p.evidence(f)
		}
	}
	if !spaced {
		p.blank()
	}
}

// needsEvidence picks the lesser findings whose summary says too little alone.
func needsEvidence(findings []report.Finding, f report.Finding) bool {
	if f.ID == report.SettingIgnored {
		return !f.Ignored && !cited(findings, f)
	}
	return f.ID == report.KubeletNotRunning
}

// cited reports whether an alarm has shown a finding's evidence already.
func cited(findings []report.Finding, f report.Finding) bool {
	return !slices.ContainsFunc(f.Evidence, func(line string) bool {
		return !slices.ContainsFunc(findings, func(other report.Finding) bool {
			return other.Alarming() && slices.Contains(other.Evidence, line)
		})
	})
}

func (p *page) evidence(f report.Finding) {
	for _, line := range f.Evidence {
		label, text, _ := strings.Cut(line, ": ")
		p.row(label, "%s", p.abbreviated(text))
	}
}

// abbreviated shortens the paths of cgroups, unless the style is verbose.
func (p *page) abbreviated(text string) string {
	if p.style.Verbose {
		return text
	}
	return abbreviateCgroups(text, p.columns()-rowColumn)
}

// fix spells out a short fix. It sums up a long one, and points to the command that prints it.
func (p *page) fix(f report.Finding) {
	steps := slices.Clone(f.Steps)
	if len(steps) == 0 { // from a daemon of an earlier release
		for _, text := range f.Fix {
			steps = append(steps, report.FixStep{Text: text})
		}
	}
	hasPointer := f.FixSummary != "" && p.style.FixCommand != ""
	if hasPointer && !p.style.Verbose {
		steps = summedUp(steps, f.FixSummary)
	}
	for i := range steps {
		steps[i].Text = p.abbreviated(steps[i].Text)
	}
	p.stepRows(steps)
	if hasPointer && !p.hasFixCommand {
		p.hasFixCommand = true
		p.row("next", "print the fix with all its commands (this changes nothing):")
		p.command(rowColumn+2, p.style.FixCommand)
	}
}

// summedUp has the summary in place of the actions, and keeps what could change the operator's mind.
func summedUp(steps []report.FixStep, summary string) []report.FixStep {
	var kept []report.FixStep
	for _, run := range runsOfOneKind(steps) {
		switch run[0].Kind {
		case report.ActionStep:
			kept = append(kept, report.FixStep{Text: summary})
		case report.CautionStep, report.AlternativeStep:
			kept = append(kept, run...)
		}
	}
	return kept
}

func (p *page) facts(r report.Overview) {
	facts := []string{"cgroup " + cmp.Or(string(r.Cgroup.Mode), "mode unknown"), count(r.PodCount, "pod")}
	if r.Cgroup.PodRoot != "" {
		facts[1] += " under " + r.Cgroup.PodRoot
	} else if r.Archive != "" && r.PodCount == 0 {
		facts[1] = "pods not shown"
	}
	if devices := r.Swap.Devices; len(devices) > 0 {
		facts = append(facts, "swap on")
	} else if devices != nil {
		facts = append(facts, "swap off")
	}
	if r.Distribution != "" {
		facts = append(facts, r.Distribution)
	}
	p.row("node", "%s", strings.Join(facts, ", "))
	if p.style.Verbose {
		host := []string{r.Node.Hostname, r.Node.OS, r.Node.Kernel, "read at " + r.Time.Format(time.RFC3339)}
		p.row("host", "%s", strings.Join(slices.DeleteFunc(host, func(fact string) bool { return fact == "" }), ", "))
	}
	idle := "stopped"
	if r.Archive != "" && !kubeletDown(r.Report) {
		idle = "not seen"
	}
	p.program("kubelet", r.Kubelet, idle)
	p.program(r.Runtime.Name, r.Runtime, idle)
	for _, nested := range r.NestedNodes {
		p.row("nested", "another node, not checked here: kubelet PID %d in %s",
			nested.KubeletPID, p.abbreviated(cmp.Or(nested.Cgroup, "its own PID namespace")))
	}
}

func (p *page) program(name string, program report.Program, idle string) {
	absent := !program.Running && program.Unit == ""
	if name == "" || absent {
		return
	}
	facts := []string{idle}
	if program.Running {
		facts[0] = "running"
	}
	facts[0] = strings.TrimSpace(program.Version + " " + facts[0])
	if program.NextVersion != "" {
		facts = append(facts, program.NextVersion+" at its next start")
	}
	if program.Driver != nil {
		facts = append(facts, program.Driver.Value+" driver: "+view.Source(*program.Driver))
	}
	p.row(name, "%s", strings.Join(facts, ", "))
}

// source leaves out one that works and has lost nothing, unless the style is verbose.
func (p *page) source(source report.Source) {
	hasDropped := source.Counts != nil && source.Counts.DroppedEvents > 0
	if source.Working && !hasDropped && !p.style.Verbose {
		return
	}
	state := "works"
	if !source.Working {
		state = fmt.Sprintf("does not work: %s; fallback: %s", source.Why, source.Fallback)
	}
	if counts := source.Counts; counts != nil {
		state += fmt.Sprintf(" (%d events, %d dropped, %d swapped pages unattributed)",
			counts.Events, counts.DroppedEvents, counts.UnattributedPages)
	}
	p.row(string(source.Name), "%s", state)
}

// Event is one line for a change of a finding's state. Like any log line, it is not wrapped.
func Event(event report.Event, style Style) string {
	p := &page{style: Style{Width: math.MaxInt, Colour: style.Colour}}
	f, c := event.Finding, green
	summary := "it was: " + f.Summary
	if event.State == report.Raised {
		summary = f.Summary
		c = severityColours[f.Severity]
	}
	if event.Missed > 0 {
		p.labelled(plain, "", 0, missed(event.Missed, "events"))
	}
	p.WriteString(event.Time.Format("2006-01-02T15:04:05.000Z07:00") + "  ")
	p.labelled(c, fmt.Sprintf("%-7s %s", event.State, f.Severity), 18, fmt.Sprintf("%s (by %s): %s", f.ID, event.Trigger, summary))
	return p.String()
}
