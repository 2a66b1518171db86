package fix

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/config/draft"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// maxRegrouped is the most rejected findings of which every pair is tried. Each try inspects the node several times.
const maxRegrouped = 8

// search is the progress in fixing a node's findings.
type search struct {
	*planner
	accepted attempt
	// tried are the findings that have had their turn, in order.
	tried []rules.Finding
	// failures say why a finding is not among those that accepted fixes.
	failures map[rules.Key]error
	// byHand holds the verified plans that no patch can hold.
	byHand map[rules.Key]plan.Plan
}

// search fixes one finding after another, and then looks for groups among those that were rejected alone.
func (p *planner) search() *search {
	s := &search{
		planner: p, accepted: attempt{change: draft.New(p.files), pending: p.now, after: p.now},
		failures: map[rules.Key]error{}, byHand: map[rules.Key]plan.Plan{},
	}
	for _, f := range p.now.alarms {
		s.tried = append(s.tried, f)
		next, err := p.extend(s.accepted, f.Key())
		if f.ID == rules.MigrationID {
			err = cmp.Or(p.now.obstacle, err)
		}
		s.record(next, err, f.Key())
		if f.ID == rules.MigrationID && err != nil {
			return s // the other fixes could lead away from it
		}
	}
	for progress := true; progress; {
		progress = s.fixAGroup()
	}
	// A later patch may have moved the lines that those plans name.
	for _, key := range slices.Collect(maps.Keys(s.byHand)) {
		if next, err := p.extend(s.accepted, key); is[unprintable](err) {
			s.byHand[key] = next.added
		}
	}
	return s
}

func (s *search) record(next attempt, err error, keys ...rules.Key) {
	if err == nil {
		s.accepted = next
	}
	for _, key := range keys {
		s.failures[key] = err
		if is[unprintable](err) {
			s.byHand[key] = next.added
		}
	}
}

// fixAGroup reports whether it found rejected changes that are safe together, or safe after the patch so far.
func (s *search) fixAGroup() bool {
	var rejected []rules.Key
	for _, f := range s.tried {
		if is[rejection](s.failures[f.Key()]) {
			rejected = append(rejected, f.Key())
		}
	}
	for _, group := range groupsOf(rejected) {
		next, err := s.extend(s.accepted, group...)
		if err == nil || is[unprintable](err) {
			s.record(next, err, group...)
			return true
		}
	}
	return false
}

// groupsOf returns the groups to try: all the keys, each alone, each pair, and all but one.
func groupsOf(keys []rules.Key) [][]rules.Key {
	var groups [][]rules.Key
	if len(keys) > 1 {
		groups = append(groups, keys)
	}
	groups = slices.AppendSeq(groups, slices.Chunk(keys, 1))
	if len(keys) < 3 || len(keys) > maxRegrouped {
		return groups
	}
	for i, key := range keys {
		for _, other := range keys[i+1:] {
			groups = append(groups, []rules.Key{key, other})
		}
	}
	if len(keys) > 3 {
		for i := range keys {
			groups = append(groups, slices.Concat(keys[:i], keys[i+1:]))
		}
	}
	return groups
}

func is[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}

func (s *search) outcomes() []report.FixOutcome {
	outcomes := []report.FixOutcome{}
	for _, f := range s.tried {
		outcome := report.FixOutcome{ID: f.ID, Subject: f.Subject, Severity: f.Severity, Summary: f.Summary, Method: report.FixBySteps}
		if err := s.failures[f.Key()]; err != nil {
			outcome.Method = report.FixByHand
			outcome.Why = err.Error()
			outcome.Rejected = is[rejection](err)
		} else if len(f.Plan.Edits()) > 0 {
			outcome.Method = report.FixByPatch
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}
