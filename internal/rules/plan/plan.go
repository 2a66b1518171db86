// Package plan holds a fix as data: the changes to make, and the effects that
// must follow. Only Steps turns it into something that a person does.
package plan

import (
	"reflect"
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Plan is a fix: changes to make, then what makes them take effect.
type Plan struct {
	Remedies []node.Remedy
	// Actions are done once the files are changed, before any restart.
	Actions []Step
	// SwapOff turns off all swap that is on now.
	SwapOff bool
	// StaleSwapUnits is set when systemd still holds units for swap that the remedies remove.
	StaleSwapUnits                 bool
	RestartRuntime, RestartKubelet bool
	// RecreatePods is set when running containers have the wrong cgroups.
	RecreatePods bool
	// Drain is set when the restart leaves less room for pods.
	Drain bool
	// Reboot takes the place of every restart.
	Reboot bool
	// Reload is set when systemd must read its files again, whatever the remedies touch.
	Reload bool
	// RemoveState are files of the kubelet to remove while it is stopped.
	RemoveState []string
	// RemoveOrphans removes the cgroups of dead pods.
	RemoveOrphans bool
	// OldPodRoots are the kubelet's trees that the change leaves empty.
	OldPodRoots []string
	// Alternatives are other ways to the same end. None is patched or verified.
	Alternatives []Alternative
	// Cautions must be read before anything is changed. They come first.
	Cautions []string
	// Notes are further advice. They come last.
	Notes []string

	// editedByHand are the files whose edits ByHand has taken out of the remedies.
	editedByHand []string
}

// Alternative is a remedy that the operator may prefer.
type Alternative struct {
	// Purpose starts its text, as in "to keep swap".
	Purpose string
	Remedy  node.Remedy
	// Safer is set if it disturbs the node less than the actions do. It then comes before them.
	Safer bool
}

// Merge adds another plan, so that each restart is done once.
func (p *Plan) Merge(other Plan) {
	p.Remedies = union(p.Remedies, other.Remedies, readAlike)
	p.Actions = union(p.Actions, other.Actions, deepEqual)
	p.Alternatives = union(p.Alternatives, other.Alternatives, deepEqual)
	p.OldPodRoots = union(p.OldPodRoots, other.OldPodRoots, deepEqual)
	p.RemoveState = union(p.RemoveState, other.RemoveState, deepEqual)
	p.RemoveOrphans = p.RemoveOrphans || other.RemoveOrphans
	p.Cautions = union(p.Cautions, other.Cautions, deepEqual)
	p.editedByHand = union(p.editedByHand, other.editedByHand, deepEqual)
	p.Notes = union(p.Notes, other.Notes, deepEqual)
	p.SwapOff = p.SwapOff || other.SwapOff
	p.StaleSwapUnits = p.StaleSwapUnits || other.StaleSwapUnits
	p.RestartRuntime = p.RestartRuntime || other.RestartRuntime
	p.RestartKubelet = p.RestartKubelet || other.RestartKubelet
	p.RecreatePods = p.RecreatePods || other.RecreatePods
	p.Drain = p.Drain || other.Drain
	p.Reload = p.Reload || other.Reload
	p.Reboot = p.Reboot || other.Reboot
}

// union leaves the array of into alone, since plans are copied by value.
func union[T any](into, more []T, same func(a, b T) bool) []T {
	into = slices.Clip(into)
	for _, item := range more {
		if !slices.ContainsFunc(into, func(held T) bool { return same(held, item) }) {
			into = append(into, item)
		}
	}
	return into
}

func deepEqual[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

// readAlike reports whether two remedies would print as the same step.
func readAlike(a, b node.Remedy) bool {
	return a.Advice == b.Advice && slices.Equal(a.Command, b.Command)
}

// Makes reports whether one of the plan's remedies is this very change.
func (p Plan) Makes(change node.Remedy) bool {
	return slices.ContainsFunc(p.Remedies, func(remedy node.Remedy) bool {
		if len(change.Edits) > 0 {
			return deepEqual(remedy.Edits, change.Edits)
		}
		return deepEqual(remedy, change)
	})
}

// Edits returns the edits of all remedies.
func (p Plan) Edits() []node.Edit {
	var edits []node.Edit
	for _, remedy := range p.Remedies {
		edits = append(edits, remedy.Edits...)
	}
	return edits
}

// filesToEdit returns the files that the remedies have a person edit.
func (p Plan) filesToEdit() []string {
	files := slices.Clone(p.editedByHand)
	for _, remedy := range p.Remedies {
		if remedy.File != "" {
			files = append(files, remedy.File)
		}
	}
	for _, edit := range p.Edits() {
		files = append(files, edit.Path)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// NeedsPerson reports whether a remedy is left that no command carries out.
func (p Plan) NeedsPerson() bool {
	return slices.ContainsFunc(p.Remedies, func(r node.Remedy) bool { return r.Advice != "" && r.Command == nil })
}

// ByHand returns the plan for when no patch makes its edits.
func (p Plan) ByHand() Plan {
	p.editedByHand = p.filesToEdit()
	p.Reload, p.Remedies = p.Reload || p.touchesUnits(), slices.Clone(p.Remedies)
	for i := range p.Remedies {
		p.Remedies[i].Edits = nil
	}
	return p
}

// Patched returns the plan for when a patch has made its edits.
func (p Plan) Patched() Plan {
	p.Reload, p.Remedies = p.Reload || p.touchesUnits(), slices.Clone(p.Remedies)
	for i, remedy := range p.Remedies {
		if len(remedy.Edits) > 0 {
			p.Remedies[i] = node.Remedy{Lasting: remedy.Lasting}
		}
	}
	return p
}
