package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// NoteWriters adds a first action for each file that, by the daemon's record, a
// script or a pod has changed and so may change again.
func NoteWriters(f *report.Fix, changes []report.Change) {
	var steps []report.FixStep
	noted := map[string]bool{}
	for _, change := range slices.Backward(changes) {
		isPatched := strings.Contains(f.Patch, "\n+++ b"+change.Path+"\n")
		isCause := slices.ContainsFunc(f.Findings, func(o report.FixOutcome) bool { return slices.Contains(change.Raised, o.ID) })
		if !isPatched && !isCause {
			continue
		}
		for _, actor := range change.Actors {
			writer := automation(actor)
			if writer == "" || noted[change.Path+writer] {
				continue
			}
			noted[change.Path+writer] = true
			verb := map[report.Action]string{report.Deleted: "deletes", report.Created: "writes"}[change.Action]
			steps = append(steps, report.FixStep{Text: fmt.Sprintf("%s %s %s: change it there, or its next run will undo the fix",
				writer, cmp.Or(verb, "rewrites"), change.Path)})
		}
	}
	firstAction := slices.IndexFunc(f.Steps, func(step report.FixStep) bool { return step.Kind == report.ActionStep })
	f.Steps = slices.Insert(f.Steps, max(firstAction, 0), steps...)
}

// automation names a writer that may run again by itself, and returns "" for a person.
func automation(actor report.Actor) string {
	switch {
	case actor.Pod != "":
		return "pod " + actor.Pod
	case actor.LoginUID != nil || !strings.HasSuffix(actor.Unit, ".service"):
		return actor.Script
	case actor.Script != "":
		return actor.Unit + " (" + actor.Script + ")"
	}
	return actor.Unit
}
