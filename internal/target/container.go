package target

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/cgdoctor/cgdoctor/internal/facts/process"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// hostMount is where the DaemonSet and "kubectl debug node" mount the node's root.
const hostMount = "/host"

var errMixedView = errors.New("this container or chroot sees the node's processes, but its files are not the node's")

// NodeRoot returns the path from which to read the node that root names. That is
// root itself, unless it is "/" in a container that shares the node's processes:
// judging those by the container's files would give false findings. It is then
// /host if the node's root is mounted there, and an error if it is not.
//
// With image set, the container's own files may be what is to be judged, so they are not refused.
func NodeRoot(root string, image bool) (string, error) {
	if !sameFile(root, "/") || sameFile("/", "/proc/1/root/") {
		return root, nil
	}
	files, err := host.Open("/")
	if err != nil {
		return "", err
	}
	return rootOfThisMachine(files, image)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// rootOfThisMachine compares our mount table with PID 1's. Unlike the link to
// PID 1's root, any user may read that.
func rootOfThisMachine(files *host.Files, image bool) (string, error) {
	ours := readMounts(files, "/proc/self/mountinfo")
	theirs := readMounts(files, "/proc/1/mountinfo")
	nodeRoot := theirs.at("/")
	switch {
	case len(ours) == 0, nodeRoot == nil: // the report lists what cannot be read of /proc
		return "/", nil
	case showSameFiles(ours.at("/"), nodeRoot): // as in the mount namespace of a systemd service
		return "/", nil
	case showSameFiles(ours.at(hostMount), nodeRoot):
		return hostMount, nil
	case image:
		return "/", nil
	case ours.sharesNamespaceWith(theirs) && !runsKubelet(files): // a chroot, as in a rescue system
		return "/", nil
	}
	for _, mount := range ours {
		if showSameFiles(mount, nodeRoot) && ours.at(mount.Mountpoint) == mount {
			return "", fmt.Errorf("%w; pass --root %q, where the node's root is mounted", errMixedView, mount.Mountpoint)
		}
	}
	return "", fmt.Errorf("%w; mount the node's / at %s and pass --root %[2]s, or run \"cgdoctor check --image\" "+
		"to check these files as a disk image", errMixedView, hostMount)
}

func runsKubelet(files *host.Files) bool {
	// An error leaves out only the processes that cannot be read.
	found, _ := process.Find(files, func(name string) bool {
		return name == "kubelet" || name == "kubelite" || strings.HasPrefix(name, "k3s")
	})
	return len(found) > 0
}

type mountTable []*mountinfo.Info

// readMounts returns an empty table if the file cannot be read.
func readMounts(files *host.Files, name string) mountTable {
	content, _ := files.ReadKernelFile(name)
	return host.ParseMounts(string(content), func(string) bool { return true })
}

// at returns the topmost mount at a point, or nil.
func (t mountTable) at(point string) *mountinfo.Info {
	var top *mountinfo.Info
	for _, mount := range t {
		if mount.Mountpoint == point && (top == nil || top.Parent != mount.ID) {
			top = mount
		}
	}
	return top
}

// sharesNamespaceWith relies on a mount's id being unique across all namespaces.
func (t mountTable) sharesNamespaceWith(other mountTable) bool {
	return slices.ContainsFunc(other, func(mount *mountinfo.Info) bool { return mount.ID == t[0].ID })
}

func showSameFiles(a, b *mountinfo.Info) bool {
	return a != nil && a.Major == b.Major && a.Minor == b.Minor && a.Root == b.Root
}
