package collector

import (
	"context"
	"errors"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit/timeline"
)

// Timeline reads the journal, as "cgdoctor why" does. Without a journal it gives what the Watcher remembers.
func (s served) Timeline(ctx context.Context, subject string, since time.Time) (report.Timeline, error) {
	query := timeline.Query{Subject: subject, Since: since}
	if subject == "" {
		n := s.Node()
		query.Units = []string{n.Kubelet.Unit.Name, n.Runtime.Unit.Name}
	}
	t, err := timeline.Read(ctx, s.loop.files.Untraced(), s.loop.asker, query)
	if errors.Is(err, timeline.ErrNoJournal) {
		return timeline.Select(s.rememberedTimeline(ctx), query), nil
	}
	return t, err
}

func (s served) rememberedTimeline(ctx context.Context) report.Timeline {
	t := report.Timeline{
		Since: s.loop.started.UTC().Truncate(time.Second),
		Notes: []string{"the daemon cannot read a journal on this node, so this is only what the daemon remembers"},
	}
	for event := range s.ReadEvents(ctx, "", false) {
		if moment, isListed := timeline.OfEvent(event); isListed {
			t.Entries = append(t.Entries, moment)
		}
	}
	for change := range s.ReadChanges(ctx, "", false) {
		t.Entries = append(t.Entries, timeline.OfChange(change))
	}
	for kill := range s.ReadKills(ctx, "", false) {
		t.Entries = append(t.Entries, timeline.OfKill(kill))
	}
	return t
}
