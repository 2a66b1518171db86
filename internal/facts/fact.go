package facts

import (
	"context"
	"reflect"
	"time"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/facts/usage"
	"github.com/cgdoctor/cgdoctor/internal/facts/workloads"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Event is something that makes facts out of date.
type Event int

// The events.
const (
	// Polled begins each poll, and Scanned follows each reading of all the pods.
	Polled Event = iota
	Scanned
	// Configured follows a new reading of the configuration, other than a poll's.
	Configured
	MountsChanged
	UnitsChanged
	// SwapChanged comes from /proc/swaps. SwapChangedFirst does too, while a sensor is about to name the caller.
	SwapChanged
	SwapChangedFirst
	// PagesSwapped comes from the kernel's event, and SwapPolled in its place.
	PagesSwapped
	SwapPolled
	LimitWritten
	LimitHit
	FreezerWritten
	// These are the usage.Signs.
	MemoryLow
	PidsLow
	MemoryWaits
	CPUWaits
)

// Input is the node to read, with what is known of it so far.
type Input = usage.Input

// Update puts what a reader has read into a Scanner. It reports false if that is the same as before.
type Update func(*Scanner) (hasChanged bool)

// Reader reads one fact. It may remember its earlier readings, and is for one goroutine.
type Reader func(context.Context, Input) Update

// Dater returns when a counter was last seen to rise. It is nil for a single look at a node.
type Dater func(node.Counter) time.Time

// Fact is one part of a node that is read by itself. The configuration and the pods, on
// which the others build, have readers of their own: package reload and pods.Tracker.
type Fact struct {
	// Name completes "reading ...".
	Name string
	// OutdatedBy has each event that calls for a new reading, with how long to wait for the rest of its burst.
	OutdatedBy map[Event]time.Duration
	// Pause is the least time between two readings.
	Pause time.Duration
	// ReadTwice repeats a reading that a kernel's event asked for, after the Pause. Its sensor drops events that follow closely.
	ReadTwice bool
	// WhileActive are findings that no event ends. The fact is read regularly while one of them is active.
	WhileActive []report.FindingID
	// Pending, if set, reports whether a finding may follow with no further event. The fact is then read regularly too.
	Pending func(*node.Usage) bool
	// NewReader's reader runs apart from the daemon's loop, and may wait. Its Update runs on the loop, and may not.
	NewReader func(Dater) Reader
}

// BuildsOnPods reports whether the fact is read after the pods are.
func (f Fact) BuildsOnPods() bool {
	_, isOutdated := f.OutdatedBy[Scanned]
	return isOutdated
}

const (
	// podBurst gathers the mounts and units that one pod sets off.
	podBurst = time.Second
	// everyPodPause spaces the readings that look at every pod.
	everyPodPause = time.Second
)

// All are the facts.
var All = []Fact{
	{
		Name:       "the mounts and controllers",
		OutdatedBy: map[Event]time.Duration{Polled: 0, Configured: 0, MountsChanged: podBurst},
		NewReader: stateless(func(_ context.Context, in Input) Update {
			system, mounts, err := kernel.Read(in.Files)
			return func(c *Scanner) bool {
				c.parts.System = system
				c.parts.hierarchyErr = err
				if !haveSameMounts(c.mounts, mounts) {
					c.mounts = mounts
				}
				return readSwap(c)
			}
		}),
	},
	{
		Name:       "the swap",
		OutdatedBy: map[Event]time.Duration{SwapChanged: 0, SwapChangedFirst: 250 * time.Millisecond},
		// It is read on the loop, so that an older reading never follows a swapon's event.
		NewReader: stateless(func(context.Context, Input) Update { return readSwap }),
	},
	{
		Name:       "systemd's units",
		OutdatedBy: map[Event]time.Duration{UnitsChanged: podBurst},
		NewReader: stateless(func(ctx context.Context, in Input) Update {
			units, err := in.Asker.ActiveUnits(ctx)
			return func(c *Scanner) bool {
				if err != nil { // the last list is the best there is
					return false
				}
				c.parts.Config = new(*c.parts.Config)
				c.parts.Config.ActiveUnits = units
				return true
			}
		}),
	},
	{
		Name:       "the unused cgroups",
		OutdatedBy: map[Event]time.Duration{Scanned: 0},
		Pause:      everyPodPause,
		NewReader: func(Dater) Reader {
			return ofPods(func(p *Parts) *kernel.Leaks { return &p.Leaks }, func(_ context.Context, in Input) kernel.Leaks {
				return kernel.ReadLeaks(in.Files, in.Hierarchy, in.Node.System.Nested)
			})
		},
	},
	{
		Name:       "the pods' language runtimes",
		OutdatedBy: map[Event]time.Duration{Scanned: 0},
		Pause:      everyPodPause,
		NewReader: func(Dater) Reader {
			return ofPods(func(p *Parts) *node.Workloads { return &p.Workloads }, func(_ context.Context, in Input) node.Workloads {
				return workloads.Read(in.Files)
			})
		},
	},
	{
		Name:       "the pods' limits",
		OutdatedBy: map[Event]time.Duration{Scanned: 0, Configured: 0, LimitWritten: 0},
		Pause:      everyPodPause,
		NewReader: func(date Dater) Reader {
			reader := &usage.EnforcementReader{Repeats: date != nil}
			return ofPods(func(p *Parts) *node.Enforcement { return &p.Usage.Enforcement }, reader.Read)
		},
	},
	{
		Name:        "the counts of kills and refused forks",
		OutdatedBy:  map[Event]time.Duration{Scanned: 0, LimitHit: 0},
		Pause:       everyPodPause,
		ReadTwice:   true,
		WhileActive: []report.FindingID{report.LimitHit},
		NewReader: func(date Dater) Reader {
			reader := &usage.HitReader{Date: date}
			return ofPods(func(p *Parts) *node.LimitHits { return &p.Usage.Hits }, func(_ context.Context, in Input) node.LimitHits {
				return reader.Read(in)
			})
		},
	},
	{
		Name:        "the traffic to and from swap",
		OutdatedBy:  map[Event]time.Duration{Scanned: 0, SwapPolled: 0, PagesSwapped: 5 * time.Second},
		Pause:       everyPodPause,
		WhileActive: []report.FindingID{report.PodSwapping, report.DaemonSwapping, report.SwapThrashing},
		NewReader: func(Dater) Reader {
			var reader usage.PagingReader
			return ofPods(func(p *Parts) *node.Paging { return &p.Usage.Paging }, func(_ context.Context, in Input) node.Paging {
				return reader.Read(in)
			})
		},
	},
	{
		Name:       "the kernel's features and the pods' devices",
		OutdatedBy: map[Event]time.Duration{Scanned: 0, Configured: 0},
		Pause:      everyPodPause,
		NewReader: func(Dater) Reader {
			return ofPods(func(p *Parts) *node.Hazards { return &p.Usage.Hazards }, func(_ context.Context, in Input) node.Hazards {
				return usage.ReadHazards(in)
			})
		},
	},
	{
		Name:        "the node's memory",
		OutdatedBy:  map[Event]time.Duration{Scanned: 0, Configured: 0, LimitHit: 0, MemoryLow: 0},
		Pause:       everyPodPause,
		WhileActive: []report.FindingID{report.MemoryExhausted, report.EvictionPremature},
		NewReader: func(Dater) Reader {
			return ofPods(func(p *Parts) *node.MemoryBudget { return &p.Usage.Memory }, func(_ context.Context, in Input) node.MemoryBudget {
				return usage.ReadMemory(in)
			})
		},
	},
	{
		Name:        "the node's PIDs",
		OutdatedBy:  map[Event]time.Duration{Scanned: 0, LimitHit: 0, PidsLow: 0},
		Pause:       everyPodPause,
		WhileActive: []report.FindingID{report.PidsExhausted},
		NewReader: func(Dater) Reader {
			return ofPods(func(p *Parts) *node.PidsBudget { return &p.Usage.Pids }, func(_ context.Context, in Input) node.PidsBudget {
				return usage.ReadPids(in)
			})
		},
	},
	{
		Name:       "the stalls on memory",
		OutdatedBy: map[Event]time.Duration{Scanned: 0, MemoryWaits: 0},
		Pause:      everyPodPause,
		Pending:    func(u *node.Usage) bool { return len(u.Stalls.All) > 0 },
		NewReader: func(Dater) Reader {
			var reader usage.StallReader
			return ofPods(func(p *Parts) *node.Stalls { return &p.Usage.Stalls }, func(_ context.Context, in Input) node.Stalls {
				return reader.Read(in)
			})
		},
	},
	{
		Name:       "the pods' waits for a CPU",
		OutdatedBy: map[Event]time.Duration{Scanned: 0, CPUWaits: 0},
		Pause:      time.Minute, // its figures cover that long
		Pending:    func(u *node.Usage) bool { return len(u.Throttling.All) > 0 },
		NewReader: func(Dater) Reader {
			var reader usage.ThrottleReader
			return ofPods(func(p *Parts) *node.Throttling { return &p.Usage.Throttling }, func(_ context.Context, in Input) node.Throttling {
				return reader.Read(in)
			})
		},
	},
	{
		Name:       "the frozen containers",
		OutdatedBy: map[Event]time.Duration{Scanned: 0, FreezerWritten: 5 * time.Second},
		Pause:      everyPodPause,
		Pending:    func(u *node.Usage) bool { return len(u.Freezes.All) > 0 },
		NewReader: func(Dater) Reader {
			return ofPods(func(p *Parts) *node.Freezes { return &p.Usage.Freezes }, new(usage.FreezeReader).Read)
		},
	},
}

// haveSameMounts leaves aside through which view of the files each was read. A new hierarchy costs a scan of every pod.
func haveSameMounts(a, b *cgroupfs.Hierarchy) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Mode == b.Mode && reflect.DeepEqual(a.Main, b.Main) && reflect.DeepEqual(a.V1, b.V1)
}

func readSwap(c *Scanner) bool {
	c.ReadSwap()
	return true
}

func stateless(read Reader) func(Dater) Reader { return func(Dater) Reader { return read } }

// ofPods returns the reader of one field of Parts, which is empty on a node without a kubelet or a hierarchy.
func ofPods[T any](field func(*Parts) *T, read func(context.Context, Input) T) Reader {
	return func(ctx context.Context, in Input) Update {
		var value T
		if in.Hierarchy != nil && in.Node.Kubelet.Found {
			value = read(ctx, in)
		}
		return func(c *Scanner) bool {
			before := *field(&c.parts)
			*field(&c.parts) = value
			return !reflect.DeepEqual(before, value)
		}
	}
}
