package cgroupfs

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// KernelID is how the kernel itself, and so a BPF program, knows a cgroup.
type KernelID struct {
	// Hierarchy is the first field of a line of /proc/PID/cgroup: 0 for v2.
	Hierarchy uint32
	// Cgroup is the inode of its folder, which is unique only within a hierarchy.
	Cgroup uint64
}

// RootID identifies the cgroup that one of the node's mounts shows. In a nested
// node, no path tells where that lies in the machine's hierarchy. It needs a
// live node.
func (h *Hierarchy) RootID(mount Mount) (KernelID, error) {
	info, err := fs.Stat(h.root, strings.TrimPrefix(mount.Point, "/"))
	if err != nil {
		return KernelID{}, err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return KernelID{}, fmt.Errorf("%s has no inode number", mount.Point)
	}
	if len(mount.Controllers) == 0 {
		return KernelID{Cgroup: stat.Ino}, nil
	}
	memberships, err := fs.ReadFile(h.root, "proc/1/cgroup")
	if err != nil {
		return KernelID{}, err
	}
	for line := range strings.Lines(string(memberships)) {
		fields := strings.Split(line, ":")
		if len(fields) < 3 || !slices.Contains(strings.Split(fields[1], ","), mount.Controllers[0]) {
			continue
		}
		hierarchy, err := strconv.ParseUint(fields[0], 10, 32)
		if err != nil {
			return KernelID{}, fmt.Errorf("/proc/1/cgroup: %w", err)
		}
		return KernelID{Hierarchy: uint32(hierarchy), Cgroup: stat.Ino}, nil
	}
	return KernelID{}, fmt.Errorf("/proc/1/cgroup does not list the hierarchy at %s", mount.Point)
}
