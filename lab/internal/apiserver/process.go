package apiserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// shownLogBytes of a program's log are shown when the test fails.
const shownLogBytes = 3000

type process struct {
	command *exec.Cmd
	ended   chan struct{}
}

// startProcess runs a program in dir until the test ends.
func startProcess(t testing.TB, dir string, args ...string) *process {
	t.Helper()
	name := filepath.Base(args[0])
	log, err := os.CreateTemp(dir, name+"-*.log")
	must(t, err)
	defer func() { _ = log.Close() }()

	p := &process{command: exec.Command(args[0], args[1:]...), ended: make(chan struct{})}
	p.command.Dir, p.command.Stdout, p.command.Stderr = dir, log, log
	// A test that times out runs no cleanup.
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, p.command.Start())
	go func() {
		_ = p.command.Wait() // it is killed in the end
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("the log of %s ends with:\n%s", name, text[max(0, len(text)-shownLogBytes):])
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // it may have ended already
	<-p.ended
}
