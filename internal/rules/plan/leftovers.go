package plan

import (
	"path"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// removeTree removes empty cgroups alone: the kernel refuses to remove one that has processes.
func removeTree(n *node.Node, root string) Step {
	const text = "remove the old cgroups of the pods"
	if n.System.Mode == cgroupfs.V2 {
		return Run(text, "find", "/sys/fs/cgroup"+root, "-depth", "-type", "d", "-delete")
	}
	// Each v1 hierarchy has a copy, and some are reached by two names.
	const inEachHierarchy = `for tree in /sys/fs/cgroup/*"$0"; do [ ! -d "$tree" ] || find "$tree" -depth -type d -delete; done`
	return Run(text, "sh", "-c", inEachHierarchy, root)
}

// RemoveEmptyCgroups returns the command that removes the empty children of a cgroup.
// It spares slices, the pods' tree, and the cgroups without which the kubelet does not start.
func RemoveEmptyCgroups(n *node.Node, parent string) node.Command {
	copies := `/sys/fs/cgroup/*"$0"` // one in each v1 hierarchy
	if n.System.Mode == cgroupfs.V2 {
		copies = `/sys/fs/cgroup"$0"`
	}
	script := "find " + copies + ` -mindepth 1 -maxdepth 1 -type d ! -name "*.slice" ! -name "kubepods*" "$@" -exec rmdir {} + 2>/dev/null; true`
	command := node.Command{"sh", "-c", script, parent}
	next := &n.Kubelet.Next
	for _, needed := range []node.Setting[string]{next.CgroupRoot, next.KubeReservedCgroup, next.SystemReservedCgroup} {
		if name := path.Join("/", needed.Or("")); name != "/" && path.Dir(name) == parent {
			command = append(command, "!", "-name", path.Base(name))
		}
	}
	return command
}

// removeOrphans looks for them again as it runs, so that it spares a pod that has come since.
// systemd would create the directory of a slice again, unless it is stopped.
func removeOrphans(n *node.Node) Step {
	const script = `for pod in $(find /sys/fs/cgroup -type d -path "*kubepods*" -name "*pod[0-9a-f]*" -prune); do ` +
		`[ -d "$0/pods/$(basename "$pod" .slice | sed "s/.*pod//; y/_/-/")" ] && continue; ` +
		`[ -n "$(find "$pod" -name cgroup.procs -exec cat {} +)" ] && continue; ` +
		`case $pod in *.slice) systemctl stop "${pod##*/}";; esac; ` +
		`[ ! -d "$pod" ] || find "$pod" -depth -type d -delete; done`
	return Run("remove the cgroups of dead pods", "sh", "-c", script, n.Kubelet.Current.LikelyRootDir())
}
