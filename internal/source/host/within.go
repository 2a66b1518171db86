package host

import (
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Within returns a view of the files that a process sees, such as its container's.
// Symlinks never lead out of that root either.
func (f *Files) Within(pid int) (*Files, error) {
	root := "/proc/" + strconv.Itoa(pid) + "/root"
	// A dump may have the kernel's link, whose text is "/", and nothing behind it.
	if resolved, err := f.Resolve(root); err != nil {
		return nil, err
	} else if resolved != root {
		return nil, pathError("open", root, ErrLinkOut)
	}
	view := *f
	view.top = root
	return &view, nil
}

// PID 1 is left out: its root is the node's.
var processRoot = regexp.MustCompile(`^/proc/(?:[2-9]|\d\d+)/root(?:/|$)`)

// cutProcessRoot splits a path at the root of a process. Both parts are empty for any other.
func cutProcessRoot(name string) (root, inside string) {
	if !strings.Contains(name, "/root") { // spares most paths the pattern
		return "", ""
	}
	if root = processRoot.FindString(name); root == "" {
		return "", ""
	}
	return root, name[len(root):]
}

// isProcessRoot recognizes the link that the kernel follows into another mount
// namespace, whatever its text says. It acts as a folder.
func (d disk) isProcessRoot(name string) bool {
	var filesystem unix.Statfs_t
	root, _ := cutProcessRoot(name)
	return root == name && unix.Statfs(string(d)+"/proc", &filesystem) == nil && filesystem.Type == unix.PROC_SUPER_MAGIC
}

// readBelow reads a file whose owner may swap any part of its path for a link or
// a device at any moment. It follows no link, and opens only what it has seen
// to be a regular file. openat2 would do the same, but only from Linux 5.6.
func readBelow(root, name string, limit int64) ([]byte, error) {
	fd, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	for part := range strings.SplitSeq(name, "/") {
		parent := fd
		fd, err = unix.Openat(parent, part, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if _ = unix.Close(parent); err != nil {
			return nil, err
		}
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	switch err := unix.Fstat(fd, &stat); {
	case err != nil:
		return nil, err
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		return nil, syscall.EISDIR
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return nil, ErrNotRegular
	case stat.Size > limit:
		return nil, tooLarge(limit)
	case stat.Size == 0: // as are the container's own /proc files, some of which a read drains
		return []byte{}, nil
	}
	return readUpTo("/proc/self/fd/"+strconv.Itoa(fd), limit, false)
}
