// Package timeline reads the daemon's entries back from the journal, with systemd's about the
// kubelet and the runtime. It reads those of every release, so it relies on no field that an older one lacks.
package timeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// maxEntries bounds a timeline. The newest are kept.
const maxEntries = 2000

// ErrNoJournal means that the node has no journal that this user can read.
var ErrNoJournal = errors.New("the node's journal is absent, or this user cannot read it")

// Query selects a part of a timeline.
type Query struct {
	// Subject is a pod or a unit, or "" for the whole node.
	Subject string
	Since   time.Time
	// Units are the services whose starts and stops are listed, besides the daemon's and the subject's.
	Units []string
}

// Read returns the timeline of a running node or a bundle.
func Read(ctx context.Context, files *host.Files, asker ask.Asker, query Query) (report.Timeline, error) {
	if journal, isLive := asker.(ask.Journal); isLive {
		return readJournal(ctx, files, journal, query)
	}
	recording, _ := asker.(*ask.Recording)
	if recording == nil || recording.Answers.Timeline == nil {
		return report.Timeline{}, errors.New(`--root holds no history: only a running node has one, and a bundle that "cgdoctor bundle" made there`)
	}
	return Select(*recording.Answers.Timeline, query), nil
}

// ownEntries matches the daemon's. Any user can send an entry under its name, but not as root.
func ownEntries() []string {
	return []string{"SYSLOG_IDENTIFIER=cgdoctor", "_UID=0", "_UID=" + strconv.Itoa(os.Geteuid())}
}

func readJournal(ctx context.Context, files *host.Files, journal ask.Journal, query Query) (report.Timeline, error) {
	var begins time.Time
	err := journal.ReadJournal(ctx, []string{"_UID=0"}, func(first ask.JournalEntry) bool {
		begins = first.Time()
		return false
	})
	if begins.IsZero() {
		return report.Timeline{}, errors.Join(ErrNoJournal, err)
	}
	t := report.Timeline{Since: query.Since}
	if persistent, _ := files.ReadDir("/var/log/journal"); len(persistent) == 0 {
		t.Notes = append(t.Notes, "the journal is volatile, so it holds only this boot; to keep it, create /var/log/journal")
	}
	if begins.After(query.Since) {
		t.Since = begins
	}

	args := append([]string{ask.Since(query.Since)}, ownEntries()...)
	args = append(args, "+", "_PID=1")
	for _, unit := range slices.Concat(query.Units, []string{"cgdoctor.service", unitName(query.Subject)}) {
		if unit != "" {
			args = append(args, "UNIT="+unit)
		}
	}
	var r reader
	err = journal.ReadJournal(ctx, args, func(entry ask.JournalEntry) bool {
		for _, moment := range r.take(entry) {
			if mayConcern(moment, query.Subject) {
				t.Entries = append(t.Entries, moment)
			}
		}
		if len(t.Entries) > 2*maxEntries {
			t.Entries = slices.Delete(t.Entries, 0, maxEntries-1)
		}
		return true
	})
	if !r.sawDaemon {
		t.Notes = append(t.Notes, "the daemon wrote no entry in this time; without it, kills and changes are not recorded")
	}
	return Select(t, query), err
}

// Select returns the part of a timeline that a query asks for, in order.
func Select(t report.Timeline, query Query) report.Timeline {
	selected := report.Timeline{SchemaVersion: report.SchemaVersion, Subject: query.Subject, Since: t.Since, Notes: append([]string{}, t.Notes...)}
	if query.Since.After(t.Since) {
		selected.Since = query.Since
	}
	entries := slices.DeleteFunc(about(t.Entries, query.Subject), func(m report.Moment) bool { return m.Time.Before(query.Since) })
	slices.SortStableFunc(entries, func(a, b report.Moment) int { return a.Time.Compare(b.Time) })
	if len(entries) > maxEntries {
		entries = entries[len(entries)-maxEntries:]
		selected.Since = entries[0].Time
		selected.Notes = append(selected.Notes, fmt.Sprintf("only the newest %d entries are listed", maxEntries))
	}
	selected.Entries = append([]report.Moment{}, entries...)
	return selected
}
