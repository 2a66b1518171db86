package host

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ErrTimeout is not Missing: nothing is known of the file.
var ErrTimeout = errors.New("its file system does not answer")

const (
	// defaultTimeout lets a command answer within five seconds.
	defaultTimeout = 2 * time.Second
	// siblingDivisor shortens the wait beside a stuck path, which is likely on the same mount.
	siblingDivisor = 8
	// timeoutSteps count a timeout down, so that a pause of this whole process uses up only one.
	timeoutSteps = 4
)

// WithTimeout returns a view that waits this long for each call to a file system.
func (f *Files) WithTimeout(timeout time.Duration) *Files {
	bounded, ok := f.store.(timed)
	if !ok {
		bounded = timed{store: f.store, stuck: &stuckPaths{calls: map[string]int{}}}
	}
	bounded.timeout = timeout
	view := *f
	view.store = bounded
	return &view
}

// timed gives up on a store that hangs, as a dead network mount does. A system
// call cannot be cancelled, so each runs on a goroutine that can be left behind.
type timed struct {
	store   store
	timeout time.Duration
	stuck   *stuckPaths
}

func (t timed) readlink(name string) (string, error) {
	return await(t, name, func() (string, error) { return t.store.readlink(name) })
}

func (t timed) stat(name string) (fs.FileInfo, error) {
	return await(t, name, func() (fs.FileInfo, error) { return t.store.stat(name) })
}

func (t timed) read(name string, limit int64) ([]byte, error) {
	return await(t, name, func() ([]byte, error) { return t.store.read(name, limit) })
}

func (t timed) list(name string) ([]fs.DirEntry, error) {
	return await(t, name, func() ([]fs.DirEntry, error) { return t.store.list(name) })
}

func (t timed) changed(name string, moved bool) (time.Time, error) {
	return await(t, name, func() (time.Time, error) { return t.store.changed(name, moved) })
}

func await[T any](t timed, name string, call func() (T, error)) (T, error) {
	_, inContainer := cutProcessRoot(name)
	if inContainer == "" && madeByKernel(name+"/") {
		return call()
	}
	var nothing T
	timeout := t.timeout
	switch below, beside := t.stuck.near(name); {
	case below:
		return nothing, ErrTimeout // or each try would leave another thread behind
	case beside:
		timeout /= siblingDivisor
	}

	var value T
	var err error
	if !t.wait(timeout, func() string { return name }, func() { value, err = call() }) {
		return nothing, ErrTimeout
	}
	return value, err
}

// followLinks runs a series of readlinks on one goroutine, which costs more to
// start than any of them. It reports false if each needs a wait of its own.
func (t timed) followLinks(name string, series func(readlink)) bool {
	if madeByKernel(name+"/") || t.stuck.any() {
		return false
	}
	var current atomic.Pointer[string]
	var givenUp atomic.Bool
	current.Store(&name)
	defer givenUp.Store(true)
	return t.wait(t.timeout, func() string { return *current.Load() }, func() {
		series(func(link string) (string, error) {
			if current.Store(&link); givenUp.Load() {
				return "", ErrTimeout
			}
			return t.store.readlink(link)
		})
	})
}

// wait reports whether work ended. It gives up once that has been at one path for the timeout, give or take a step.
func (t timed) wait(timeout time.Duration, at func() string, work func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	var last string
	for left := timeoutSteps; left > 0; left-- {
		select {
		case <-done:
			return true
		case <-time.After(timeout / timeoutSteps):
		}
		now := at()
		if now != last && last != "" { // the first look has nothing to compare with
			left = timeoutSteps + 1
		}
		last = now
	}
	t.stuck.holdUntil(done, last)
	return false
}

// stuckPaths counts the calls that were given up and have not returned.
type stuckPaths struct {
	mu    sync.Mutex
	calls map[string]int
}

func (s *stuckPaths) any() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls) > 0
}

// near reports whether name is at or below a stuck path, or else in the folder of one.
func (s *stuckPaths) near(name string) (below, beside bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for stuck := range s.calls {
		if strings.HasPrefix(name+"/", stuck+"/") {
			return true, false
		}
		beside = beside || path.Dir(stuck) == path.Dir(name)
	}
	return false, beside
}

func (s *stuckPaths) holdUntil(done <-chan struct{}, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[name]++
	go func() {
		<-done
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.calls[name]--; s.calls[name] == 0 {
			delete(s.calls, name)
		}
	}()
}
