package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// prompts say where a command runs. A shell reads them as comments.
var prompts = map[report.StepPlace]string{
	report.OnNode:    "# on the node, as root:",
	report.InCluster: "# wherever you run kubectl:",
	"":               "# here:",
}

// command writes a command on a line of its own. It is never wrapped: pasted with
// a line break, its second part could run without the check in the first.
func (p *page) command(indent int, command string) {
	command = printable.Line(command)
	if indent+width(command) > p.columns() {
		indent = min(indent, overhangIndent)
	}
	p.WriteString(strings.Repeat(" ", indent) + p.paint(bold, command) + "\n")
}

// stepList writes steps of one kind, and says where their commands run each time that changes.
type stepList struct {
	*page
	// column is where the text of a step starts.
	column int
	prompt string
}

func (l *stepList) add(label string, step report.FixStep) {
	l.labelled(faint, label, l.column, strings.TrimPrefix(step.Text, plan.AlternativePrefix))
	command := cmp.Or(step.Command, step.OptionalCommand)
	if command == "" {
		return
	}
	if prompt := prompts[step.Where]; prompt != l.prompt {
		l.prompt = prompt
		l.labelled(faint, strings.Repeat(" ", l.column+2)+prompt, 0, "")
	}
	l.command(l.column+2, command)
}

// runsOfOneKind splits steps where their kind changes.
func runsOfOneKind(steps []report.FixStep) [][]report.FixStep {
	var runs [][]report.FixStep
	start := 0
	for i, step := range steps {
		if i+1 == len(steps) || steps[i+1].Kind != step.Kind {
			runs = append(runs, steps[start:i+1])
			start = i + 1
		}
	}
	return runs
}

var stepLabels = map[report.StepKind]string{
	report.CautionStep: "caution", report.ActionStep: "fix", report.AlternativeStep: "option",
	report.NoteStep: "note", report.UndoStep: "undo",
}

// stepRows writes steps as rows of a report. Only actions are numbered.
func (p *page) stepRows(steps []report.FixStep) {
	for _, run := range runsOfOneKind(steps) {
		label := "  " + stepLabels[run[0].Kind]
		if run[0].Kind != report.ActionStep || len(run) == 1 {
			list := stepList{page: p, column: rowColumn}
			for _, step := range run {
				list.add(label, step)
			}
			continue
		}
		list := stepList{page: p, column: rowColumn + len("1. ")}
		for i, step := range run {
			list.add(pad(label, rowColumn-1)+fmt.Sprintf("%2d.", i+1), step)
			label = ""
		}
	}
}
