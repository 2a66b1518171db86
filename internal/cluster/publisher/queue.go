package publisher

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// eventLifetime is how long the API server keeps an Event by default. An
	// older one is not sent, or each restart would bring expired Events back.
	eventLifetime = time.Hour
	// maxSeries bounds the queue's memory.
	maxSeries = 500
	// minRepeatInterval is the time between two writes of one Event. Repeats meanwhile raise its count.
	minRepeatInterval = time.Minute
)

// series is the notices of one topic, which make up one Event.
type series struct {
	// notice is the latest.
	notice
	first time.Time
	count int32
	// sentCount is the count that the API server has, and triedAt the time of the last attempt to write it.
	sentCount int32
	triedAt   time.Time
}

// queue holds the Events that are to be written, and those that may yet repeat.
// Namespaces share its room and its turns equally, and the node counts as one
// more. So one tenant's storm cannot hide another's Events. It is safe for concurrent use.
type queue struct {
	// added wakes the sender.
	added chan struct{}

	mu     sync.Mutex
	series map[topic]*series
	// lastTurn is when each namespace last had an Event written.
	lastTurn map[string]time.Time
	dropped  int
}

func newQueue() *queue {
	return &queue{added: make(chan struct{}, 1), series: map[topic]*series{}, lastTurn: map[string]time.Time{}}
}

func (q *queue) add(notices ...notice) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, n := range notices {
		s := q.series[n.topic]
		if s == nil || s.isExpired(n.time) {
			s = &series{notice: n, first: n.time}
			q.series[n.topic] = s
		}
		s.count++
		if n.time.After(s.time) {
			s.notice = n
		}
		if len(q.series) > maxSeries {
			q.makeRoom(time.Now())
		}
		signal(q.added)
	}
}

func (s *series) isExpired(now time.Time) bool { return now.Sub(s.time) >= eventLifetime }

func (s *series) isWaiting(now time.Time) bool { return s.count > s.sentCount && !s.isExpired(now) }

// makeRoom removes a series that has expired, or else the oldest of the fullest namespace.
func (q *queue) makeRoom(now time.Time) {
	sizes := map[string]int{}
	for key := range q.series {
		sizes[key.pod.namespace]++
	}
	urgeToDrop := func(s *series) int {
		if s.isExpired(now) {
			return len(q.series) + 1
		}
		return sizes[s.pod.namespace]
	}
	victim := slices.MaxFunc(slices.Collect(maps.Values(q.series)), func(a, b *series) int {
		return cmp.Or(urgeToDrop(a)-urgeToDrop(b), b.time.Compare(a.time))
	})
	if victim.isWaiting(now) {
		q.dropped++
	}
	delete(q.series, victim.topic)
	if sizes[victim.pod.namespace] == 1 {
		delete(q.lastTurn, victim.pod.namespace)
	}
}

// next returns a copy of the series to write now: the oldest of the namespace
// that has waited longest for a turn. It reports false if none is due.
func (q *queue) next(now time.Time) (series, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var due []*series
	for _, s := range q.series {
		if s.isWaiting(now) && now.Sub(s.triedAt) >= minRepeatInterval {
			due = append(due, s)
		}
	}
	if len(due) == 0 {
		return series{}, false
	}
	chosen := slices.MinFunc(due, func(a, b *series) int {
		return cmp.Or(q.lastTurn[a.pod.namespace].Compare(q.lastTurn[b.pod.namespace]), a.first.Compare(b.first))
	})
	chosen.triedAt = now
	q.lastTurn[chosen.pod.namespace] = now
	return *chosen, true
}

// done records that a series from next needs no further attempt.
func (q *queue) done(sent series) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if s := q.series[sent.topic]; s != nil && s.first.Equal(sent.first) {
		s.sentCount = sent.count
	}
}

// takeDropped returns how many Events were dropped unsent since the last call.
func (q *queue) takeDropped() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	dropped := q.dropped
	q.dropped = 0
	return dropped
}
