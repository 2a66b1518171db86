package cgroupfs

import (
	"errors"
	"fmt"
	"path"
	"slices"
)

// ErrNoController means that no mounted hierarchy can hold a controller's files.
var ErrNoController = errors.New("no cgroup hierarchy is mounted for the controller")

// Folder returns the absolute path, on the node, of the folder in which a
// controller keeps a cgroup's files. The controller is named as in the mount
// table: "memory", "cpu" or "name=systemd". The empty name asks for the v2 tree,
// which a hybrid node has too.
//
// Folder reads nothing, so the cgroup may not exist, and on v2 the controller
// may not be enabled for it. The only error is [ErrNoController].
func (h *Hierarchy) Folder(cgroup, controller string) (string, error) {
	mount, ok := h.mountOf(controller)
	if !ok {
		return "", fmt.Errorf("%w %q", ErrNoController, controller)
	}
	if !path.IsAbs(cgroup) {
		cgroup = "/" + cgroup
	}
	// A scan asks for thousands of clean paths, and path.Join would copy each twice.
	return path.Clean(mount.Point + path.Clean(cgroup)), nil
}

func (h *Hierarchy) mountOf(controller string) (Mount, bool) {
	// The kernel takes a controller that is mounted on v1 away from v2.
	for _, mount := range h.V1 {
		if slices.Contains(mount.Controllers, controller) {
			return mount, true
		}
	}
	switch {
	case h.Mode == V2:
		return h.Main, true
	case h.Mode == Hybrid && controller == "":
		return Mount{Point: unifiedPoint}, true
	}
	return Mount{}, false
}

// fsName returns the name, in the node's fs.FS, of a cgroup of the main mount.
func (h *Hierarchy) fsName(cgroup string) string {
	return path.Join(".", h.Main.Point, cgroup)
}
