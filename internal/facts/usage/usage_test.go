package usage_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/facts/programs"
	"github.com/cgdoctor/cgdoctor/internal/facts/usage"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// subject is a node with one pod.
type subject struct {
	*usage.EnforcementReader
	input usage.Input
	*facts.Scanner
	answers *ask.Answers
	pod     *node.Pod
	root    string
}

func load(t *testing.T, amendment string) subject {
	root := testnode.Named(t, "../bases/stock", amendment).Root(t)
	files, err := host.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	asker := &ask.Recording{Answers: ask.Answers{Live: true, Runtimes: map[string]ask.Reply[node.RuntimeAnswer]{"containerd": {}}}}
	c := facts.New(files)
	c.Load(facts.ReadConfiguration(t.Context(), files, asker, programs.Options{KubeletVersion: node.Version{Major: 1, Minor: 30}}))
	return subject{&usage.EnforcementReader{}, usage.Input{Files: files, Asker: asker, Node: c.Node(), Hierarchy: c.Hierarchy()}, c, &asker.Answers, c.Node().Tree.Pods[0], root}
}

func (s subject) write(t *testing.T, cgroup, file, content string) {
	if err := os.WriteFile(s.root+"/sys/fs/cgroup"+cgroup+"/"+file, []byte(content+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (s subject) read(t *testing.T) node.Enforcement {
	return s.Read(t.Context(), s.input)
}

func TestAKillIsFoundInEachCgroupMode(t *testing.T) {
	s := load(t, "pod shop/web memory-limit=64Mi")
	s.write(t, s.pod.Cgroup, "memory.events", "oom 1\noom_kill 2")
	if hits := new(usage.HitReader).Read(s.input).All; len(hits) != 1 || hits[0].Times != 2 || hits[0].Pod != s.pod {
		t.Errorf("on v2: got %+v", hits)
	}

	s = load(t, "host cgroup=v1\npod shop/web memory-limit=64Mi")
	s.write(t, "/memory"+s.pod.Containers[1].Cgroup, "memory.oom_control", "under_oom 0\noom_kill 3")
	s.write(t, "/memory"+s.pod.Containers[1].Cgroup, "memory.failcnt", "70")
	if hits := new(usage.HitReader).Read(s.input).All; len(hits) != 1 || hits[0].Times != 3 || !hits[0].Limit.Is(64<<20) {
		t.Errorf("on v1: got %+v", hits)
	}
}

func TestLimitsAgainstTheRuntimes(t *testing.T) {
	limits := func(mebibytes, milliCPU uint64) node.Resources {
		return node.Resources{Memory: node.Measured(mebibytes << 20), MilliCPU: node.Measured(milliCPU)}
	}
	const static = "\n-- /var/lib/kubelet/config.yaml append --\ncpuManagerPolicy: static\nkubeReserved: {cpu: 500m}\n"
	for name, test := range map[string]struct {
		pod, quota string
		asked      node.Resources
		loose      int
	}{
		"as asked":           {"memory-limit=64Mi", "50000", limits(64, 500), 0},
		"rounded by systemd": {"memory-limit=64Mi", "13000", limits(64, 125), 0},
		"memory raised":      {"memory-limit=96Mi", "50000", limits(64, 500), 1},
		"quota removed":      {"memory-limit=64Mi qos=guaranteed", "max", limits(64, 1000), 1},
		"on CPUs of its own": {"memory-limit=64Mi qos=guaranteed" + static, "max", limits(64, 1000), 0},
		"kept by crun":       {"memory-limit=64Mi crun", "50000", limits(64, 500), 0},
	} {
		s := load(t, "pod shop/web "+test.pod)
		app := s.pod.Containers[1]
		s.write(t, app.Cgroup, "cpu.max", test.quota+" 100000")
		s.answers.Resources = map[string]node.Resources{app.ID: test.asked}
		if got := s.read(t); len(got.Loose) != test.loose || len(got.Gaps) > 0 {
			t.Errorf("%s: got %+v", name, got)
		}
		// A resize changes both, and what was asked before no longer counts.
		s.write(t, app.Cgroup, "memory.max", "536870912")
		s.answers.Resources[app.ID] = limits(512, node.NoLimit)
		if got := s.read(t); len(got.Loose) > 0 {
			t.Errorf("%s, once resized: got %+v", name, got)
		}
	}
}

func TestARuntimeIsAskedUntilItAnswers(t *testing.T) {
	s := load(t, "pod shop/web memory-limit=96Mi")
	runtime := &picky{Recording: &ask.Recording{}, err: errors.New("it answers every call with an error")}
	s.input.Asker = runtime
	s.Repeats = true
	for range 3 {
		if got := s.read(t); len(got.Gaps) != 1 {
			t.Errorf("while it starts: got %+v, want a gap", got)
		}
	}
	runtime.err = nil
	runtime.Answers.Resources = map[string]node.Resources{s.pod.Containers[1].ID: {Memory: node.Measured(64 << 20)}}
	if got := s.read(t); len(got.Loose) != 1 || len(got.Gaps) > 0 {
		t.Errorf("once it answers: got %+v", got)
	}
}

func TestARuntimeThatTellsNothingIsAskedOnce(t *testing.T) {
	s := load(t, "pod shop/web")
	runtime := &picky{Recording: &ask.Recording{}}
	s.input.Asker = runtime
	s.Repeats = true
	for range 3 {
		s.read(t)
	}
	if runtime.calls != 1 {
		t.Errorf("it was asked %d times", runtime.calls)
	}
}

// picky answers only about the containers that it is asked about, as a runtime does.
type picky struct {
	*ask.Recording
	calls int
	err   error
}

func (p *picky) Resources(_ context.Context, _ string, ids []string) (map[string]node.Resources, error) {
	p.calls++
	if resources, isKnown := p.Answers.Resources[ids[0]]; isKnown {
		return map[string]node.Resources{ids[0]: resources}, nil
	}
	return nil, p.err
}

func TestALimitPutBackAfterAResizeDown(t *testing.T) {
	for _, first := range []uint64{256 << 20, node.NoLimit} {
		s := load(t, "pod shop/web memory-limit=256Mi")
		app, runtime := s.pod.Containers[1], &picky{Recording: &ask.Recording{}}
		s.input.Asker = runtime
		s.Repeats = true
		s.write(t, app.Cgroup, "cpu.max", "max 100000")
		for _, step := range []struct {
			asked, enforced uint64
			loose, calls    int
		}{{first, first, 0, 1}, {first, first, 0, 1}, {128 << 20, 128 << 20, 0, 2}, {128 << 20, first, 1, 4}} {
			runtime.Answers.Resources = map[string]node.Resources{app.ID: {Memory: node.Measured(step.asked)}}
			s.write(t, app.Cgroup, "memory.max", strconv.FormatUint(step.enforced, 10))
			if got := s.read(t); len(got.Loose) != step.loose || runtime.calls != step.calls {
				t.Errorf("%+v: got %+v after %d calls", step, got, runtime.calls)
			}
		}
	}
}

func TestTheRuntimeLagsBehindAResizeUp(t *testing.T) {
	const first, resized = 128 << 20, 256 << 20
	for _, test := range []struct {
		name, memory, cpu string
		wantLoose         bool
	}{
		{"as granted", "268435456", "12800 100000", false},
		{"not resized yet", "134217728", "6400 100000", false},
		{"more memory than granted", "536870912", "12800 100000", true},
		{"more CPU than granted", "268435456", "50000 100000", true},
	} {
		s := load(t, "pod shop/web memory-limit=256Mi")
		entries := fmt.Sprintf(`{"entries": {%q: {"ContainerResources": {"app": {"limits": {"memory": "256Mi", "cpu": "128m"}}}}}}`, s.pod.UID)
		checkpoint := fmt.Appendf(nil, `{"data": %q}`, entries)
		s.input.Files = s.input.Files.WithOverlay(map[string][]byte{"/var/lib/kubelet/allocated_pods_state": checkpoint})
		app := s.pod.Containers[1]
		s.answers.Resources = map[string]node.Resources{app.ID: {Memory: node.Measured(first), MilliCPU: node.Measured(64)}}
		s.write(t, app.Cgroup, "memory.max", test.memory)
		s.write(t, app.Cgroup, "cpu.max", test.cpu)
		loose := s.read(t).Loose
		if (len(loose) == 1) != test.wantLoose {
			t.Errorf("%s: got %+v", test.name, loose)
		} else if test.wantLoose && loose[0].Asked.Resources != (node.Resources{Memory: node.Measured(resized), MilliCPU: node.Measured(128)}) {
			t.Errorf("%s: it is held against %+v", test.name, loose[0].Asked)
		}
	}
}
