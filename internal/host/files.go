// Package host is the one seam through which cgdoctor reads a node's files. It
// can root them in a folder, lay edited files over them, and trace what was read.
package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Limits on what is read, so that a wrong file cannot exhaust the node.
const (
	MaxConfigBytes = 1 << 20
	MaxKernelBytes = 64 << 20
)

// Errors for files that are there but will not be read.
var (
	ErrTooLarge   = errors.New("file is too large")
	ErrNotRegular = errors.New("not a regular file")
)

// Files reads a node's files by the node's own absolute paths. Symlinks never
// lead out of its root. Errors are *fs.PathError and carry the node's path.
type Files struct {
	root    string // "" for this machine
	overlay map[string][]byte
	trace   *Trace
}

// Open returns the files under root, which is "/" for this machine.
func Open(root string) (*Files, error) {
	absolute, err := filepath.Abs(root)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(absolute); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", root)
	}
	return &Files{root: strings.TrimSuffix(absolute, "/")}, nil
}

// Rooted reports whether the files lie under a folder other than "/".
func (f *Files) Rooted() bool { return f.root != "" }

// Live reports whether the files belong to a running kernel, not to a dump.
func (f *Files) Live() bool {
	var filesystem unix.Statfs_t
	proc, err := f.Untraced().Locate("/proc")
	return err == nil && unix.Statfs(proc, &filesystem) == nil && filesystem.Type == unix.PROC_SUPER_MAGIC
}

// WithOverlay returns a view in which the given files have that content and
// were written just now. Nothing on disk changes.
func (f *Files) WithOverlay(contents map[string][]byte) *Files {
	view := *f
	view.overlay = map[string][]byte{}
	maps.Copy(view.overlay, f.overlay)
	for name, content := range contents {
		resolved, _ := f.Untraced().Resolve(name) // a new file resolves as far as it exists
		view.overlay[resolved] = content
	}
	return &view
}

// ReadFile reads a regular file of at most MaxConfigBytes.
func (f *Files) ReadFile(name string) ([]byte, error) {
	return f.read(name, MaxConfigBytes)
}

// ReadKernelFile reads a file of /proc or /sys, of at most MaxKernelBytes.
func (f *Files) ReadKernelFile(name string) ([]byte, error) {
	return f.read(name, MaxKernelBytes)
}

func (f *Files) read(name string, limit int64) ([]byte, error) {
	resolved, err := f.resolveQuickly(name)
	if content, ok := f.overlay[resolved]; ok {
		return content, nil
	}
	if err != nil {
		return nil, err
	}
	f.trace.add(resolved, Read)
	if resolved == os.DevNull { // how units and drop-ins are masked; a dump has no /dev
		return nil, nil
	}
	content, err := readRegular(f.root+resolved, limit)
	if err != nil {
		return nil, pathError("read", name, err)
	}
	return content, nil
}

func readRegular(located string, limit int64) ([]byte, error) {
	// Look before opening: opening a device can have effects, and a FIFO blocks.
	var stat unix.Stat_t
	if err := unix.Stat(located, &stat); err != nil {
		return nil, err
	}
	tooLarge := func() error { return fmt.Errorf("%w (over %d MiB)", ErrTooLarge, limit>>20) }
	switch {
	case sealed(stat.Mode) && stat.Size == 0:
		return nil, syscall.EACCES
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		return nil, syscall.EISDIR
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return nil, ErrNotRegular
	case stat.Size > limit:
		return nil, tooLarge()
	}
	// Not os.Open: its poller costs more system calls than the read itself.
	fd, err := unix.Open(located, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	content, err := io.ReadAll(io.LimitReader(descriptor(fd), limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge()
	}
	return content, err
}

type descriptor int

func (d descriptor) Read(buffer []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), buffer)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

// ReadDir lists a folder in byte order of the names. The entries' types are
// their own: a symlink is not followed.
func (f *Files) ReadDir(name string) ([]fs.DirEntry, error) {
	resolved, err := f.resolveQuickly(name)
	var entries []fs.DirEntry
	if err == nil {
		f.trace.add(resolved, Listed)
		if entries, err = os.ReadDir(f.root + resolved + "/"); err == nil && len(entries) == 0 && f.isSealed(resolved) {
			err = syscall.EACCES
		}
	}
	if added := f.overlaidIn(resolved, entries); len(added) > 0 {
		entries, err = append(entries, added...), nil
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	}
	if err != nil {
		return nil, pathError("list", name, err)
	}
	return entries, nil
}

// Stat describes a file, following symlinks.
func (f *Files) Stat(name string) (fs.FileInfo, error) {
	resolved, err := f.resolveQuickly(name)
	if content, ok := f.overlay[resolved]; ok {
		return overlaid{name: path.Base(resolved), size: int64(len(content))}, nil
	}
	if err != nil {
		if len(f.overlaidIn(resolved, nil)) > 0 {
			return overlaid{name: path.Base(resolved), mode: fs.ModeDir}, nil
		}
		return nil, err
	}
	f.trace.add(resolved, Probed)
	if resolved == os.DevNull {
		return overlaid{name: path.Base(resolved), mode: fs.ModeDevice | fs.ModeCharDevice}, nil
	}
	info, err := os.Stat(f.root + resolved)
	if err != nil {
		return nil, pathError("stat", name, err)
	}
	return info, nil
}

// Readlink returns a symlink's target as written.
func (f *Files) Readlink(name string) (string, error) {
	folder, err := f.resolveQuickly(path.Dir(name))
	if err != nil {
		return "", pathError("readlink", name, err)
	}
	link := path.Join(folder, path.Base(name))
	target, err := os.Readlink(f.root + link)
	if err != nil {
		return "", pathError("readlink", name, err)
	}
	f.trace.add(link, Linked)
	return target, nil
}

// Changed returns when a file or symlink was last written. With moved, the time
// at which it was renamed into place counts too, which a copy does not keep.
func (f *Files) Changed(resolved string, moved bool) (time.Time, error) {
	if _, ok := f.overlay[resolved]; ok {
		return time.Now(), nil
	}
	var stat unix.Stat_t
	if err := unix.Lstat(f.root+resolved, &stat); err != nil {
		return time.Time{}, pathError("stat", resolved, err)
	}
	if moved && stat.Ctim.Nano() > stat.Mtim.Nano() {
		return time.Unix(stat.Ctim.Unix()), nil
	}
	return time.Unix(stat.Mtim.Unix()), nil
}

// Locate returns where a file of the node lies on this machine, for the
// libraries and system calls that must open it themselves.
func (f *Files) Locate(name string) (string, error) {
	resolved, err := f.resolveQuickly(name)
	return f.root + resolved, err
}

// overlaidIn returns the entries that only the overlay has in a folder.
func (f *Files) overlaidIn(folder string, onDisk []fs.DirEntry) []fs.DirEntry {
	var added []fs.DirEntry
	for name, content := range f.overlay {
		below, ok := strings.CutPrefix(name, strings.TrimSuffix(folder, "/")+"/")
		first, _, deeper := strings.Cut(below, "/")
		named := func(entry fs.DirEntry) bool { return entry.Name() == first }
		if !ok || slices.ContainsFunc(onDisk, named) || slices.ContainsFunc(added, named) {
			continue
		}
		info := overlaid{name: first, size: int64(len(content))}
		if deeper {
			info.mode = fs.ModeDir
		}
		added = append(added, fs.FileInfoToDirEntry(info))
	}
	return added
}

// overlaid describes a file that is not on disk.
type overlaid struct {
	name string
	size int64
	mode fs.FileMode
}

func (o overlaid) Name() string       { return o.name }
func (o overlaid) Size() int64        { return o.size }
func (o overlaid) Mode() fs.FileMode  { return o.mode | 0o644 }
func (o overlaid) ModTime() time.Time { return time.Now() }
func (o overlaid) IsDir() bool        { return o.mode.IsDir() }
func (o overlaid) Sys() any           { return nil }

// pathError restates err with the node's path, so that the root never shows.
func pathError(op, name string, err error) error {
	return &fs.PathError{Op: op, Path: name, Err: Cause(err)}
}

// Cause strips the path from an error of this package, for messages that name
// the place themselves.
func Cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// Missing reports whether err means that a file is truly not there, as opposed
// to being out of cgdoctor's reach.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
