package plan

import (
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Step is one thing to do, or to know. Command is nil where only a person can do it.
type Step struct {
	Text    string
	Command Shell
	Kind    Kind
	// brief names an action in a Summary. Without it, the action is a detail that the summary leaves out.
	brief string
	// InCluster is set for a kubectl command. Any other runs in a root shell on the node.
	InCluster bool
}

// Kind tells the actions of a plan from the advice around them.
type Kind = report.StepKind

// The kinds of step.
const (
	// Action is done in its turn.
	Action = report.ActionStep
	// Caution must be read before the first action.
	Caution = report.CautionStep
	// Option takes the place of the actions.
	Option = report.AlternativeStep
	// Note is further advice.
	Note = report.NoteStep
	// Undo takes a change back.
	Undo = report.UndoStep
)

// Run returns a step that is one command on the node.
func Run(text string, words ...string) Step { return Step{Text: text, Command: node.Command(words)} }

func (s Step) String() string {
	if s.Command == nil {
		return s.Text
	}
	return s.Text + ": " + s.Command.String()
}

// as gives a step its name in a Summary.
func (s Step) as(brief string) Step {
	s.brief = brief
	return s
}

// Steps spells the plan out: the cautions, the safer alternatives, the actions in their order, and then the other advice.
func (p Plan) Steps(n *node.Node) []Step {
	var changes, permanent []Step
	for _, remedy := range p.Remedies {
		if remedy.Advice != "" {
			changes = append(changes, stepOf(remedy).as(briefOf(remedy)))
		}
		if remedy.Lasting != "" {
			permanent = union(permanent, []Step{{Text: remedy.Lasting}}, deepEqual)
		}
	}
	for _, action := range p.Actions {
		changes = append(changes, action.as(action.Text))
	}
	actions := slices.Concat(changes, p.takeEffect(n), permanent)
	if p.reboots(n) { // the boot may write the edited file again
		actions = slices.Concat(changes, permanent, p.takeEffect(n))
	}
	var safer, options []Step
	for _, alternative := range p.Alternatives {
		if alternative.Safer {
			safer = append(safer, alternative.step())
		} else {
			options = append(options, alternative.step())
		}
	}
	cautions := slices.Concat(p.Cautions, p.controlPlaneCaution(n))
	return slices.Concat(textSteps(Caution, cautions), safer, actions, options, textSteps(Note, p.Notes), p.undoSteps())
}

func textSteps(kind Kind, texts []string) []Step {
	var steps []Step
	for _, text := range texts {
		steps = append(steps, Step{Text: text, Kind: kind})
	}
	return steps
}

func stepOf(remedy node.Remedy) Step {
	if remedy.Command == nil {
		return Step{Text: remedy.Advice}
	}
	return Step{Text: remedy.Advice, Command: remedy.Command}
}

// AlternativePrefix starts the text of each alternative.
const AlternativePrefix = "alternative: "

func (a Alternative) step() Step {
	step := stepOf(a.Remedy)
	step.Kind = Option
	step.Text = AlternativePrefix + a.Purpose + ", " + step.Text
	if a.Remedy.NeedsReboot {
		step.Text += ", then drain the node and reboot it"
	}
	if a.Remedy.Lasting != "" {
		step.Text += "; also " + a.Remedy.Lasting
	}
	return step
}

// Backup returns the caution to copy the files that a person must edit, if there are any.
func (p Plan) Backup() []string {
	files := p.filesToEdit()
	if len(files) == 0 {
		return nil
	}
	// CRI-O loads every file in its drop-in directory, so a copy must not stay there.
	return []string{"keep a copy of " + listed(files) + " in another directory"}
}

// undoSteps covers the changes that a person makes. Whoever prints a patch says how to undo that.
func (p Plan) undoSteps() []Step {
	var steps []Step
	needsRestart := p.RestartKubelet || p.RestartRuntime || p.needsReboot()
	if files := p.filesToEdit(); len(files) > 0 {
		text := "to undo the edit of " + listed(files) + ", restore your copy (or delete a file that you added), then repeat the steps after the edit"
		steps = append(steps, Step{Text: text, Kind: Undo})
	} else if needsRestart && p.NeedsPerson() {
		steps = append(steps, Step{Text: "to undo your change, revert it, then repeat the steps after it", Kind: Undo})
	}
	for _, remedy := range p.Remedies {
		if remedy.Undo != nil {
			steps = append(steps, Step{Text: `to undo "` + remedy.Advice + `"`, Command: remedy.Undo, Kind: Undo})
		}
	}
	return steps
}
