package collector

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
	"github.com/cgdoctor/cgdoctor/internal/source/watch"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// simulated is a Watcher on a test node, whose clock and events are the test's.
type simulated struct {
	*testing.T
	*Watcher
	root   string
	kernel *fakeKernel

	mu       sync.Mutex
	watchers []func(name string)
}

type fakeWatcher struct{}

func (fakeWatcher) Set(map[string]host.Access) (bool, error) { return false, nil }
func (fakeWatcher) Remounted() []string                      { return nil }
func (fakeWatcher) Close() error                             { return nil }

// simulate runs a test on the stock node with some amendments. Unless options say otherwise, polling is off.
func simulate(t *testing.T, amendments string, options WatchOptions, test func(*simulated)) {
	simulateWithout(t, "", amendments, options, test)
}

// simulateWithout is simulate on a kernel that refuses one sensor.
func simulateWithout(t *testing.T, refused bpf.Sensor, amendments string, options WatchOptions, test func(*simulated)) {
	t.Parallel()
	n := testnode.Named(t, "../bases/stock", amendments)
	root := n.Root(t)
	synctest.Test(t, func(t *testing.T) {
		s := &simulated{T: t, root: root, kernel: newFakeKernel()}
		s.kernel.lacks = refused
		options.Options = Options{Root: root, KubeletVersion: n.KubeletVersion, RuntimeVersion: n.RuntimeVersion}
		options.PollInterval = cmp.Or(options.PollInterval, NoPolling)
		options.attach = s.kernel.attach
		options.startWatcher = func(_ *host.Files, changed func(string)) (watch.Watcher, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.watchers = append(s.watchers, changed)
			return fakeWatcher{}, nil
		}
		var err error
		if s.Watcher, err = Watch(t.Context(), options); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = s.Close() }()
		s.pass(2 * time.Second)
		test(s)
	})
}

// pass lets time go by, and the daemon do all that is due in it.
func (s *simulated) pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (s *simulated) read(name string) string {
	content, err := os.ReadFile(s.root + name)
	if err != nil {
		s.Fatal(err)
	}
	return string(content)
}

// write changes a file with no event.
func (s *simulated) write(name, content string) {
	if err := hosttest.Write(s.root, name, content); err != nil {
		s.Fatal(err)
	}
}

// edit changes a file, with the events of the sensor and of inotify.
func (s *simulated) edit(name, content string) {
	s.write(name, content)
	s.send(bpf.Event{Kind: bpf.FileWrite, Path: name, Actor: inUnit("editor")})
	s.mu.Lock()
	changed := s.watchers[0] // the configuration's is started first
	s.mu.Unlock()
	changed(name)
}

func (s *simulated) send(event bpf.Event) {
	s.kernel.events <- event
	synctest.Wait()
}

func (s *simulated) removeCgroup(cgroup string) {
	if err := os.RemoveAll(s.root + "/sys/fs/cgroup" + cgroup); err != nil {
		s.Fatal(err)
	}
	s.send(bpf.Event{Kind: bpf.Rmdir, Cgroup: cgroup})
}

func (s *simulated) pod(name string) *node.Pod {
	pods := s.loop.view().Node.Tree.Pods
	return pods[slices.IndexFunc(pods, func(pod *node.Pod) bool { return pod.Name == name })]
}

// expectActive checks the subjects of one kind of finding.
func (s *simulated) expectActive(when string, id report.FindingID, subjects ...string) {
	s.Helper()
	var got []string
	for _, f := range s.Report().Findings {
		if f.ID == id {
			got = append(got, f.Subject)
		}
	}
	if !slices.Equal(got, subjects) {
		s.Errorf("%s: %s is active for %q, want %q; unknown: %+v", when, id, got, subjects, s.Report().Unknown)
	}
}

// expectEvents checks the states that one kind of finding has gone through.
func (s *simulated) expectEvents(id report.FindingID, want string) {
	s.Helper()
	var got []string
	for event := range s.Events() {
		if event.Finding.ID == id {
			got = append(got, fmt.Sprint(event.State, " by ", event.Trigger))
		}
	}
	if strings.Join(got, ", ") != want {
		s.Errorf("%s was %q, want %q", id, got, want)
	}
}

func TestEachPollScansThePodsOnce(t *testing.T) {
	simulate(t, "pod shop/web", WatchOptions{PollInterval: 10 * time.Second}, func(s *simulated) {
		scans := 0
		s.loop.do(s.Context(), func() {
			s.loop.scanner.OnScan = func() {
				scans++
				s.loop.onScan()
			}
		})
		s.pass(30 * time.Second)
		if scans != 3 {
			s.Errorf("three polls scanned the pods %d times", scans)
		}
	})
}
