// Package process reads a node's processes from its /proc.
package process

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture

// Process is what /proc/PID/stat says.
type Process struct {
	PID, Parent int
	Name        string
	Started     time.Duration // since boot
	Exited      bool
	// Suspended is set while a signal such as SIGSTOP has stopped it.
	Suspended bool
	// Uninterruptible is set while it waits in the kernel, where no signal reaches it.
	Uninterruptible bool
}

// Path returns the name of one of the process's files.
func (p Process) Path(file string) string { return "/proc/" + strconv.Itoa(p.PID) + "/" + file }

// OutOfReach reports whether an error from one of a process's files hides a
// process that is there, as opposed to one that has exited or that a dump left out.
func OutOfReach(err error) bool {
	_, failedRead := errors.AsType[*fs.PathError](err)
	gone := host.Missing(err) || errors.Is(err, syscall.ESRCH)
	notCopied := errors.Is(err, host.ErrNotRecorded) || errors.Is(err, syscall.EINVAL) // a link, copied as a file
	// Any pod can give its process a path or a command line that is too long to read.
	tooLong := errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, host.ErrTooLarge)
	return failedRead && !gone && !notCopied && !tooLong
}

// Get reads one process.
func Get(files *host.Files, pid int) (Process, error) {
	p := Process{PID: pid}
	content, err := files.ReadKernelFile(p.Path("stat"))
	if err != nil {
		return Process{}, err
	}
	if !p.parseStat(content) {
		return Process{}, fmt.Errorf("%s is malformed", p.Path("stat"))
	}
	return p, nil
}

func (p *Process) parseStat(content []byte) bool {
	// The name may hold spaces and parentheses.
	open, closing := bytes.IndexByte(content, '('), bytes.LastIndexByte(content, ')')
	if open < 0 || closing < open {
		return false
	}
	var fields [20]string // a scan reads every process, and has no use for the other thirty
	count := 0
	for field := range strings.FieldsSeq(string(content[closing+1:])) {
		fields[count] = field
		count++
		if count == len(fields) {
			break
		}
	}
	parent, parentErr := strconv.Atoi(fields[1])
	ticks, ticksErr := strconv.ParseUint(fields[19], 10, 39)
	p.Name, p.Parent, p.Started = string(content[open+1:closing]), parent, time.Duration(ticks)*tick
	p.Exited = fields[0] == "Z" || fields[0] == "X"
	p.Suspended = fields[0] == "T"
	p.Uninterruptible = fields[0] == "D"
	return parentErr == nil && ticksErr == nil
}

// Find returns the live processes whose name is wanted, oldest first. With an
// error it returns those that it could read.
func Find(files *host.Files, wanted func(name string) bool) ([]Process, error) {
	// The other processes are no part of any verdict, so they stay out of traces.
	quiet := files.Untraced()
	entries, err := quiet.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var found []Process
	var failure error
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p, err := Get(quiet, pid)
		if err == nil && !wanted(p.Name) {
			continue
		}
		if err == nil || OutOfReach(err) {
			p, err = Get(files, pid)
		}
		if OutOfReach(err) {
			failure = err
		} else if err == nil && !p.Exited {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b Process) int { return cmp.Or(cmp.Compare(a.Started, b.Started), a.PID-b.PID) })
	return found, failure
}

// maxLaunchBytes is far more than the command line or the environment of any of the node's
// programs. A pod's process can take one of their names, and must not fill the reader's memory.
const maxLaunchBytes = 128 << 10

// Environ returns the content of /proc/PID/environ.
func (p Process) Environ(files *host.Files) ([]byte, error) {
	return files.ReadUpTo(p.Path("environ"), maxLaunchBytes)
}

// Args returns the command line.
func (p Process) Args(files *host.Files) ([]string, error) {
	content, err := files.ReadUpTo(p.Path("cmdline"), maxLaunchBytes)
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimRight(string(content), "\x00"), "\x00"), nil
}

// Launch returns how the process was started. The environment and folder need
// CAP_SYS_PTRACE, and are left empty without it.
func (p Process) Launch(files *host.Files) (node.Launch, error) {
	args, err := p.Args(files)
	if err != nil {
		return node.Launch{}, err
	}
	launch := node.Launch{Args: node.Words(args...)}
	launch.Dir, _ = files.Readlink(p.Path("cwd"))
	if environment, err := p.Environ(files); err == nil {
		launch.Env = map[string]node.Word{}
		for assignment := range strings.SplitSeq(string(environment), "\x00") {
			if name, value, ok := strings.Cut(assignment, "="); ok {
				launch.Env[name] = node.Word{Text: value}
			}
		}
	}
	return launch, nil
}

// Identity is who a process runs as, and where.
type Identity struct {
	UID int
	// Depth counts the PID namespaces between it and the reader's /proc.
	Depth int
}

// Identity reads /proc/PID/status.
func (p Process) Identity(files *host.Files) (Identity, error) {
	content, err := files.ReadKernelFile(p.Path("status"))
	var identity Identity
	for line := range strings.Lines(string(content)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "Uid:":
			identity.UID, _ = strconv.Atoi(fields[1])
		case fields[0] == "NSpid:":
			identity.Depth = len(fields) - 2
		}
	}
	return identity, err
}
