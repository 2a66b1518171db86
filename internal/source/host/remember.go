package host

import (
	"io/fs"
	"slices"
	"sync"
	"time"
)

// maxRememberedBytes takes in unit files and most configs, and keeps a tree of large files from filling memory.
const maxRememberedBytes = 16 << 10

// Remembering returns a view that asks the disk once about each path, until
// forget is called. It is for one reading of a node, which goes through the same
// few folders thousands of times. The kernel's files are always read anew.
func (f *Files) Remembering() (view *Files, forget func()) {
	memory := &remembering{store: f.store, answers: map[question]answer{}}
	view = new(*f)
	view.store = memory
	return view, func() {
		memory.mu.Lock()
		defer memory.mu.Unlock()
		memory.answers = nil
	}
}

type remembering struct {
	store store

	mu      sync.Mutex
	answers map[question]answer // nil once forgotten
}

type question struct {
	name   string
	access Access
	limit  int64
}

type answer struct {
	value any
	err   error
}

func (r *remembering) readlink(name string) (string, error) {
	return recall(r, question{name: name, access: Linked}, r.store.readlink)
}

func (r *remembering) stat(name string) (fs.FileInfo, error) {
	return recall(r, question{name: name, access: Probed}, r.store.stat)
}

func (r *remembering) read(name string, limit int64) ([]byte, error) {
	content, err := recall(r, question{name, Read, limit}, func(name string) ([]byte, error) { return r.store.read(name, limit) })
	return slices.Clone(content), err
}

func (r *remembering) list(name string) ([]fs.DirEntry, error) {
	entries, err := recall(r, question{name: name, access: Listed}, r.store.list)
	return slices.Clone(entries), err
}

func (r *remembering) changed(name string, moved bool) (time.Time, error) {
	return r.store.changed(name, moved)
}

func recall[T any](r *remembering, q question, ask func(name string) (T, error)) (T, error) {
	if madeByKernel(q.name) {
		return ask(q.name)
	}
	r.mu.Lock()
	known, isKnown := r.answers[q]
	r.mu.Unlock()
	if isKnown {
		value, _ := known.value.(T) // a nil interface fails the assertion, and gives itself
		return value, known.err
	}
	value, err := ask(q.name)
	content, _ := any(value).([]byte)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers != nil && len(content) <= maxRememberedBytes {
		r.answers[q] = answer{value, err}
	}
	return value, err
}
