//go:build lab && labfull

package lab

import (
	"fmt"
	"path"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// wayToSwap is a pod, and one way in which its memory gets to swap.
type wayToSwap struct {
	pod       node.Pod
	hasVolume bool
	// swap forces reclaim, if it does, from inside the cgroup bystander.
	swap func(t *testing.T, n *node.Node, pod node.Pod, bystander string)
}

func (way wayToSwap) add(t *testing.T, n *node.Node) {
	t.Helper()
	if way.hasVolume {
		n.AddPodWithVolume(t, way.pod)
	} else {
		n.AddPods(t, way.pod)
	}
}

var forcedReclaim = wayToSwap{
	pod: node.Pod{Namespace: "shop", Name: "reclaimed", HoldMiB: heldMiB},
	swap: func(t *testing.T, n *node.Node, pod node.Pod, bystander string) {
		n.ReclaimFrom(t, n.MemoryCgroup(t, n.PID(t, pod)), bystander)
	},
}

// outgrownLimit swaps under the pressure of the pod's own memory limit.
var outgrownLimit = wayToSwap{
	pod: node.Pod{
		Namespace: "shop", Name: "grown", Limits: map[string]string{"memory": "24Mi"},
		Script: "until [ -e /grow ]; do sleep 1; done; " + node.HoldMemory(32),
	},
	swap: func(t *testing.T, n *node.Node, pod node.Pod, _ string) {
		pid := n.PID(t, pod)
		n.AllowSwap(t, n.MemoryCgroup(t, pid))
		n.Run(t, fmt.Sprintf(": >/proc/%d/root/grow", pid))
	},
}

// exhaustedMachine swaps under the pressure of the whole machine, by kswapd. It
// needs v2, where limits keep the other pods out of swap.
var exhaustedMachine = wayToSwap{
	pod: node.Pod{Namespace: "shop", Name: "squeezed", HoldMiB: heldMiB},
	swap: func(t *testing.T, n *node.Node, pod node.Pod, _ string) {
		cgroup := n.MemoryCgroup(t, n.PID(t, pod))
		n.AllowSwap(t, cgroup)
		n.ExhaustMemory(t, cgroup, 1)
	},
}

// inheritedVolume swaps a memory-backed volume that an earlier container filled,
// so that the pages' owner is a cgroup that no longer exists.
var inheritedVolume = wayToSwap{
	pod: node.Pod{Namespace: "shop", Name: "volume", Script: fmt.Sprintf(
		"cd %s; [ -e filled ] || { dd if=/dev/urandom of=data bs=1M count=%d; : >filled; }; sleep 2147483647", node.Volume, heldMiB)},
	hasVolume: true,
	swap: func(t *testing.T, n *node.Node, pod node.Pod, bystander string) {
		pid := n.PID(t, pod)
		filler := n.MemoryCgroup(t, pid)
		n.WaitFor(t, fmt.Sprintf("[ -e /proc/%d/root%s/filled ]", pid, node.Volume))
		n.AllowSwap(t, filler)
		n.Run(t, fmt.Sprintf("kill %d", pid))
		n.WaitFor(t, "[ ! -e '"+filler+"' ]")
		n.PID(t, pod)
		guest.Eventually(t, "the volume to swap", func() error {
			n.ReclaimFrom(t, path.Dir(filler), bystander)
			if swapped := n.SwapBytes(t, path.Dir(filler)); swapped < heldMiB<<20/2 {
				return fmt.Errorf("the pod holds %d bytes", swapped)
			}
			return nil
		})
	},
}
