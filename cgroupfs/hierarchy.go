// Package cgroupfs finds a Kubernetes node's cgroup hierarchy and pods from the
// kernel's own files. It works on cgroup v1, hybrid and v2, under either cgroup
// driver and any cgroupRoot, and inside nested nodes such as kind's.
//
// Every cgroup path that it takes or returns is relative to the node's own
// cgroup mount, such as "/kubepods.slice". It only reads, and keeps nothing open.
package cgroupfs

import "io/fs"

// Mode is how a node mounts its cgroups.
type Mode string

// The modes. Hybrid has its controllers on v1, and a v2 tree without any.
const (
	V1     Mode = "v1"
	Hybrid Mode = "hybrid"
	V2     Mode = "v2"
)

const (
	usualPoint   = "/sys/fs/cgroup"
	unifiedPoint = usualPoint + "/unified"
)

// Mount is where one cgroup hierarchy is mounted.
type Mount struct {
	Point string
	// Root is the cgroup shown at Point. It is not "/" in a nested node that
	// shares its host's cgroup namespace, and is "/.." or higher when read
	// from a private one.
	Root string
	// Controllers are those of a v1 hierarchy, such as "memory" or
	// "name=systemd". They are nil for v2.
	Controllers []string
}

// Hierarchy is a node's cgroup mounts.
type Hierarchy struct {
	Mode Mode
	// Main is the mount in which cgroups are looked up: the v2 one, else the
	// memory controller's, else another that the kubelet uses.
	Main Mount
	// V1 holds one mount for each v1 hierarchy.
	V1 []Mount
	// CgroupRoot may be set to the kubelet's cgroupRoot. Without it, names
	// alone tell this node's pod root from that of a node nested in it.
	CgroupRoot string

	root            fs.FS
	runtimeServices []string
}
