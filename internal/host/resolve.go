package host

import (
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxSymlinks = 40 // as in the kernel

// Resolve follows every symlink in name, inside the root. On an error it
// returns the path resolved as far as it exists, with the rest appended.
func (f *Files) Resolve(name string) (string, error) {
	resolved, rest, links := "/", name, 0
	for rest != "" {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		if part == "" || part == "." || part == ".." {
			resolved = next
			continue
		}
		if path.Join(next, rest) == os.DevNull {
			return os.DevNull, nil
		}
		var stat unix.Stat_t
		err := unix.Lstat(f.root+next, &stat)
		if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			resolved = next
			continue
		}
		var target string
		if err == nil {
			target, err = os.Readlink(f.root + next)
		}
		if links++; err == nil && links > maxSymlinks {
			err = syscall.ELOOP
		}
		if err != nil {
			f.trace.add(next, Probed)
			if Missing(err) && f.isSealed(resolved) {
				err = syscall.EACCES
			}
			return path.Join(next, rest), pathError("open", name, err)
		}
		f.trace.add(next, Linked)
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

// resolveQuickly leaves this machine's /proc and /sys to the kernel, which
// saves most of the system calls of a scan.
func (f *Files) resolveQuickly(name string) (string, error) {
	if f.root == "" && f.trace == nil && (strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")) {
		return name, nil
	}
	return f.Resolve(name)
}

// sealed recognizes the stand-in that a sandbox (systemd's InaccessiblePaths=)
// mounts over a path. With CAP_DAC_READ_SEARCH it reads as empty, which would
// pass for "no config, so the defaults apply".
func sealed(mode uint32) bool { return mode&0o777 == 0 }

func (f *Files) isSealed(resolved string) bool {
	var stat unix.Stat_t
	return unix.Stat(f.root+resolved, &stat) == nil && sealed(stat.Mode)
}
