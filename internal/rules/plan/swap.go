package plan

import (
	"fmt"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// spareMemory must stay available once the swapped pages are back in memory.
// It is well above the 100 MiB at which the kubelet starts to evict pods.
const spareMemory = 256 << 20

// swapFit says whether the swapped pages can return to memory without an OOM kill.
type swapFit int

const (
	pagesFit swapFit = iota
	pagesMayNotFit
	pagesDoNotFit
)

// fitOfSwap also returns the figures behind its answer.
func fitOfSwap(n *node.Node) (swapFit, string) {
	available, known := n.System.Swap.Available.Get()
	if !known { // an archive that lacks this figure does not tell how much is swapped either
		return pagesMayNotFit, "it is not known whether the swapped pages fit in memory"
	}
	var used uint64
	for _, device := range n.System.Swap.Devices {
		used += device.UsedBytes
	}
	if used == 0 {
		return pagesFit, "nothing is swapped out"
	}
	figures := fmt.Sprintf("%s is swapped out, and %s of memory is available", node.Measured(used), node.Measured(available))
	if used+spareMemory > available {
		return pagesDoNotFit, figures
	}
	// A page that returns is charged to its container again.
	for _, pod := range n.Tree.Notable {
		for _, c := range pod.Containers {
			if c.Swap.Positive() && c.Swap.Or(0)+c.Memory.Or(0) > c.MemoryLimit.Or(node.NoLimit) {
				return pagesMayNotFit, fmt.Sprintf("%s, but the %s of container %s in %s would not fit under its limit of %s",
					figures, c.Swap, c.Label(), pod.Subject(), c.MemoryLimit)
			}
		}
	}
	return pagesFit, figures
}

// needsRoomForSwap reports whether pods must leave before swap is turned off.
func (p Plan) needsRoomForSwap(n *node.Node) bool {
	if !p.SwapOff {
		return false
	}
	fit, _ := fitOfSwap(n)
	return fit != pagesFit
}

// removesPodsForSwap holds where the pages do not fit, and no kubelet is there to stop the pods that a drain evicts.
func (p Plan) removesPodsForSwap(n *node.Node) bool {
	kubeletIsDown := !n.Kubelet.Up() && !n.Kubelet.Foreseen
	if !p.SwapOff || !kubeletIsDown || n.Tree.Alive == 0 || clientOf(n) == nil {
		return false
	}
	fit, _ := fitOfSwap(n)
	return fit == pagesDoNotFit
}

func (p Plan) swapSteps(n *node.Node) []Step {
	if !p.SwapOff {
		return nil
	}
	var steps []Step
	if p.removesPodsForSwap(n) {
		steps = append(steps, Step{
			Text: "free memory by removing all pods, since the kubelet is not running to stop them", Command: clientOf(n).removePods,
			brief: "remove all pods",
		})
	}
	fit, figures := fitOfSwap(n)
	if fit == pagesDoNotFit && !p.drains(n) {
		text := "leave swap on for now (" + figures + "): this kubelet has no cluster to drain it, so stop pods or other " +
			"programs until the pages fit, and then run \"cgdoctor fix\" again for the swapoff command"
		return append(steps, Step{Text: text}.as("free memory, so that swap can be turned off"))
	}
	return append(steps, Step{
		Text:    "turn swap off (" + figures + "); if the command says that the pages do not fit, free memory and run it again",
		brief:   "turn swap off",
		Command: Chain{pagesFitIn("/proc/meminfo"), node.Command{"swapoff", "-a"}},
	})
}

// pagesFitIn returns a command that fails, with the figures, unless the swapped pages fit in memory as it runs.
func pagesFitIn(meminfo string) node.Command {
	program := fmt.Sprintf(`{kB[$1]=$2} END {used=kB["SwapTotal:"]-kB["SwapFree:"]; free=kB["MemAvailable:"]; `+
		`if (used>0 && used+%d>free) {print "swap stays on: " used " kB swapped, " free " kB available"; exit 1}}`, spareMemory>>10)
	return node.Command{"awk", program, meminfo}
}
