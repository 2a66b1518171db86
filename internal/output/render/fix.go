package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

var stepHeadings = map[report.StepKind]string{
	report.CautionStep:     "Before you start:",
	report.ActionStep:      "Steps (stop at the first that fails):",
	report.AlternativeStep: "Alternatives to the steps (not verified):",
	report.NoteStep:        "Notes:",
	report.UndoStep:        "To undo:",
}

// Fix is all that goes with a patch: what it fixes, and the steps. patchSteps
// save and apply the patch, and come before the other actions.
func Fix(f report.Fix, patchSteps []report.FixStep, style Style) string {
	p := &page{style: style}
	switch {
	case len(f.Findings) > 0:
	case f.Verdict == report.Healthy:
		p.labelled(plain, "", 0, "Nothing to fix: the node has no warning or critical finding.")
	default:
		p.labelled(plain, "", 0, "No fix, since there is no verdict.")
	}
	for _, outcome := range f.Findings {
		label := strings.ToUpper(string(outcome.Severity))
		if outcome.ID == rules.MigrationID {
			label = "GOAL"
		}
		p.heading(severityColours[outcome.Severity], label, outcome.Summary)
		p.heading(plain, "", howFixed(f, outcome))
	}
	for _, gap := range f.Unknown {
		if gap.Blocking {
			p.heading(yellow, "UNKNOWN", gap.What+": "+gap.Why)
		}
	}
	for _, run := range runsOfOneKind(withPatchSteps(f.Steps, patchSteps)) {
		p.blank()
		p.title(stepHeadings[run[0].Kind])
		list := stepList{page: p, column: len("10. ")}
		for i, step := range run {
			label := "  -"
			if step.Kind == report.ActionStep {
				label = fmt.Sprintf("%2d.", i+1)
			}
			list.add(label, step)
		}
	}
	return p.String()
}

// withPatchSteps inserts them before the first action, or else after the cautions.
func withPatchSteps(steps, patchSteps []report.FixStep) []report.FixStep {
	at := slices.IndexFunc(steps, isAction)
	if at < 0 {
		at = slices.IndexFunc(steps, func(step report.FixStep) bool { return step.Kind == report.NoteStep || step.Kind == report.UndoStep })
	}
	if at < 0 {
		at = len(steps)
	}
	return slices.Concat(steps[:at], patchSteps, steps[at:])
}

func isAction(step report.FixStep) bool { return step.Kind == report.ActionStep }

func howFixed(f report.Fix, outcome report.FixOutcome) string {
	achieve := "fix"
	if outcome.ID == rules.MigrationID {
		achieve = "do"
	}
	switch {
	case outcome.Method == report.FixByPatch:
		return "the patch and the steps " + achieve + " this"
	case outcome.Method == report.FixBySteps:
		return "the steps " + achieve + " this"
	case outcome.Rejected:
		return "the change is unsafe, so no step makes it: " + outcome.Why
	case !slices.ContainsFunc(f.Steps, isAction):
		return "manual fix: " + outcome.Why
	}
	return "manual fix: see " + manualSteps(f) + " (" + outcome.Why + ")"
}

// manualSteps gives numbers only where all the actions belong to one finding.
func manualSteps(f report.Fix) string {
	actions := len(slices.DeleteFunc(slices.Clone(f.Steps), func(step report.FixStep) bool { return !isAction(step) }))
	switch {
	case len(f.Findings) > 1 || f.Patch != "":
		return "the steps"
	case actions == 1:
		return "step 1"
	case actions == 2:
		return "steps 1 and 2"
	}
	return fmt.Sprintf("steps 1 to %d", actions)
}
