package fix

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/config/draft"
	"github.com/cgdoctor/cgdoctor/internal/config/patch"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// maxRemedies ends a search in which each remedy calls for another.
const maxRemedies = 24

// attempt is a change of the node's files, with what it leads to.
type attempt struct {
	change draft.Draft
	diff   string
	// plan holds the remedies that change makes, and the steps that go with them.
	plan plan.Plan
	// added is the part of plan that the attempt before this one did not have.
	added plan.Plan
	// pending is the node once it is patched, and after once the steps are done too.
	pending, after state
}

// rejection is the error for a change that was tried, and did harm or did not help. No step may make it.
type rejection struct{ error }

// unprintable is the error for a change that was verified, and that no patch can hold.
type unprintable struct{ error }

// temporaryFileError is for a change to a file that is written again at boot, or cannot be written.
type temporaryFileError struct{ path string }

func (e temporaryFileError) Error() string {
	return "an edit of " + e.path + " would not last: change whatever writes it"
}

// extend makes an attempt end more findings, or says why it
// cannot. Remedies are taken one at a time, each worked out from the files as
// the last one left them: two may want the same line, and mending a file can
// bring to light a fault that it hid.
func (p *planner) extend(earlier attempt, keys ...rules.Key) (attempt, error) {
	a := earlier
	a.added = plan.Plan{}
	for taken := 0; ; taken++ {
		whole := p.planFor(a.pending, keys)
		next := slices.IndexFunc(whole.Remedies, func(r node.Remedy) bool { return len(r.Edits) > 0 })
		if next < 0 || taken == maxRemedies+len(keys) {
			a.added.Merge(whole.ByHand())
			break
		}
		// The other remedies come round again if they are still needed.
		whole.Remedies = whole.Remedies[next : next+1]
		a.added.Merge(whole)
		if err := p.apply(&a, whole.Edits()); err != nil {
			return a, err
		}
	}
	a.plan.Merge(a.added)
	for _, key := range keys {
		if left, _ := a.pending.find(key); left.Plan.NeedsPerson() {
			return a, errors.New("cgdoctor has no patch for this")
		}
	}
	var diffErr error
	if a.change.Files() != earlier.change.Files() {
		diffErr = p.writeDiff(&a)
	}
	if err := p.verify(earlier, &a, keys); err != nil {
		return a, err
	}
	return a, diffErr
}

// planFor merges the plans of some findings, and then those of the findings that the edits so far have raised.
// In that order, a setting that needs another is not taken back before the other is made.
func (p *planner) planFor(pending state, keys []rules.Key) plan.Plan {
	var whole plan.Plan
	for _, key := range keys {
		f, _ := pending.find(key)
		whole.Merge(f.Plan)
	}
	for _, f := range pending.alarms {
		if _, known := p.now.find(f.Key()); !known {
			whole.Merge(f.Plan)
		}
	}
	return whole
}

// writeDiff fills in an attempt's diff, and adds the edits that keep it from being applied twice.
func (p *planner) writeDiff(a *attempt) error {
	var guarded []string
	for {
		var err error
		if a.diff, err = patch.Diff(p.files, a.change.Edits(), p.redactor.Shows); err == nil {
			return nil
		}
		if hidden, ok := errors.AsType[*patch.HiddenError](err); ok {
			return unprintable{fmt.Errorf("a patch would print %s, which might hold a secret", hidden.Place)}
		}
		repeat, ok := errors.AsType[*patch.RepeatError](err)
		if !ok {
			return err
		}
		if repeat.Guard == nil || slices.Contains(guarded, repeat.Path) {
			return unprintable{err}
		}
		guarded = append(guarded, repeat.Path)
		if err := p.apply(a, []node.Edit{*repeat.Guard}); err != nil {
			return err
		}
	}
}

// verify fills in what an attempt leads to, and compares that with the earlier one.
func (p *planner) verify(earlier attempt, a *attempt, keys []rules.Key) error {
	before := earlier.after
	edited := a.change.Files() != earlier.change.Files()
	// Hundreds of pods may each have a finding, and none is worth another inspection.
	if e := p.effectsOf(a.plan); edited || !reflect.DeepEqual(e, p.effectsOf(earlier.plan)) {
		a.after = p.foresee(a.change.Files(), e)
		if err := newAlarm(before, a.after); err != nil {
			return rejection{err}
		}
		unknown := newGap(before, a.after)
		if unknown != nil && edited {
			return rejection{unknown}
		}
		if unknown != nil {
			return unknown // a restart hides nothing: only its outcome cannot be foreseen
		}
	}
	for _, key := range keys {
		_, remains := a.after.find(key)
		switch {
		case remains && edited:
			return rejection{errors.New("the finding would remain after the change, and after fixing what that causes")}
		case remains:
			return errors.New("cgdoctor cannot verify this fix in advance")
		case a.after.Undecided(key):
			return errors.New("too little of the node can be read to verify this fix")
		}
	}
	return nil
}

// newAlarm names the first finding that a change raises or makes worse.
func newAlarm(before, after state) error {
	for _, f := range after.alarms {
		old, known := before.find(f.Key())
		// All the faults of one file are one finding, with a line of evidence for each.
		hasMoreFaults := f.ID == report.ConfigInvalid && len(f.Evidence) > len(old.Evidence)
		if known && !hasMoreFaults {
			continue
		}
		why := f.Summary
		if len(f.Evidence) > 0 {
			why += " (" + f.Evidence[len(f.Evidence)-1].Text + ")"
		}
		return fmt.Errorf("it would raise %s: %s", f.ID, why)
	}
	return nil
}

// newGap names the first thing that a change makes unknown.
func newGap(before, after state) error {
	for _, gap := range after.Gaps {
		if gap.Blocking && !slices.ContainsFunc(before.Gaps, func(old node.Gap) bool { return old.What == gap.What }) {
			return fmt.Errorf("cgdoctor could not then determine %s: %s", gap.What, gap.Why)
		}
	}
	return nil
}

// temporaryDirectories hold what is made again at boot, or cannot be written at all.
var temporaryDirectories = []string{"/run/", "/var/run/", "/tmp/", "/proc/", "/sys/", "/dev/", "/snap/", "/nix/store/"}

// apply adds edits to an attempt, by the paths that their symlinks lead to, and judges the patched node.
func (p *planner) apply(a *attempt, edits []node.Edit) error {
	edits = slices.Clone(edits)
	for i, edit := range edits {
		resolved, _ := p.files.Resolve(edit.Path) // a new file resolves as far as it exists
		if slices.ContainsFunc(temporaryDirectories, func(directory string) bool { return strings.HasPrefix(resolved, directory) }) {
			return temporaryFileError{resolved}
		}
		edits[i].Path = resolved
	}
	slices.SortStableFunc(edits, func(a, b node.Edit) int { return cmp.Compare(cmp.Or(a.Line, math.MaxInt), cmp.Or(b.Line, math.MaxInt)) })
	changed, ok := a.change.With(edits...)
	if !ok {
		return fmt.Errorf("the edit does not apply to %s", edits[0].Path)
	}
	a.change = changed
	a.pending = p.foresee(changed.Files(), effects{})
	p.redactor.AllowShown(a.pending.node)
	return nil
}
