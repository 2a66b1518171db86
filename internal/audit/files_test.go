package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

const config = "/etc/k/config.yaml"

// bench drives a record by hand, so that each test says which contents it gets to see.
type bench struct {
	*testing.T
	record *Files
	files  *host.Files
	root   string
	// onFlush runs once, at the flush after the next read.
	onFlush func()
	flushes int
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, files: hosttest.Files(t, map[string]string{
		config: "maxPods: 1\n", "/etc/k/d/": "", "/etc/linked.yaml": "-> /data/now/a.yaml", "/data/now": "-> v1",
		"/data/v1/a.yaml": "maxPods: 1\n", "/data/v2/a.yaml": "maxPods: 2\n",
	})}
	b.root, _ = b.files.Locate("/")
	b.record = NewFiles(b.files, func(context.Context) {
		if b.flushes++; b.flushes == 2 && b.onFlush != nil {
			b.onFlush()
		}
	})
	b.settle()
	return b
}

// actor takes names such as "a1" and "a2", two processes of one unit.
func actor(name string) *report.Actor {
	return &report.Actor{PID: int(name[0])*256 + int(name[1]), Comm: name, Cgroup: name[:1]}
}

func (b *bench) write(who, name, content string) {
	b.must(hosttest.Write(b.root, name, content))
	b.record.Written(name, actor(who))
}

func (b *bench) remove(who string) {
	b.must(os.Remove(b.root + config))
	b.record.Written(config, actor(who))
}

func (b *bench) must(err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) see() {
	b.flushes = 0
	b.record.readRound(b.Context(), func(f *file) bool { return f.pending.any() })
	b.onFlush = nil
}

func (b *bench) settle() (lines []string) {
	traced, trace := b.files.Traced()
	names, _ := traced.Glob("/etc/k/d/*.yaml")
	for _, name := range append(names, config, "/etc/linked.yaml", "/etc/new/a.yaml") {
		_, _ = traced.ReadFile(name)
	}
	for _, change := range b.record.Settle(b.Context(), trace, time.Now().Add(time.Minute)) {
		line := fmt.Sprint(change.Action, " ", change.Settings)
		for _, actor := range change.Actors {
			line += " " + actor.Comm
		}
		lines = append(lines, strings.TrimSpace(line+" "+change.Folder))
	}
	return lines
}

func TestEachWriterGetsTheChangeThatItMade(t *testing.T) {
	for name, test := range map[string]struct {
		act  func(*bench)
		want []string
	}{
		"seen between": {
			func(b *bench) { b.write("a1", config, "maxPods: 2"); b.see(); b.write("b1", config, "maxPods: 3") },
			[]string{"written [maxPods: 1 -> 2] a1", "written [maxPods: 2 -> 3] b1"},
		},
		"not seen between": {
			func(b *bench) { b.write("a1", config, "maxPods: 2"); b.write("b1", config, "maxPods: 3") },
			[]string{"written [maxPods: 1 -> 3] a1 b1"},
		},
		"reported just after it was read": {
			func(b *bench) {
				b.must(hosttest.Write(b.root, config, "maxPods: 3"))
				b.record.Written(config, actor("a1"))
				b.onFlush = func() { b.record.Written(config, actor("b1")) }
				b.see()
			},
			[]string{"written [maxPods: 1 -> 3] a1 b1"},
		},
		"reported long after it was read": {
			func(b *bench) { b.write("a1", config, "maxPods: 3"); b.see(); b.record.Written(config, actor("b1")) },
			[]string{"written [maxPods: 1 -> 3] a1 b1"},
		},
		"never reported": {
			func(b *bench) {
				b.write("a1", config, "maxPods: 2")
				b.must(errors.Join(hosttest.Write(b.root, config, "maxPods: 3"), os.Chtimes(b.root+config, time.Time{}, time.Now())))
			},
			[]string{"written [maxPods: 1 -> 3]"},
		},
		"after a rewrite that changed nothing": {
			func(b *bench) {
				b.write("a1", config, "# a\nmaxPods:  1")
				b.see()
				b.write("b1", config, "maxPods: 2")
			},
			[]string{"written [maxPods: 1 -> 2] b1"},
		},
		"truncated first": {
			func(b *bench) { b.write("a1", config, ""); b.see(); b.write("a1", config, "maxPods: 2") },
			[]string{"written [maxPods: 1 -> 2] a1"},
		},
		"removed and made anew by one script": {
			func(b *bench) { b.remove("a1"); b.see(); b.write("a2", config, "maxPods: 1") }, nil,
		},
		"removed, and put back by another": {
			func(b *bench) { b.remove("a1"); b.see(); b.write("b1", config, "maxPods: 1") },
			[]string{"deleted [maxPods: 1 -> not set] a1", "created [maxPods: not set -> 1] b1"},
		},
		"a new drop-in, and a file that nothing reads": {
			func(b *bench) {
				b.write("a1", "/etc/k/d/a.yaml", "maxPods: 2")
				b.write("b1", "/etc/k/d/a.tmp", "maxPods: 3")
			},
			[]string{"created [maxPods: not set -> 2] a1"},
		},
		"a link above it is swapped": {
			func(b *bench) { b.must(os.Remove(b.root + "/data/now")); b.write("a1", "/data/now", "-> v2") },
			[]string{"written [maxPods: 1 -> 2] a1"},
		},
		"whoever makes the folder is not the writer": {
			func(b *bench) {
				b.record.FolderMade("/etc/new", *actor("a1"))
				b.must(hosttest.Write(b.root, "/etc/new/a.yaml", "maxPods: 2"))
			},
			[]string{"created [maxPods: not set -> 2] /etc/new"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			test.act(b)
			if got := b.settle(); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if again := b.settle(); len(again) > 0 {
				t.Errorf("got %q once more", again)
			}
		})
	}
}

func TestAChangeShowsNoSecret(t *testing.T) {
	for name, text := range map[string]string{
		"/c/config.toml":      "[plugins.cri.registry.configs.\"s3cret.io\".auth]\npassword = \"s3cret\"\nversion = \"s3cret\"\n",
		"/k/config.yaml":      "staticPodURL: https://a:s3cret@b/c\nstaticPodURLHeader: {Authorization: [s3cret]}\n",
		"/etc/default/k":      "TOKEN=s3cret\nARGS=--token s3cret --max-pods=--token=s3cret\n",
		"/k.service.d/a.conf": "[Service]\nEnvironment=HTTP_PROXY=http://a:s3cret@b\nExecStartPre=/bin/login s3cret\n",
		"/d/daemon.json":      `{"proxies": {"http-proxy": "http://a:s3cret@b"}, "log-opts": {"splunk-token": "s3cret"}}`,
	} {
		change, _ := compare(name, content{}, content{exists: true, data: []byte(text)})
		if shown := fmt.Sprint(change.Settings); len(change.Settings) == 0 || strings.Contains(shown, "s3cret") {
			t.Errorf("%s: got %s", name, shown)
		}
	}
}

func TestTheValuesThatMatterAreShown(t *testing.T) {
	for _, test := range []struct{ name, before, after, want string }{
		{"/d/daemon.json", `{"exec-opts": ["native.cgroupdriver=systemd"]}`, "{}", "exec-opts: native.cgroupdriver=systemd -> not set"},
		{"/k/config.yaml", "kubeReserved: {memory: 1Gi, cpu: 1}", "kubeReserved: {memory: 1024Mi, cpu: 2}", "kubeReserved.cpu: 1 -> 2"},
		{"/k/config.yaml", "imageGCHighThresholdPercent: 85", "imageGCHighThresholdPercent: 70", "imageGCHighThresholdPercent: 85 -> 70"},
		{"/etc/default/kubelet", "A=--image-gc-high-threshold=85", "A=--image-gc-high-threshold=70", "--image-gc-high-threshold: 85 -> 70"},
		{"/etc/default/kubelet", "A=--kube-reserved=cpu=1,memory=1Gi", "A=", "--kube-reserved: cpu=1,memory=1Gi -> not set"},
		{"/k/config.yaml", "evictionHard: {memory.available: 5%}", "featureGates: {NodeSwap: true}", "evictionHard.memory.available: 5% -> not set featureGates.NodeSwap: not set -> true"},
		{"/c/config.toml", "disabled_plugins = []", "disabled_plugins = ['cri']", "disabled_plugins: not set -> cri"},
		{"/etc/fstab", "/swap.img none swap sw 0 0", "", "swap: /swap.img sw -> not set"},
		{"/etc/crio/crio.conf.d/a", "", "[crio.runtime]\ncgroup_manager = 'cgroupfs'", "crio.runtime.cgroup_manager: not set -> cgroupfs"},
		{"/etc/rancher/k3s/config.yaml", "", "kubelet-arg: [max-pods=20]", "kubelet-arg: not set -> max-pods=20"},
		{"/etc/default/kubelet", "ARGS=--max-pods=58", "ARGS=--max-pods 110", "--max-pods: 58 -> 110"},
		{
			"/c/config.toml", "", "[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc.options]\nSystemdCgroup = true",
			"plugins.io.containerd.grpc.v1.cri.containerd.runtimes.runc.options.SystemdCgroup: not set -> true",
		},
	} {
		change, _ := compare(test.name, content{exists: true, data: []byte(test.before)}, content{exists: true, data: []byte(test.after)})
		if got := fmt.Sprint(change.Settings); got != "["+test.want+"]" {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
