package fix

import (
	"errors"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// The commands for a patch that was saved as fix.patch. They skip a file that is patched already,
// and leave no .rej or .orig file, which CRI-O would load from its drop-in directory.
const (
	ApplyCommand = "patch -p1 -d / -N -F0 -r - --no-backup-if-mismatch <fix.patch"
	undoCommand  = "patch -R -p1 -d / -N -F0 -r - --no-backup-if-mismatch <fix.patch"
)

// steps returns what is to be done once the patch is applied, and the advice that goes with it.
func (s *search) steps() []report.FixStep {
	rest := s.accepted.plan.Patched()
	for _, f := range s.tried {
		rest.Merge(s.leftToAPerson(f))
	}
	for _, edit := range s.accepted.change.Edits() {
		if isPackaged(edit.Path) {
			rest.Merge(plan.Plan{Notes: []string{
				edit.Path + " belongs to a package, whose next upgrade will undo the patch: repeat the change in a copy or drop-in under /etc",
			}})
		}
	}
	rest.Merge(plan.Plan{Cautions: s.harmBeforeUpgrade(s.accepted)})
	rest.Merge(plan.Plan{Cautions: rest.Backup()})
	steps := view.Steps(rest.Steps(s.now.node))
	if s.accepted.diff != "" {
		steps = append(steps, report.FixStep{
			Text: "reverse the patch, then repeat the steps that come after applying it",
			Kind: plan.Undo, OptionalCommand: undoCommand, Where: report.OnNode,
		})
	}
	return steps
}

// leftToAPerson returns the plan for a finding that the patch and its steps do not fix.
func (s *search) leftToAPerson(f rules.Finding) plan.Plan {
	err := s.failures[f.Key()]
	pending, remains := s.accepted.pending.find(f.Key())
	switch {
	case err == nil, !remains:
		return plan.Plan{}
	case is[rejection](err):
		// An alternative was not tried, and may be the way out.
		return plan.Plan{
			Alternatives: pending.Plan.Alternatives,
			Notes:        []string{"no step fixes " + string(f.ID) + " (" + f.Subject + `): first remove the reason why its change is unsafe, then run "cgdoctor fix" again`},
		}
	case is[unprintable](err):
		return s.byHand[f.Key()].ByHand()
	}
	byHand := pending.Plan
	if temporary, ok := errors.AsType[temporaryFileError](err); ok {
		byHand.Remedies = slices.Clone(byHand.Remedies)
		for i, remedy := range byHand.Remedies {
			if len(remedy.Edits) > 0 {
				byHand.Remedies[i].Advice = "make this change in whatever writes " + temporary.path + ": " + remedy.Advice
			}
		}
	}
	return byHand.ByHand()
}

func isPackaged(file string) bool {
	if strings.HasPrefix(file, "/usr/local/") {
		return false
	}
	return strings.HasPrefix(file, "/usr/") || strings.HasPrefix(file, "/lib/")
}
