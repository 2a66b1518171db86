// Package kills makes one record of each kill in a pod or a node service: from the
// kernel's events, from the kubelet's log of evictions, or else from the cgroups' counters.
package kills

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit"
	"github.com/cgdoctor/cgdoctor/internal/facts/usage"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	// queueLength lets a storm of kills run ahead of their records.
	queueLength = 512
	// The kubelet links a container's log, which gives its name, only once it has started. It can be dead by then,
	// and only containerd's own files say the name sooner.
	nameWait  = 2 * time.Second
	nameRetry = 100 * time.Millisecond
)

// Options connect a Recorder to the rest of the daemon.
type Options struct {
	Files *host.Files
	Asker ask.Asker
	// View returns the node as it was last judged.
	View func() audit.View
	// Changes yields the changes to the node so far, oldest first.
	Changes func() iter.Seq[report.Change]
	// Publish takes each record. It may be called from several goroutines.
	Publish func(report.Kill)
}

// Recorder makes the records. Its methods are safe for concurrent use, but ReadEvictions and Count are each for one goroutine.
type Recorder struct {
	Options
	queue  chan strike
	lost   atomic.Int64
	growth growth

	departures departures
	evictions  evictionLog
	// countedUntil is when a counter last rose, of those that Count has seen.
	countedUntil time.Time
}

type strike struct {
	bpf.Event
	at time.Time
}

// New returns a Recorder. The caller runs Run.
func New(options Options) *Recorder {
	return &Recorder{Options: options, queue: make(chan strike, queueLength), evictions: evictionLog{readUntil: time.Now()}}
}

// Add takes an OOMVictim or a KillSignal. It never waits.
func (r *Recorder) Add(event bpf.Event) {
	select {
	case r.queue <- strike{event, time.Now()}:
	default:
		r.lost.Add(1)
	}
}

// NoteUnused takes the memory and swap that the machine has left, so that a later record can say who grew.
func (r *Recorder) NoteUnused(bytes uint64) {
	if view := r.View(); view.Hierarchy != nil {
		r.growth.note(r.input(view), bytes)
	}
}

// NoteGone takes pods that have just left the node, so that a later record of their eviction can give their cgroup.
func (r *Recorder) NoteGone(pods []*node.Pod) { r.departures.add(pods, time.Now()) }

func (r *Recorder) input(view audit.View) usage.Input {
	return usage.Input{Files: r.Files, Asker: r.Asker, Node: view.Node, Hierarchy: view.Hierarchy}
}

// Run turns events into records until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	var unnamed []*record
	var retry <-chan time.Time
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-retry:
			retry = nil
		case s := <-r.queue:
			if made := r.describe(s); made != nil {
				unnamed = append(unnamed, made)
			}
		}
		unnamed = slices.DeleteFunc(unnamed, func(made *record) bool {
			isReady := made.takeNames(r.View()) || time.Since(made.Time) >= nameWait || ctx.Err() != nil
			if isReady {
				r.publish(made)
			}
			return isReady
		})
		if len(unnamed) > 0 && retry == nil {
			retry = time.After(nameRetry)
		}
	}
}
