package cgroupfs

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Discover reads the hierarchy from PID 1's mount table. root is the node's
// file system, such as os.DirFS("/") or os.DirFS("/host").
func Discover(root fs.FS) (*Hierarchy, error) {
	table, err := fs.ReadFile(root, "proc/1/mountinfo")
	if err != nil {
		return nil, err
	}
	h := &Hierarchy{root: root}
	var v2 []Mount
	for _, info := range visibleMounts(table) {
		switch info.FSType {
		case "cgroup2":
			v2 = append(v2, Mount{Point: info.Mountpoint, Root: info.Root})
		case "cgroup":
			h.addV1(Mount{Point: info.Mountpoint, Root: info.Root, Controllers: controllers(info.VFSOptions)})
		}
	}
	slices.SortStableFunc(v2, preferred)
	main := h.mainV1()
	switch {
	case len(v2) > 0 && v2[0].Point == usualPoint, len(v2) > 0 && main == nil:
		h.Mode, h.Main = V2, v2[0]
	case main == nil:
		return nil, errors.New("/proc/1/mountinfo lists no cgroup mount")
	case len(v2) > 0 && v2[0].Point == unifiedPoint:
		h.Mode, h.Main = Hybrid, *main
	default: // a v2 mount elsewhere is some agent's own, such as Cilium's
		h.Mode, h.Main = V1, *main
	}
	return h, nil
}

// visibleMounts returns the mounts that concern cgroups, less those that a
// later mount at the same point covers.
func visibleMounts(table []byte) []*mountinfo.Info {
	var mounts []*mountinfo.Info
	for line := range bytes.Lines(table) {
		if !bytes.Contains(line, []byte("cgroup")) {
			continue
		}
		// Line by line, because one bad line fails the library's whole parse.
		parsed, err := mountinfo.GetMountsFromReader(bytes.NewReader(line), nil)
		if err == nil && len(parsed) == 1 {
			mounts = append(mounts, parsed[0])
		}
	}
	topmost := map[string]int{}
	for i, mount := range mounts {
		topmost[mount.Mountpoint] = i
	}
	var visible []*mountinfo.Info
	for i, mount := range mounts {
		if topmost[mount.Mountpoint] == i {
			visible = append(visible, mount)
		}
	}
	return visible
}

// preferred orders two mounts of a hierarchy: the node's own comes first.
func preferred(a, b Mount) int {
	if own := strings.HasPrefix(a.Point, usualPoint); own != strings.HasPrefix(b.Point, usualPoint) {
		if own {
			return -1
		}
		return 1
	}
	return strings.Count(a.Point, "/") - strings.Count(b.Point, "/")
}

func (h *Hierarchy) addV1(mount Mount) {
	same := slices.IndexFunc(h.V1, func(other Mount) bool { return slices.Equal(other.Controllers, mount.Controllers) })
	if same < 0 {
		h.V1 = append(h.V1, mount)
	} else if preferred(mount, h.V1[same]) < 0 {
		h.V1[same] = mount
	}
}

func (h *Hierarchy) mainV1() *Mount {
	for _, controller := range []string{"memory", "pids", "cpu", "cpuset", "name=systemd"} {
		for i, mount := range h.V1 {
			if slices.Contains(mount.Controllers, controller) {
				return &h.V1[i]
			}
		}
	}
	return nil
}

func controllers(options string) []string {
	flags := []string{"rw", "ro", "xattr", "seclabel", "noprefix", "clone_children", "cpuset_v2_mode", "favordynmods"}
	return slices.DeleteFunc(strings.Split(options, ","), func(option string) bool {
		return slices.Contains(flags, option) || strings.HasPrefix(option, "release_agent=")
	})
}
