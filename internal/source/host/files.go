// Package host is the one seam through which cgdoctor reads a node's files. It
// can root them in a folder, lay edited files over them, trace what was read,
// and record it to be replayed elsewhere.
package host

import (
	"errors"
	"fmt"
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
	// MaxConfigBytes is ten times a large real config. Parsers can need 200 times a file's size.
	MaxConfigBytes = 128 << 10
	MaxKernelBytes = 64 << 20
	// MaxProcessEntries bounds the listings that a process controls. Of its descriptors
	// only so many are listed, and a larger directory of its container is ErrTooLarge.
	MaxProcessEntries = 4096
)

// Errors for files that are there but will not be read.
var (
	ErrTooLarge   = errors.New("file is too large")
	ErrNotRegular = errors.New("not a regular file")
	// ErrLinkOut is not Missing: the target may be on the node, and only left out of its dump.
	ErrLinkOut = errors.New("a symlink leads out of this copy of the node")
)

// Files reads a node's files by the node's own absolute paths. Symlinks never
// lead out of its root. Errors are *fs.PathError and carry the node's path.
type Files struct {
	root    string // "" for this machine
	dump    bool   // the files are a copy, which may be partial
	live    bool   // they are a running kernel's
	top     string // set by Within
	store   store
	overlay map[string][]byte
	removed []string // with symlinks resolved
	trace   *Trace
}

// store holds files by paths in which only the last part may be a symlink. Its
// errors need not name the path.
type store interface {
	// readlink returns "" for a file that is no symlink.
	readlink(name string) (string, error)
	stat(name string) (fs.FileInfo, error)
	read(name string, limit int64) ([]byte, error)
	list(name string) ([]fs.DirEntry, error)
	changed(name string, moved bool) (time.Time, error)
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
		return nil, fmt.Errorf("%s is not a directory", root)
	}
	root = strings.TrimSuffix(absolute, "/")
	files := &Files{root: root, store: disk(root)}
	files.live = files.hasProc()
	files.dump = files.Rooted() && !files.live
	return files.WithTimeout(defaultTimeout), nil
}

// Rooted reports whether the files lie under a folder other than "/".
func (f *Files) Rooted() bool { return f.root != "" }

// Live reports whether the files belong to a running kernel, not to a dump.
func (f *Files) Live() bool { return f.live }

func (f *Files) hasProc() bool {
	var filesystem unix.Statfs_t
	proc, err := f.Untraced().Locate("/proc")
	return err == nil && unix.Statfs(proc, &filesystem) == nil && filesystem.Type == unix.PROC_SUPER_MAGIC
}

// IsCopy reports whether the files were copied from a node, and neither are a running one's nor replay a reading of one.
func (f *Files) IsCopy() bool { return f.dump }

// Whole returns a view of a copy that is known to lack nothing, so that a
// dangling link is a missing file, as on a running node.
func (f *Files) Whole() *Files {
	view := *f
	view.dump = false
	return &view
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

// Without returns a view in which a file does not exist. Nothing on disk changes.
func (f *Files) Without(name string) *Files {
	view := *f
	resolved, _ := f.Untraced().Resolve(name)
	view.removed = append(slices.Clip(f.removed), resolved)
	view.overlay = maps.Clone(f.overlay)
	delete(view.overlay, resolved)
	return &view
}

// ReadFile reads a regular file of at most MaxConfigBytes.
func (f *Files) ReadFile(name string) ([]byte, error) {
	f.trace.open(name)
	return f.read(name, MaxConfigBytes)
}

// ReadUpTo reads a regular file of at most limit bytes.
func (f *Files) ReadUpTo(name string, limit int64) ([]byte, error) {
	return f.read(name, limit)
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
	content, err := f.store.read(resolved, limit)
	if err != nil {
		return nil, pathError("read", name, err)
	}
	return content, nil
}

// ReadDir lists a folder in byte order of the names. The entries' types are
// their own: a symlink is not followed.
func (f *Files) ReadDir(name string) ([]fs.DirEntry, error) {
	resolved, err := f.resolveQuickly(name)
	var entries []fs.DirEntry
	if err == nil {
		f.trace.add(resolved, Listed)
		entries, err = f.store.list(resolved)
	}
	for _, removed := range f.removed {
		isRemoved := func(entry fs.DirEntry) bool { return path.Join(resolved, entry.Name()) == removed }
		entries = slices.DeleteFunc(slices.Clone(entries), isRemoved)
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
		return described{name: path.Base(resolved), size: int64(len(content)), modified: time.Now()}, nil
	}
	if err != nil {
		if len(f.overlaidIn(resolved, nil)) > 0 {
			return described{name: path.Base(resolved), mode: fs.ModeDir, modified: time.Now()}, nil
		}
		return nil, err
	}
	f.trace.add(resolved, Probed)
	if resolved == os.DevNull {
		return described{name: path.Base(resolved), mode: fs.ModeDevice | fs.ModeCharDevice}, nil
	}
	info, err := f.store.stat(resolved)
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
	target, err := f.store.readlink(link)
	if err == nil && target == "" {
		err = syscall.EINVAL
	}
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
	changed, err := f.store.changed(resolved, moved)
	if err != nil {
		return time.Time{}, pathError("stat", resolved, err)
	}
	return changed, nil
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
		info := described{name: first, size: int64(len(content)), modified: time.Now()}
		if deeper {
			info.mode = fs.ModeDir
		}
		added = append(added, fs.FileInfoToDirEntry(info))
	}
	return added
}

// described stands for a file that is not on disk.
type described struct {
	modified time.Time
	name     string
	size     int64
	mode     fs.FileMode
}

func (o described) Name() string       { return o.name }
func (o described) Size() int64        { return o.size }
func (o described) Mode() fs.FileMode  { return o.mode | 0o644 }
func (o described) ModTime() time.Time { return o.modified }
func (o described) IsDir() bool        { return o.mode.IsDir() }
func (o described) Sys() any           { return nil }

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
