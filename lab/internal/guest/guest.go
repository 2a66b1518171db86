// Package guest boots a Linux machine in QEMU for a test, and runs commands in
// it. The guest has no network, and its disk is thrown away with it.
package guest

import (
	"net/rpc"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

const (
	// machineLock admits one guest at a time: two would starve each other. It
	// ignores TMPDIR, so that every user and checkout meets at the same file.
	machineLock   = "/tmp/cgdoctor-lab.lock"
	transferBytes = 4 << 30
)

// Guest is a running machine. Its methods are safe for concurrent use, and take
// the test or subtest that a failure belongs to.
type Guest struct {
	// Spec has its defaults filled in.
	Spec Spec

	image image
	// overlay takes what the guest writes to its root disk.
	overlay  *hiddenFile
	dir      string
	agent    *rpc.Client
	transfer sync.Mutex
}

// Boot waits until no other guest runs on this machine, and starts one that
// lives until t ends. Build the artifacts that the test needs first, so as not
// to hold up others meanwhile.
func Boot(t testing.TB, spec Spec) *Guest {
	t.Helper()
	spec = spec.withDefaults()
	cold := image{
		spec: spec, kernel: spec.Kernel.Build(t, spec.Distro.Arch), initramfs: newHiddenFile(t),
		disk: disk{path: spec.Distro.Build(t).Disk, format: "raw"},
	}
	initProgram := spec.Distro.Arch.GoProgram(t, "lab/internal/guestagent")
	must(t, writeInitramfs(cold.initramfs.path(), initProgram, cold.kernel.BootModules))
	return cold.start(t, "booted")
}

// ReserveMachine waits until no guest runs on this machine, and keeps others from starting until t ends.
func ReserveMachine(t testing.TB) {
	t.Helper()
	unlock, err := artifact.LockInTurn(machineLock)
	must(t, err)
	t.Cleanup(unlock)
}

func (i image) start(t testing.TB, verb string) *Guest {
	t.Helper()
	// t.TempDir can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "cgdoctor-guest-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	g := &Guest{Spec: i.spec, image: i, dir: dir}
	must(t, os.WriteFile(g.hostFile("transfer"), nil, 0o644))
	must(t, os.Truncate(g.hostFile("transfer"), transferBytes))

	queued := time.Now()
	ReserveMachine(t)
	started := time.Now()
	// Emulation rarely hangs in a boot. Nothing under test has run by then, so a
	// second try hides no fault of cgdoctor's.
	if err := g.powerOn(t); err != nil {
		t.Logf("starting once more: %v", err)
		must(t, g.powerOn(t))
	}

	g.DumpOnFailure(t, "systemctl --failed --no-legend", "journalctl --no-hostname -o short-monotonic -n 60 | cut -c-400")
	if i.memory == nil {
		if state := g.Try(t, "systemctl is-system-running --wait"); state.ExitCode != 0 {
			t.Fatalf("the guest booted into the state %s", state.Stdout)
		}
	}
	t.Logf("%s %s (kernel from %s, cgroup %s) in %s, after %s in the queue",
		verb, i.spec.Distro.Suite, i.spec.Kernel, i.spec.Cgroup,
		time.Since(started).Round(time.Second), started.Sub(queued).Round(time.Second))
	return g
}

func (g *Guest) hostFile(name string) string { return filepath.Join(g.dir, name) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
