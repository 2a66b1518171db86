package daemon

import (
	"sync"
	"time"
)

// signal wakes one goroutine. Raising it again before that has woken adds nothing.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// delayed returns a function that has act called after a delay. Calls that come
// meanwhile are served by that same act.
func delayed(delay time.Duration, act func()) func() {
	var mu sync.Mutex
	pending := false
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if pending {
			return
		}
		pending = true
		time.AfterFunc(delay, func() {
			mu.Lock()
			pending = false
			mu.Unlock()
			act()
		})
	}
}
