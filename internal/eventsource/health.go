package eventsource

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// A poll that takes a source's place comes at least this often, however rare the usual poll is.
const (
	FallbackPollInterval = time.Minute
	SwapPollInterval     = 5 * time.Second
)

// sourceKind says how a source is shown, and what its loss calls for.
type sourceKind struct {
	name report.SourceName
	// hidden leaves it out of a report while it works.
	hidden bool
	// polled has the poll come each FallbackPollInterval while it does not.
	polled bool
}

var sourceKinds = []sourceKind{
	{name: report.EBPF, polled: true},
	{name: report.DBus, polled: true},
	{name: report.CRI, polled: true},
	{name: report.Files, polled: true},
	{name: report.FileWriters},
	{name: report.LimitWriters},
	{name: report.SwapCallers},
	{name: report.OOMKills, hidden: true},
	{name: report.OOMVictims, hidden: true},
	{name: report.KillSignals, hidden: true},
	{name: report.Evictions, hidden: true},
	{name: report.ForkRefusals, hidden: true},
	{name: report.SwapTable, hidden: true, polled: true},
	{name: report.MountTable, hidden: true, polled: true},
}

// Health holds the state of each source. It is safe for concurrent use.
type Health struct {
	logf func(format string, args ...any)
	// pollInterval is 0 while polling is off.
	pollInterval time.Duration

	mu     sync.Mutex
	failed map[report.SourceName]report.Source
}

// NewHealth returns a Health in which every source works. logf is told when that changes.
func NewHealth(logf func(string, ...any), pollInterval time.Duration) *Health {
	return &Health{logf: logf, pollInterval: pollInterval, failed: map[report.SourceName]report.Source{}}
}

// Polling describes a poll as a fallback.
func (h *Health) Polling(longest time.Duration) string {
	if h.pollInterval == 0 {
		return "nothing, since polling is off"
	}
	return fmt.Sprintf("polling every %s", min(h.pollInterval, longest))
}

// Set is SetQuietly, and logs a change.
func (h *Health) Set(name report.SourceName, err error, fallback string) {
	switch hasChanged := h.SetQuietly(name, err, fallback); {
	case !hasChanged:
	case err == nil:
		h.logf("source %s works again", name)
	default:
		h.logf("source %s does not work: %v; fallback: %s", name, err, fallback)
	}
}

// SetQuietly records that a source works, for a nil err, or what its fallback is.
func (h *Health) SetQuietly(name report.SourceName, err error, fallback string) (hasChanged bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before, hadFailed := h.failed[name]
	if err == nil {
		delete(h.failed, name)
		return hadFailed
	}
	h.failed[name] = report.Source{Name: name, Why: err.Error(), Fallback: fallback}
	return !hadFailed || before.Fallback != fallback
}

// All returns the sources as a report lists them. The first is eBPF.
func (h *Health) All() []report.Source {
	h.mu.Lock()
	defer h.mu.Unlock()
	var sources []report.Source
	for _, kind := range sourceKinds {
		if failure, hasFailed := h.failed[kind.name]; hasFailed {
			sources = append(sources, failure)
		} else if !kind.hidden {
			sources = append(sources, report.Source{Name: kind.name, Working: true})
		}
	}
	return sources
}

// NeedsPolling reports whether a source has failed whose fallback is the poll.
func (h *Health) NeedsPolling() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(sourceKinds, func(kind sourceKind) bool {
		_, hasFailed := h.failed[kind.name]
		return hasFailed && kind.polled
	})
}
