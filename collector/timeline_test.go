package collector

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
)

// withoutJournal is a running node that has no journalctl.
type withoutJournal struct{ ask.Asker }

func (withoutJournal) ReadJournal(context.Context, []string, func(ask.JournalEntry) bool) error {
	return errors.New("no journalctl")
}

func TestWithoutAJournalTheTimelineIsWhatTheWatcherRemembers(t *testing.T) {
	contents := stoppedNode()
	contents[containerdConfig] = withSystemdCgroup("false")
	f := followNode(t, contents, WatchOptions{})
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	f.loop.asker = withoutJournal{f.loop.asker}

	got, err := served{f.Watcher}.Timeline(t.Context(), "", time.Now().Add(-time.Hour))
	isMismatch := func(m report.Moment) bool { return m.Finding == report.DriverMismatch }
	if err != nil || !slices.ContainsFunc(got.Entries, isMismatch) || !strings.Contains(strings.Join(got.Notes, ""), "remembers") {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, _ := (served{f.Watcher}).Timeline(t.Context(), "", time.Now().Add(time.Hour)); len(got.Entries) > 0 {
		t.Errorf("a later start still gives %+v", got.Entries)
	}
}
