package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// disk is the store under a folder of this machine, which is "" for "/".
type disk string

func (d disk) readlink(name string) (string, error) {
	target, err := os.Readlink(string(d) + name)
	switch {
	case errors.Is(err, syscall.EINVAL), err == nil && d.isProcessRoot(name):
		return "", nil
	case Missing(err) && d.isSealed(path.Dir(name)):
		return "", syscall.EACCES
	}
	return target, err
}

func (d disk) stat(name string) (fs.FileInfo, error) { return os.Stat(string(d) + name) }

func (d disk) list(name string) ([]fs.DirEntry, error) {
	if _, inside := cutProcessRoot(name); inside != "" {
		entries, err := listSome(string(d)+name, MaxProcessEntries+1)
		if len(entries) > MaxProcessEntries {
			return nil, ErrTooLarge
		}
		return entries, err
	}
	if isDescriptors, _ := path.Match("/proc/*/fd", name); isDescriptors {
		return listSome(string(d)+name, MaxProcessEntries) // the kernel lists the lowest first
	}
	entries, err := os.ReadDir(string(d) + name + "/")
	if err == nil && len(entries) == 0 && d.isSealed(name) {
		return nil, syscall.EACCES
	}
	return entries, err
}

// listSome returns the first entries that a file system gives, sorted by name.
func listSome(located string, limit int) ([]fs.DirEntry, error) {
	directory, err := os.OpenFile(located, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = directory.Close() }()
	entries, err := directory.ReadDir(limit)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

func (d disk) changed(name string, moved bool) (time.Time, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(string(d)+name, &stat); err != nil {
		return time.Time{}, err
	}
	if moved && stat.Ctim.Nano() > stat.Mtim.Nano() {
		return time.Unix(stat.Ctim.Unix()), nil
	}
	return time.Unix(stat.Mtim.Unix()), nil
}

func (d disk) read(name string, limit int64) ([]byte, error) {
	if root, inside := cutProcessRoot(name); inside != "" {
		return readBelow(string(d)+root, inside, limit)
	}
	located := string(d) + name
	// This machine's kernel files are safe to open unseen, and a scan reads thousands.
	if d == "" && limit == MaxKernelBytes && madeByKernel(name) {
		if content, err := readUpTo(located, limit, hasShortLines(name)); len(content) > 0 || err != nil {
			return content, err
		}
	}
	// Look before opening: opening a device can have effects, and a FIFO blocks.
	var stat unix.Stat_t
	if err := unix.Stat(located, &stat); err != nil {
		return nil, err
	}
	switch {
	case sealed(stat.Mode) && stat.Size == 0:
		return nil, syscall.EACCES
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		return nil, syscall.EISDIR
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return nil, ErrNotRegular
	case stat.Size > limit:
		return nil, tooLarge(limit)
	}
	return readUpTo(located, limit, hasShortLines(name))
}

// hasShortLines reports whether a file of the kernel's has no line that fills half a page.
func hasShortLines(name string) bool {
	isOfProcess := strings.HasSuffix(name, "/stat") && path.Dir(path.Dir(name)) == "/proc"
	return isOfProcess || strings.HasPrefix(name, "/sys/fs/cgroup/")
}

func tooLarge(limit int64) error { return fmt.Errorf("%w (over %d KiB)", ErrTooLarge, limit>>10) }

// readUpTo does without os.Open, whose poller costs more system calls than the read itself.
func readUpTo(located string, limit int64, hasShortLines bool) ([]byte, error) {
	fd, err := unix.Open(located, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	var chunk [4096]byte
	for content := []byte{}; int64(len(content)) <= limit; {
		n, err := unix.Read(fd, chunk[:])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return nil, err
		case n == 0:
			return content, nil
		case n < len(chunk)/2 && hasShortLines:
			// The kernel fills a page with as many of these short lines as it has, so a second call would give nothing.
			return append(content, chunk[:n]...), nil
		default:
			content = append(content, chunk[:n]...)
		}
	}
	return nil, tooLarge(limit)
}

// sealed recognizes the stand-in that a sandbox (systemd's InaccessiblePaths=)
// mounts over a path. With CAP_DAC_READ_SEARCH it reads as empty, which would
// pass for "no config, so the defaults apply".
func sealed(mode uint32) bool { return mode&0o777 == 0 }

func (d disk) isSealed(name string) bool {
	var stat unix.Stat_t
	return unix.Stat(string(d)+name, &stat) == nil && sealed(stat.Mode)
}
