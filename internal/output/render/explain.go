package render

import (
	"cmp"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
)

// Setting shows each program's value, now and next, the places that are overridden, and who changed it.
func Setting(setting report.Explanation, style Style) string {
	p := &page{style: style}
	value := func(label string, v *report.Value, why string) {
		if v == nil {
			p.row(label, "unknown: %s", why)
		} else {
			p.row(label, "%-8s  %s", cmp.Or(v.Value, `""`), view.Source(*v))
		}
	}
	for i, program := range setting.Programs {
		if i > 0 {
			p.blank()
		}
		heading := cmp.Or(program.Key, setting.Name) + " of " + program.Name
		if program.Handler != "" {
			heading += ", handler " + program.Handler
		}
		p.title(heading)
		if program.Running {
			value("running", program.Value, program.Why)
		} else {
			p.row("running", "no process was seen") // an archive may not show one that runs
		}
		value("next start", program.NextValue, program.NextWhy)
		if next := program.NextValue; program.Default != nil && (next == nil || next.From != report.FromDefault) {
			p.row("default", "%s", cmp.Or(*program.Default, `""`))
		}
		for _, lost := range program.Ignored {
			p.row("ignored", "%s", ignoredOf(lost))
		}
	}
	for _, assumption := range setting.Assumptions {
		p.row("assumed", "%s", assumption)
	}
	text := p.String()
	if len(setting.Changes) > 0 {
		text += "\nChanged since the daemon started:\n\n"
	}
	for _, change := range setting.Changes {
		text += Change(change, style)
	}
	return text
}

// Kind says what a finding means and how to fix it.
func Kind(kind report.FindingKind, style Style) string {
	p := &page{style: style}
	p.labelled(bold, string(kind.ID), 0, "")
	p.row("severity", "%s", kind.Severity)
	p.row("meaning", "%s", kind.Meaning)
	p.row("fix", "%s", kind.Fix)
	p.row("journal", "to list its entries, run on the node:")
	p.command(rowColumn+2, "journalctl MESSAGE_ID="+kind.MessageID)
	return p.String()
}

// Topics lists what can be explained.
func Topics(topics report.Topics, style Style) string {
	var findings []string
	for _, id := range topics.Findings {
		findings = append(findings, string(id))
	}
	p := &page{style: style}
	p.row("settings", "%s", strings.Join(topics.Settings, " "))
	p.row("findings", "%s", strings.Join(findings, " "))
	p.row("symptoms", "%s", strings.Join(topics.Symptoms, " "))
	p.row("errors", "any error of the kubelet or the runtime, pasted in single quotes")
	return p.String()
}

// Diagnosis leads with the command that tells the causes of a symptom apart.
func Diagnosis(diagnosis report.Diagnosis, style Style) string {
	p := &page{style: style}
	p.labelled(plain, "", 0, "To see whether a node has one of the causes below, run there:")
	p.command(2, "sudo cgdoctor check")
	if diagnosis.IsKill {
		p.labelled(plain, "", 0, "To see each kill that the daemon has recorded, with its cause, run there:")
		p.command(2, "sudo cgdoctor why")
	}
	p.blank()
	p.labelled(plain, "", 0, `Findings that can cause "`+strings.Join(diagnosis.Symptoms, `" and "`)+`":`)
	for _, kind := range diagnosis.Findings {
		p.blank()
		p.title(string(kind.ID))
		p.row("meaning", "%s", FirstSentence(kind.Meaning))
		p.row("fix", "%s", kind.Fix)
	}
	return p.String()
}

// FirstSentence is the short form of a finding's meaning.
func FirstSentence(text string) string {
	return strings.TrimSpace(strings.SplitAfterN(text, ". ", 2)[0])
}
