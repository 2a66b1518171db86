package node

import (
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
)

// Pod is a pod's cgroup and its containers, wherever those landed.
type Pod struct {
	UID, Namespace, Name string
	QoS                  cgroupfs.QoS
	Cgroup               string
	Root                 PodRoot
	Containers           []Container
	// Swap covers all its containers and its memory-backed volumes.
	Swap Bytes
	// SwapEvent is set for a while after the kernel wrote out a page that is
	// charged to the pod and to none of its present containers.
	SwapEvent bool
}

// Subject names the pod as findings do.
func (p *Pod) Subject() string {
	if p.Name == "" {
		return p.UID
	}
	return p.Namespace + "/" + p.Name
}

// Static reports whether the pod comes from a manifest on the node: the
// kubelet makes up such a UID from a hash, without dashes.
func (p *Pod) Static() bool { return len(p.UID) == 32 && !strings.Contains(p.UID, "-") }

// Container is one container's cgroup.
type Container struct {
	ID string
	// Name is empty for a sandbox, and until the kubelet has started the container.
	Name    string
	Sandbox bool
	Cgroup  string
	Driver  Driver
	// Alive is set while it has processes, or was only just made.
	Alive   bool
	Started time.Duration // since boot
	// OwnRuntime is set when a shim other than runc's runs it. Kata and gVisor
	// lay out cgroups in their own ways.
	OwnRuntime bool

	Swap Bytes
	// SwapLimit is unknown on v1, which has no limit on swap alone.
	SwapLimit Bytes
	// SwapRefusals counts the times that the kernel denied it swap.
	SwapRefusals uint64
	// SwapEvent is set for a while after the kernel wrote out one of its pages.
	SwapEvent bool
	// MemoryRequest is known where the kubelet checkpoints it. MemoryLimit may be NoLimit.
	MemoryRequest, MemoryLimit Bytes
}

// Stray reports whether a live container was made by the other driver than its pod.
func (p *Pod) Stray(c Container) bool {
	return c.Alive && !c.OwnRuntime && c.Driver != p.Root.Driver
}

// Outside reports whether a container's cgroup is not below its pod's, so that
// the pod's limits and counters miss it.
func (p *Pod) Outside(c Container) bool {
	return !strings.HasPrefix(c.Cgroup, p.Cgroup+"/")
}

// Label names a container for a person.
func (c Container) Label() string {
	switch {
	case c.Name != "":
		return c.Name
	case c.Sandbox:
		return "sandbox"
	}
	return c.ID[:min(12, len(c.ID))]
}

// volumeSwapFloor hides the error of reading a pod and its containers at
// different moments, and of v1's batched counters.
const volumeSwapFloor = 1 << 20

// VolumeSwap is the swap that is charged to the pod and to none of its present
// containers: memory-backed volumes that an earlier container filled.
func (p *Pod) VolumeSwap() uint64 {
	rest := p.Swap.Value
	for _, c := range p.Containers {
		if !c.Swap.Known {
			return 0
		}
		rest -= min(rest, c.Swap.Value)
	}
	if rest < volumeSwapFloor {
		return 0
	}
	return rest
}

// Swapping reports whether anything but the sandbox holds swap, or just did.
func (p *Pod) Swapping() bool {
	return p.SwapEvent || p.Swap.Value > 0 && p.VolumeSwap() > 0 || slices.ContainsFunc(p.Containers, Container.Swapping)
}

// Swapping reports whether an app container holds swap, or just did.
func (c Container) Swapping() bool { return !c.Sandbox && (c.SwapEvent || c.Swap.Value > 0) }
