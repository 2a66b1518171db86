// Package guest boots a Linux machine in QEMU for a test, and runs commands in
// it. The guest has no network, and its disk is thrown away with it.
package guest

import (
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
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
	qemu := artifact.Tool(t, "qemu-system-x86_64")
	rootFS, kernel := spec.Distro.Build(t), spec.Kernel.Build(t)

	// t.TempDir can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "cgdoctor-guest-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	g := &Guest{Spec: spec, dir: dir}
	must(t, writeInitramfs(g.hostFile("initramfs"), artifact.GoProgram(t, "lab/internal/guestagent"), kernel.BootModules))
	must(t, os.WriteFile(g.hostFile("transfer"), nil, 0o644))
	must(t, os.Truncate(g.hostFile("transfer"), transferBytes))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: g.hostFile("agent")})
	must(t, err)
	defer func() { _ = listener.Close() }()

	queued := time.Now()
	unlock, err := artifact.Lock(machineLock)
	must(t, err)
	t.Cleanup(unlock)
	started := time.Now()
	g.start(t, exec.Command(qemu, g.qemuArgs(rootFS, kernel)...))

	must(t, listener.SetDeadline(time.Now().Add(time.Minute)))
	connection, err := listener.Accept()
	must(t, err)
	g.agent = rpc.NewClient(connection)
	t.Cleanup(func() { _ = g.agent.Close() })

	state := g.Try(t, "systemctl is-system-running --wait")
	g.DumpOnFailure(t, "systemctl --failed --no-legend", "journalctl --no-hostname -o short-monotonic -n 60 | cut -c-400")
	if state.ExitCode != 0 {
		t.Fatalf("the guest booted into the state %s", state.Stdout)
	}
	t.Logf("booted %s (kernel from %s, cgroup %s) in %s, after %s in the queue", spec.Distro.Suite, spec.Kernel, spec.Cgroup,
		time.Since(started).Round(time.Second), started.Sub(queued).Round(time.Second))
	return g
}

func (g *Guest) hostFile(name string) string { return filepath.Join(g.dir, name) }

func (g *Guest) qemuArgs(rootFS artifact.RootFS, kernel artifact.KernelFiles) []string {
	const drive = "if=virtio,format=raw,file=%s,%s"
	return []string{
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
		// Wider vector units and "fast" string moves are slower when emulated.
		"-accel", "tcg,thread=multi", "-cpu", "Nehalem,+rdrand", "-smp", "2", "-m", strconv.Itoa(g.Spec.MemoryMiB),
		"-kernel", kernel.Image, "-initrd", g.hostFile("initramfs"), "-append", g.Spec.kernelCommandLine(),
		"-drive", fmt.Sprintf(drive, rootFS.Disk, "snapshot=on"),
		"-drive", fmt.Sprintf(drive, kernel.ModulesDisk, "readonly=on"),
		"-drive", fmt.Sprintf(drive, g.hostFile("transfer"), "readonly=on"),
		"-serial", "stdio",
		"-device", "virtio-serial-pci",
		"-chardev", "socket,id=agent,path=" + g.hostFile("agent"),
		"-device", "virtserialport,chardev=agent,nr=1",
	}
}

func (g *Guest) start(t testing.TB, qemu *exec.Cmd) {
	t.Helper()
	console, err := os.Create(g.hostFile("console"))
	must(t, err)
	defer func() { _ = console.Close() }()
	qemu.Stdout, qemu.Stderr = console, console
	// A test that times out or is killed runs no cleanup.
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, qemu.Start())
	t.Cleanup(func() {
		// Either error only says that QEMU is gone.
		_ = qemu.Process.Kill()
		_ = qemu.Wait()
		if output, _ := os.ReadFile(console.Name()); t.Failed() {
			t.Logf("console:\n%s", output[max(0, len(output)-4000):])
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
