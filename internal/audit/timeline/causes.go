package timeline

import (
	"context"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit"
	"github.com/cgdoctor/cgdoctor/internal/facts/process"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	causesLookBack = 30 * 24 * time.Hour
	// maxChanges bounds the memory of a search through a journal full of changes.
	maxChanges = 4096
)

// changedLine is how a finding's evidence names the change behind it.
var changedLine = regexp.MustCompile(`changed: (.+? (created|written|deleted|turned on|turned off)) at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) by `)

// Causes returns the change behind each finding that an earlier run of the daemon left active.
// It leaves out one that may have been overtaken while no daemon ran.
func Causes(ctx context.Context, files *host.Files, journal ask.Journal) (audit.Causes, error) {
	blamed := map[rules.Key]blame{}
	changes := map[string]report.Change{} // the last of each, by what was done
	args := append([]string{ask.Since(time.Now().Add(-causesLookBack))}, ownEntries()...)
	err := journal.ReadJournal(ctx, args, func(entry ask.JournalEntry) bool {
		if kind := report.ChangeKind(entry.Get("CGDOCTOR_CHANGE")); kind != "" {
			if len(changes) == maxChanges {
				maps.DeleteFunc(changes, func(_ string, change report.Change) bool { return change.Kind == report.LimitChange })
			}
			what, _, _ := strings.Cut(entry.Get("MESSAGE"), " by ")
			changes[what] = report.Change{Time: entry.Time(), Kind: kind, Path: entry.Get("CGDOCTOR_PATH"), Pod: entry.Get("CGDOCTOR_POD")}
		}
		noteBlame(entry, blamed)
		return true
	})

	causes := audit.Causes{}
	for key, b := range blamed {
		if last, isKnown := changes[b.what]; isKnown && isStillSo(files, last, b.action) {
			last.Time = b.at
			last.Action = b.action
			last.Actors = b.actors
			last.Raised = []report.FindingID{b.id}
			causes[key] = last
		}
	}
	return causes, err
}

// blame is what the entry of a finding says of its cause.
type blame struct {
	id     report.FindingID
	what   string
	action report.Action
	at     time.Time
	actors []report.Actor
}

func noteBlame(entry ask.JournalEntry, blamed map[rules.Key]blame) {
	id := report.FindingID(entry.Get("CGDOCTOR_FINDING"))
	key := audit.FaultOf(id, entry.Get("CGDOCTOR_SUBJECT"))
	match := changedLine.FindStringSubmatch(entry.Get("CGDOCTOR_EVIDENCE"))
	switch {
	case id == "":
	case match != nil:
		at, _ := time.ParseInLocation(time.DateTime, match[3], time.Local) // the pattern has its shape
		blamed[key] = blame{id: id, what: match[1], action: report.Action(match[2]), at: at, actors: actorsOf(entry)}
	case entry.Get("CGDOCTOR_STATE") == string(report.Cleared) && blamed[key].id == id:
		delete(blamed, key)
	}
}

// isStillSo reports whether the last change that was recorded for a path is the last that was made.
func isStillSo(files *host.Files, last report.Change, action report.Action) bool {
	if last.Kind != report.FileChange {
		booted, err := process.Booted(files)
		return err == nil && last.Time.After(booted)
	}
	resolved, err := files.Resolve(last.Path)
	if err != nil || action == report.Deleted {
		return action == report.Deleted && host.Missing(err)
	}
	changed, err := files.Changed(resolved, true)
	return err == nil && !changed.After(last.Time)
}
