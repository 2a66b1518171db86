package plan

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// A plan within these bounds is read at a glance, and needs no summary.
const (
	fewActions = 2
	// shortText is two lines of a report.
	shortText = 130
	// shortCommand fits a line of 80 columns, below its step.
	shortCommand = 72
)

// Summary gives the actions among the plan's steps in one sentence, without commands.
// It is "" for a plan that has no patch, and whose actions are few and short.
func (p Plan) Summary(steps []Step) string {
	actions := slices.DeleteFunc(slices.Clone(steps), func(step Step) bool { return step.Kind != Action })
	if len(p.Edits()) == 0 && len(actions) <= fewActions && !slices.ContainsFunc(actions, isLong) {
		return ""
	}
	var briefs []string
	for _, action := range actions {
		if action.brief != "" && !slices.Contains(briefs, action.brief) {
			briefs = append(briefs, action.brief)
		}
	}
	last := len(briefs) - 1
	if last < 2 {
		return strings.Join(briefs, "; then ")
	}
	return briefs[0] + "; then " + strings.Join(briefs[1:last], ", ") + ", and " + briefs[last]
}

func isLong(step Step) bool {
	return len(step.Text) > shortText || (step.Command != nil && len(step.Command.String()) > shortCommand)
}

// briefOf names only the files of an edit that is too long to read at a glance.
func briefOf(remedy node.Remedy) string {
	files := Plan{Remedies: []node.Remedy{remedy}}.filesToEdit()
	switch {
	case remedy.Brief != "":
		return remedy.Brief
	case len(remedy.Advice) > shortText && len(files) > 0:
		return "edit " + listed(files)
	}
	return remedy.Advice
}

// listed joins items as in "a, b and c".
func listed(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
