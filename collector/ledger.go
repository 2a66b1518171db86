package collector

import (
	"maps"
	"slices"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// ledger holds the findings that stand, and turns each new judgement into changes.
type ledger struct {
	standing []rules.Finding
}

// update returns the changes to alert on, clears first. Losing a source neither
// clears nor lowers a finding: one that can no longer be decided stays as it was.
func (l *ledger) update(n *node.Node, judgement rules.Judgement, trigger report.Trigger, now time.Time) []report.Event {
	fresh := make(map[rules.Key]report.Severity, len(judgement.Findings))
	for _, f := range judgement.Findings {
		fresh[f.Key()] = f.Severity
	}
	var events []report.Event
	change := func(state report.State, f rules.Finding) {
		if !f.Ignored {
			event := report.Event{Time: now, State: state, Trigger: trigger, Finding: view.Finding(n, f)}
			events = append(events, event)
		}
	}
	before := make(map[rules.Key]report.Severity, len(l.standing))
	kept := map[rules.Key]rules.Finding{}
	for _, old := range l.standing {
		key := old.Key()
		before[key] = old.Severity
		switch severity, present := fresh[key]; {
		case present && !rules.Milder(severity, old.Severity):
		case judgement.Undecided(key):
			kept[key] = old
		case !present:
			change(report.Cleared, old)
		}
	}
	l.standing = withKept(judgement.Findings, kept)
	for _, f := range l.standing {
		if before[f.Key()] != f.Severity {
			change(report.Raised, f)
		}
	}
	return events
}

// withKept puts earlier findings among the sorted fresh ones, in the place of any with their key.
func withKept(fresh []rules.Finding, kept map[rules.Key]rules.Finding) []rules.Finding {
	if len(kept) == 0 {
		return fresh
	}
	all := slices.DeleteFunc(slices.Clone(fresh), func(f rules.Finding) bool {
		_, isKept := kept[f.Key()]
		return isKept
	})
	all = slices.AppendSeq(all, maps.Values(kept))
	slices.SortFunc(all, rules.Compare)
	return all
}
