package node

import (
	"slices"
	"strings"
	"time"
)

// Tree is the part of the cgroup hierarchy that belongs to pods.
type Tree struct {
	// Known is false when the hierarchy could not be walked in full.
	Known bool
	Roots []PodRoot
	// Orphans are the cgroups of pods that are dead, or that live on under another root.
	Orphans []*Pod
	// SpecsUnread says why the limits in the kubelet's checkpoint are out of reach, if they are.
	SpecsUnread string
	Gaps        []Gap
	Census
}

// ManyDeadPods is the number of orphans that burden a kubelet.
const ManyDeadPods = 100

// PodRoot is the top of a kubelet's tree. A change of driver leaves two.
type PodRoot struct {
	Cgroup string
	Driver Driver
}

// Census holds the pods, with sums that spare each judgement a look at every
// container. Only Add may change it.
type Census struct {
	// Pods are ordered by cgroup. They are shared between snapshots, so never changed.
	Pods []*Pod
	// Notable are those with a stray, and those that swap, could, or were not measured.
	Notable []*Pod
	// WithStrays are those with a live container that the other driver made.
	WithStrays []*Pod
	// Alive counts the live containers, and Newest is the pod of the last of them to start.
	Alive       int
	Newest      *Pod
	newestStart time.Duration
}

// Gone returns the pods of an earlier Census that are not in this one.
func (c *Census) Gone(earlier *Census) (gone []*Pod) {
	rest := c.Pods
	for _, pod := range earlier.Pods {
		for len(rest) > 0 && rest[0] != pod && rest[0].Cgroup < pod.Cgroup {
			rest = rest[1:]
		}
		if len(rest) > 0 && (rest[0] == pod || rest[0].Cgroup == pod.Cgroup) {
			rest = rest[1:]
		} else {
			gone = append(gone, pod)
		}
	}
	return gone
}

// Tally is what a Census needs of one pod. It holds for as long as the pod does.
type Tally struct {
	notable, hasStray bool
	Alive             int
	newestStart       time.Duration
}

// Tally sums up a pod's containers.
func (p *Pod) Tally() Tally {
	tally := Tally{notable: !p.Swap.Known() || p.Swapping()}
	for _, c := range p.Containers {
		if c.Alive {
			tally.Alive++
			tally.newestStart = max(tally.newestStart, c.Started)
			couldSwap := c.IsRunningApp() && c.SwapLimit.Positive()
			tally.notable = tally.notable || p.Stray(c) || couldSwap
			tally.hasStray = tally.hasStray || p.Stray(c)
		}
	}
	return tally
}

// Add appends a pod, given its Tally.
func (c *Census) Add(pod *Pod, tally Tally) {
	c.Pods = append(c.Pods, pod)
	if tally.notable {
		c.Notable = append(c.Notable, pod)
	}
	if tally.hasStray {
		c.WithStrays = append(c.WithStrays, pod)
	}
	c.Alive += tally.Alive
	if tally.newestStart > c.newestStart {
		c.Newest = pod
		c.newestStart = tally.newestStart
	}
}

// Find returns the pod that has a cgroup, or nil.
func (c Census) Find(cgroup string) *Pod {
	if i, found := slices.BinarySearchFunc(c.Pods, cgroup, func(p *Pod, name string) int { return strings.Compare(p.Cgroup, name) }); found {
		return c.Pods[i]
	}
	return nil
}

// Runs reports whether a container that was read earlier is still alive.
func (c Census) Runs(pod *Pod, container Container) bool {
	now := c.Find(pod.Cgroup)
	return now != nil && slices.ContainsFunc(now.Containers, func(it Container) bool { return it.Alive && it.ID == container.ID })
}
