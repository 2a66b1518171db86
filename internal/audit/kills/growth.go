package kills

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/facts/usage"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

const (
	// maxSamples and keptFor bound the record, whatever the node does.
	maxSamples = 24
	keptFor    = time.Hour
	// A new sample is due when the machine's unused memory has moved by this part of the whole.
	movedShare = 100
	// A rise counts from this part of the memory that ran out.
	riseShare = 20
	// peakWindow is how long before a kill the peak may lie.
	peakWindow = 90 * time.Second
	bars       = 8
)

// growth is a short record of each pod's and service's memory. It takes a sample only when
// the machine's own figure has moved, so a quiet node costs nothing. It is safe for concurrent use.
type growth struct {
	mu      sync.Mutex
	samples []span
	unused  uint64
	groups  map[string]*series // by cgroup
}

// span is the time for which one sample held.
type span struct{ from, until time.Time }

type series struct {
	subject string
	// kibibytes has a value for each sample, which is 0 where the group did not exist.
	kibibytes []uint32
	kind      string
}

// note takes the machine's unused memory, and samples every group if that has moved.
func (g *growth) note(in usage.Input, unused uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	moved := max(node.Less(unused, g.unused), node.Less(g.unused, unused))
	if len(g.samples) > 0 && moved < in.Node.Usage.Memory.Total/movedShare {
		g.samples[len(g.samples)-1].until = time.Now()
		return
	}
	g.unused = unused
	g.add(in)
}

// sampleNow serves a kill. The kills of one storm share a sample.
func (g *growth) sampleNow(in usage.Input) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.samples) == 0 || time.Since(g.samples[len(g.samples)-1].from) >= time.Second {
		g.add(in)
		g.unused = 0 // the kill is about to free memory
	}
}

// add is called with mu held.
func (g *growth) add(in usage.Input) {
	if g.groups == nil {
		g.groups = map[string]*series{}
	}
	now := time.Now()
	g.samples = append(g.samples, span{now, now})
	for _, s := range g.groups {
		s.kibibytes = append(s.kibibytes, 0)
	}
	reader := counters.NewReader(in.Files, in.Hierarchy)
	for _, holder := range usage.MemoryHolders(in) {
		held := holder.Unreclaimable()
		if in.Node.System.Swap.On() {
			swap, _ := reader.Read(holder.Cgroup, counters.Swap) // it then counts as none
			held += swap.Or(0)
		}
		if g.groups[holder.Cgroup] == nil {
			g.groups[holder.Cgroup] = &series{kibibytes: make([]uint32, len(g.samples))}
		}
		s := g.groups[holder.Cgroup]
		s.subject = holder.Subject
		s.kibibytes[len(g.samples)-1] = kibibytes(held)
		if kibibytes(held) >= slices.Max(s.kibibytes)/2 { // the little that is left after a kill says nothing of the peak
			s.kind = largestKind(holder.Parts())
		}
	}
	g.thin(now)
}

// raise makes up for a victim whose memory was freed before the newest sample could read it.
func (g *growth) raise(cgroup, subject string, parts report.MemoryParts) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.groups[cgroup] == nil {
		g.groups[cgroup] = &series{subject: subject, kibibytes: make([]uint32, len(g.samples))}
	}
	s := g.groups[cgroup]
	newest := len(g.samples) - 1
	if held := kibibytes(parts.AnonymousBytes + parts.TmpfsBytes + parts.KernelBytes); held > s.kibibytes[newest] {
		s.kibibytes[newest] = held
		s.kind = largestKind(parts)
	}
}

func kibibytes(bytes uint64) uint32 { return uint32(min(bytes>>10, 1<<32-1)) }

func largestKind(parts report.MemoryParts) string {
	switch max(parts.AnonymousBytes, parts.TmpfsBytes, parts.KernelBytes) {
	case parts.AnonymousBytes:
		return "anonymous memory"
	case parts.TmpfsBytes:
		return "tmpfs"
	}
	return "kernel memory"
}

// thin drops the samples that are too old, then those that lie closest to their neighbours, and the groups that have gone.
func (g *growth) thin(now time.Time) {
	for now.Sub(g.samples[0].until) > keptFor {
		g.drop(0)
	}
	if len(g.samples) > maxSamples {
		gap := func(i int) time.Duration { return g.samples[i+1].from.Sub(g.samples[i-1].until) }
		closest := 1
		for i := 2; i < len(g.samples)-3; i++ { // the newest few hold the peak
			if gap(i) < gap(closest) {
				closest = i
			}
		}
		g.drop(closest)
	}
	first := g.firstSince(now.Add(-peakWindow))
	maps.DeleteFunc(g.groups, func(_ string, s *series) bool { return slices.Max(s.kibibytes[first:]) == 0 })
}

func (g *growth) drop(index int) {
	g.samples = slices.Delete(g.samples, index, index+1)
	for _, s := range g.groups {
		s.kibibytes = slices.Delete(s.kibibytes, index, index+1)
	}
}

// firstSince returns the first sample that still held at a time, or else the newest.
func (g *growth) firstSince(since time.Time) int {
	if i := slices.IndexFunc(g.samples, func(s span) bool { return !s.until.Before(since) }); i >= 0 {
		return i
	}
	return len(g.samples) - 1
}

// most returns the group below a cgroup that rose most before a time, or nil if none rose by much of a capacity.
func (g *growth) most(below string, capacity uint64, at time.Time) *report.Growth {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.samples) < 2 {
		return nil
	}
	first := g.firstSince(at.Add(-peakWindow))
	var best *series
	var bestLow, bestPeak int
	bestRise := kibibytes(capacity / riseShare)
	for _, cgroup := range slices.Sorted(maps.Keys(g.groups)) {
		s := g.groups[cgroup]
		low, peak := s.rise(first)
		rise := s.kibibytes[peak] - s.kibibytes[low]
		if rise > bestRise && node.IsWithin(cgroup, below) {
			best = s
			bestLow = low
			bestPeak = peak
			bestRise = rise
		}
	}
	if best == nil {
		return nil
	}
	return g.describe(best, bestLow, bestPeak)
}

// rise returns the highest sample from first on, and the last one before it that is about as low as any.
func (s *series) rise(first int) (low, peak int) {
	peak = first + slices.Index(s.kibibytes[first:], slices.Max(s.kibibytes[first:]))
	lowest := slices.Min(s.kibibytes[:peak+1])
	noise := (s.kibibytes[peak] - lowest) / 20
	for i, value := range s.kibibytes[:peak+1] {
		if value <= lowest+noise {
			low = i
		}
	}
	return low, peak
}

func (g *growth) describe(s *series, low, peak int) *report.Growth {
	began := g.samples[low].until
	length := g.samples[peak].from.Sub(began)
	described := &report.Growth{Subject: s.subject, Seconds: max(1, int(length.Seconds())), Kind: s.kind}
	count := min(bars, peak-low+1)
	for bar := range count {
		at := began.Add(length * time.Duration(bar) / time.Duration(count-1))
		sample := low
		for sample < peak && !g.samples[sample+1].from.After(at) {
			sample++
		}
		described.Bytes = append(described.Bytes, uint64(s.kibibytes[sample])<<10)
	}
	return described
}
