package host

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

const maxSymlinks = 40 // as in the kernel

// Resolve follows every symlink in name, inside the root. On an error it
// returns the path resolved as far as it exists, with the rest appended.
func (f *Files) Resolve(name string) (string, error) {
	var resolved string
	var err error
	bounded, isTimed := f.store.(timed)
	if isTimed && bounded.followLinks(name, func(read readlink) { resolved, err = f.resolve(name, read) }) {
		return resolved, err
	}
	return f.resolve(name, f.store.readlink)
}

// readlink is that method of a store.
type readlink func(name string) (string, error)

func (f *Files) resolve(name string, read readlink) (string, error) {
	top := cmp.Or(f.top, "/")
	resolved, rest, links := top, name, 0
	// link is the symlink in name whose target is being followed, until no more than afterLink bytes remain.
	link, afterLink := "", len(name)+1
	for rest != "" {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if part == ".." && resolved != top {
			resolved = path.Dir(resolved)
		}
		if part == "" || part == "." || part == ".." {
			continue
		}
		next := strings.TrimSuffix(resolved, "/") + "/" + part
		if strings.HasPrefix(next, "/dev") && path.Join(next, rest) == os.DevNull {
			return os.DevNull, nil
		}
		target, err := read(next)
		if slices.Contains(f.removed, next) {
			err = syscall.ENOENT
		}
		if err == nil && target == "" {
			resolved = next
			continue
		}
		if links++; err == nil && links > maxSymlinks {
			err = syscall.ELOOP
		}
		inTarget := len(rest) >= afterLink
		if err != nil {
			if f.dump && inTarget && Missing(err) && !madeByKernel(link) {
				err = fmt.Errorf("%w: %s needs %s", ErrLinkOut, link, next)
			}
			f.trace.add(next, Probed)
			return path.Join(next, rest), pathError("open", name, err)
		}
		f.trace.add(next, Linked)
		if !inTarget {
			link, afterLink = next, len(rest)
		}
		if path.IsAbs(target) {
			resolved = top
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

// resolveQuickly leaves this machine's /proc and /sys to the kernel, which
// saves most of the system calls of a scan.
func (f *Files) resolveQuickly(name string) (string, error) {
	if f.trace == nil && f.top == "" && madeByKernel(name) && isThisMachine(f.store) {
		return name, nil
	}
	return f.Resolve(name)
}

func isThisMachine(s store) bool {
	switch s := s.(type) {
	case *remembering:
		return isThisMachine(s.store)
	case timed:
		return s.store == disk("")
	}
	return false
}

func madeByKernel(name string) bool {
	return strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")
}
