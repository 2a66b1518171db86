// Package agent is the net/rpc service that runs inside a lab guest, and the
// messages that the host exchanges with it.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The guest's disks, in the order that the host attaches them.
const (
	RootDisk     = "/dev/vda"
	ModulesDisk  = "/dev/vdb"
	TransferDisk = "/dev/vdc"
)

// Agent serves calls concurrently.
type Agent struct{}

// Command is a program to run as root.
type Command struct {
	Args []string
	// Timeout kills the command's whole process group.
	Timeout time.Duration
}

// Result is how a Command ended.
type Result struct {
	Stdout, Stderr string
	// ExitCode is -1 if a signal ended the command.
	ExitCode int
	TimedOut bool
}

// Exec runs a command to its end. Only failing to start it is an error.
func (Agent) Exec(command Command, result *Result) error {
	ctx, cancel := context.WithTimeout(context.Background(), command.Timeout)
	defer cancel()
	// Files rather than pipes, so that a child left in the background neither
	// holds up the call nor dies of SIGPIPE.
	stdout, err := anonymousFile()
	if err != nil {
		return err
	}
	defer func() { _ = stdout.Close() }()
	stderr, err := anonymousFile()
	if err != nil {
		return err
	}
	defer func() { _ = stderr.Close() }()

	cmd := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	result.ExitCode = cmd.ProcessState.ExitCode()
	result.TimedOut = result.ExitCode == -1 && ctx.Err() != nil
	return errors.Join(readBack(stdout, &result.Stdout), readBack(stderr, &result.Stderr))
}

func anonymousFile() (*os.File, error) {
	return os.OpenFile("/run", os.O_RDWR|os.O_APPEND|unix.O_TMPFILE, 0o600)
}

func readBack(file *os.File, into *string) error {
	content, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
	*into = string(content)
	return err
}

// File is a file to create. Its content is Data, or else the first
// TransferBytes of the transfer disk.
type File struct {
	Path          string
	Mode          os.FileMode
	Data          []byte
	TransferBytes int64
}

// Install replaces a file in one step, so that no watcher reads half of it and
// a running program can be replaced. It makes missing directories.
func (Agent) Install(file File, _ *bool) error {
	dir, name := filepath.Split(file.Path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The kubelet skips manifests whose names start with a dot.
	temporary, err := os.CreateTemp(dir, "."+name+".*")
	if err != nil {
		return err
	}
	if file.TransferBytes > 0 {
		err = copyTransfer(temporary, file.TransferBytes)
	} else {
		_, err = temporary.Write(file.Data)
	}
	if err := errors.Join(err, temporary.Chmod(file.Mode), temporary.Close()); err != nil {
		return errors.Join(err, os.Remove(temporary.Name()))
	}
	return os.Rename(temporary.Name(), file.Path)
}

func copyTransfer(to io.Writer, size int64) error {
	// The host rewrites this disk behind the guest's back: bypass the cache.
	disk, err := os.OpenFile(TransferDisk, os.O_RDONLY|unix.O_DIRECT, 0)
	if err != nil {
		return err
	}
	defer func() { _ = disk.Close() }()
	// O_DIRECT needs an aligned buffer.
	buffer, err := unix.Mmap(-1, 0, 4<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(buffer) }()
	for ; size > 0; size -= int64(len(buffer)) {
		if _, err := io.ReadFull(disk, buffer); err != nil {
			return err
		}
		if _, err := to.Write(buffer[:min(size, int64(len(buffer)))]); err != nil {
			return err
		}
	}
	return nil
}

// ReadFile returns a file's content.
func (Agent) ReadFile(path string, content *[]byte) (err error) {
	*content, err = os.ReadFile(path)
	return err
}

// WriteControl writes Data to a kernel interface file with one system call.
// os.WriteFile would retry for ever on the EAGAIN of a short memory.reclaim,
// which is not an error here.
func (Agent) WriteControl(file File, _ *bool) error {
	fd, err := unix.Open(file.Path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", file.Path, err)
	}
	defer func() { _ = unix.Close(fd) }()
	if _, err := unix.Write(fd, file.Data); err != nil && !errors.Is(err, unix.EAGAIN) {
		return fmt.Errorf("write %q to %s: %w", file.Data, file.Path, err)
	}
	return nil
}

// Request is an HTTP GET inside the guest.
type Request struct {
	// Network is "unix" or "tcp".
	Network, Address, Path string
	Timeout                time.Duration
}

// Get returns the body of a 200 response.
func (Agent) Get(request Request, body *[]byte) error {
	client := http.Client{Timeout: request.Timeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, request.Network, request.Address)
		},
	}}
	response, err := client.Get("http://localhost" + request.Path)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if *body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s: %s", request.Path, response.Status, *body)
	}
	return nil
}
