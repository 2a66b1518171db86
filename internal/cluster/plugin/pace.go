package plugin

import (
	"cmp"
	"sync"
	"time"
)

const (
	// slots is how many nodes are asked at once, not counting slow ones.
	slots = 64
	// A node is slow once it has taken slowFactor times as long as the recent
	// answers. If no answers come, it is slow after maxSlotTime.
	slowFactor  = 3
	maxSlotTime = 4 * time.Second
	// recentAnswers is roughly how many answers make up the usual time.
	recentAnswers = 8
)

// pacer limits the load on the API server. A slow node gives its slot to the next
// and is still waited for, so hung nodes time out side by side and hold up no others.
//
// Nodes are judged slow when another answers. A short, fixed time would not do:
// on a busy API server all would exceed it, and the further requests would make them all time out.
type pacer struct {
	taken chan struct{}

	mu      sync.Mutex
	holders map[*turn]bool
	// usual is a moving average of how long an answer takes.
	usual time.Duration
}

// turn is one node's use of a slot.
type turn struct {
	start time.Time
	timer *time.Timer
}

func newPacer() *pacer {
	return &pacer{taken: make(chan struct{}, slots), holders: map[*turn]bool{}}
}

// begin waits for a slot.
func (p *pacer) begin() *turn {
	p.taken <- struct{}{}
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &turn{start: time.Now()}
	t.timer = time.AfterFunc(maxSlotTime, func() { p.giveUp(t) })
	p.holders[t] = true
	return t
}

// answered ends a turn, and frees the slots of the nodes that are slow beside it.
func (p *pacer) answered(t *turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free(t)
	took := time.Since(t.start)
	p.usual = cmp.Or(p.usual, took)
	p.usual += (took - p.usual) / recentAnswers
	for other := range p.holders {
		if time.Since(other.start) > slowFactor*p.usual {
			p.free(other)
		}
	}
}

// giveUp frees the slot of a node that has not answered.
func (p *pacer) giveUp(t *turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free(t)
}

func (p *pacer) free(t *turn) {
	if p.holders[t] {
		delete(p.holders, t)
		t.timer.Stop()
		<-p.taken
	}
}
