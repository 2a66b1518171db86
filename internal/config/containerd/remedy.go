package containerd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/draft"
	"github.com/cgdoctor/cgdoctor/internal/config/tomltree"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Limits on the search for remedies: the steps in one, the steps tried for one,
// and the bytes of config judged for all those of a node.
const (
	maxSteps       = 10
	maxTries       = 48
	maxSearchBytes = 16 << 20
)

// search looks for the steps that give one handler a driver. The rules of
// versions, imports and migration interact too much to foresee a step's
// effect, so each is tried on a draft and the result judged afresh.
type search struct {
	*resolver
	start *state
	// handler is "" for whichever is the default one once the steps are taken.
	handler string
	driver  node.Driver
	tries   int
}

// remedy reports false when nothing needs to change.
func (r *resolver) remedy(start *state, handler string, driver node.Driver) (node.Remedy, bool) {
	s := &search{resolver: r, start: start, handler: handler, driver: driver}
	if s.reached(start) {
		return node.Remedy{}, false
	}
	if remedy, ok := s.from(start, draft.New(r.files), nil); ok {
		return remedy, true
	}
	return node.Remedy{Advice: s.adviceAlone(), File: s.fileToEdit()}, true
}

func (s *search) target(now *state) *handler {
	if s.handler == "" {
		return now.handlers[now.defaultName]
	}
	return now.handlers[s.handler]
}

func (s *search) reached(now *state) bool {
	h := s.target(now)
	if h == nil || !h.driver.Is(s.driver) {
		return false
	}
	if s.handler != "" {
		return true
	}
	answer := now.answer(s.platform)
	return len(now.faults) == 0 && len(now.disabledBy) == 0 && (answer.Is(s.driver) || !now.is2())
}

// harmless reports whether the other handlers are still there, and for a
// remedy that is about one handler, unchanged.
func (s *search) harmless(now *state) bool {
	for name, before := range s.start.handlers {
		after := now.handlers[name]
		switch {
		case before.table == nil && s.handler == "" || before.runtimeType == "":
		case after == nil || after.runtimeType != before.runtimeType:
			return false
		case s.handler != "" && name != s.handler && after.driver.Or("") != before.driver.Or(""):
			return false
		}
	}
	return s.handler == "" || len(now.faults) <= len(s.start.faults)
}

func (s *search) from(now *state, change draft.Draft, advice []string) (node.Remedy, bool) {
	if s.reached(now) {
		return node.Remedy{Advice: strings.Join(advice, ", and "), Edits: change.Edits()}, s.harmless(now)
	}
	for _, next := range s.steps(now) {
		if s.tries++; len(advice) == maxSteps || s.tries > maxTries || s.bytesLoaded > maxSearchBytes {
			break
		}
		changed, ok := change.With(next.edits...)
		if !ok {
			continue
		}
		after := s.evaluate(changed.Files())
		// A step that stops containerd is no step forward, even if that can be mended.
		if after.stopped != nil && now.stopped == nil {
			continue
		}
		if remedy, ok := s.from(after, changed, append(slices.Clip(advice), next.advice(change.Origin(next.at)))); ok {
			return remedy, true
		}
	}
	return node.Remedy{}, false
}

// steps returns the ways to go on, the nearest to the writer's intent first.
func (s *search) steps(now *state) []step {
	if s.handler == "" || now.stopped != nil {
		if now.stopped == nil && len(now.disabledBy) > 0 {
			return []step{enableStep(now.disabledBy[0])}
		}
		if faults := now.allFaults(); len(faults) > 0 {
			return s.cure(now, faults[0])
		}
	}
	h := s.target(now)
	if h == nil || !now.readsOption(h.runtimeType) {
		return nil
	}
	if h.winner != nil {
		key := h.winner.Key
		if !h.driver.Known() && !now.usesLegacyKey(h) {
			key = optionKey
		}
		return []step{rewriteStep(h.winner, key, literalFor(s.driver))}
	}
	var steps []step
	for _, lost := range now.losers(h.name, mentionsOf(now.files)) {
		if lost.meant == s.driver {
			steps = append(steps, lost.cures...)
		}
	}
	return append(steps, now.writeSteps(h, s.driver)...)
}

func (s *search) cure(now *state, wrong *fault) []step {
	if h := s.target(now); h != nil && h.winner != nil && !h.winner.Is(tomltree.Bool) {
		return []step{rewriteStep(h.winner, h.winner.Key, literalFor(s.driver))}
	}
	if wrong.cure == nil {
		return nil
	}
	return []step{*wrong.cure}
}

// fileToEdit is where a person should start.
func (s *search) fileToEdit() string {
	switch h := s.target(s.start); {
	case s.start.stopped != nil:
		return cmp.Or(s.start.stopped.Place.Path, s.main.path)
	case h != nil && h.table != nil:
		return cmp.Or(h.winner, h.options, h.table).File.Path
	case s.start.cri != nil:
		return s.start.cri.File.Path
	}
	return s.main.path
}

// adviceAlone is for when no edit could be shown to work.
func (s *search) adviceAlone() string {
	var advice []string
	for _, wrong := range s.start.allFaults() {
		if wrong.Remedy.Advice != "" && s.handler == "" {
			advice = append(advice, wrong.Remedy.Advice)
		}
	}
	if s.start.stopped == nil && s.handler == "" {
		for _, entry := range s.start.disabledBy {
			advice = append(advice, enableStep(entry).advice(entry.Place()))
		}
	}
	literal := literalFor(s.driver)
	last := fmt.Sprintf("set %s = %s in the default handler's options in %s", optionKey, literal, s.main.path)
	switch h := s.target(s.start); {
	case h == nil || h.runtimeType == "":
	case !s.readsOption(h.runtimeType):
		last = fmt.Sprintf("choose the %s driver in the settings of the shim %s", s.driver, h.runtimeType)
	case h.winner != nil:
		last = rewriteStep(h.winner, h.winner.Key, literal).advice(h.winner.Place())
	case h.table != nil:
		write := s.start.writeSteps(h, s.driver)[0]
		last = write.advice(write.at)
	default:
		file := s.start.files[0]
		if s.start.cri != nil {
			file = s.start.cri.File
		}
		table := []string{"plugins", s.start.criNames[file][0], "containerd", "runtimes", h.name}
		last = fmt.Sprintf("add %s with runtime_type = %q to %s, with %s = %s in its options table",
			tomltree.Header(table...), runcV2, file.Path, optionKey, literal)
	}
	return strings.Join(append(advice, last), ", and ")
}
