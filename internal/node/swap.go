package node

import (
	"cmp"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
)

// Allowance is how much swap policy gives one container.
type Allowance struct {
	// Limit is what the kubelet should set. It is unknown where that depends on
	// a request that is not known.
	Limit Bytes
	// Finite is set when, for want of the request, any finite limit will do.
	Finite bool
	Rule   string
}

// Decided reports whether a limit can be judged by the allowance.
func (a Allowance) Decided() bool { return a.Limit.Known || a.Finite }

// Forbids reports whether the container may have no swap at all.
func (a Allowance) Forbids() bool { return a.Limit == Measured(0) }

// Exceeded reports whether a container's limit is looser than this.
func (a Allowance) Exceeded(limit Bytes) bool {
	switch {
	case !limit.Known || !a.Decided() || a.Limit.Value == NoLimit:
		return false
	case a.Finite:
		return limit.Value == NoLimit
	}
	return limit.Value > a.Limit.Value+a.Limit.Value/100 // the machine's totals drift a little
}

// SwapPolicy returns the policy in effect.
func (n *Node) SwapPolicy() Setting[SwapPolicy] {
	k := n.Kubelet
	if policy := Loaded(k.Program, k.Current.SwapPolicy); policy.Known() || k.Stale == "" {
		return policy
	}
	// The files may have been rewritten unchanged, or tightened since. Take the
	// loosest policy that the kubelet may well have loaded, so as not to raise a false alarm.
	policy := k.Current.SwapPolicy
	switch {
	case n.System.Mode != cgroupfs.V2 && k.Version.AtLeast(1, 28):
		return Setting[SwapPolicy]{Value: NoSwap, From: FromDefault, Note: "the only policy on cgroup v1"}
	case policy.Value == NoSwap:
		return Setting[SwapPolicy]{Value: LimitedSwap, From: FromDefault, Note: "at the loosest, since " + k.Stale}
	}
	return policy
}

// Allowance applies the kubelet's rules to one container.
func (n *Node) Allowance(pod *Pod, c Container) Allowance {
	none := func(rule string) Allowance { return Allowance{Limit: Measured(0), Rule: rule} }
	unlimited := func(rule string) Allowance { return Allowance{Limit: Measured(NoLimit), Rule: rule} }
	policy, version, swap := n.SwapPolicy(), n.Kubelet.Version, n.System.Swap
	switch {
	case c.Sandbox:
		return unlimited("the kubelet does not limit a sandbox")
	case !policy.Known():
		return Allowance{Rule: "the swap policy is not known: " + cmp.Or(policy.Note, "the kubelet's config could not be read")}
	case policy.Value == NoSwap:
		return none("NoSwap gives no container swap")
	case policy.Value == UnlimitedSwap:
		return unlimited("UnlimitedSwap limits no container")
	case policy.Value == NoSwapIfLimited && !c.MemoryLimit.Known && pod.QoS != cgroupfs.Guaranteed:
		return Allowance{Rule: "it depends on a memory limit that is not known"}
	case policy.Value == NoSwapIfLimited && c.MemoryLimit.Value == NoLimit:
		return unlimited("this kubelet leaves a container without a memory limit free to swap")
	case policy.Value == NoSwapIfLimited:
		return none("this kubelet gives a container with a memory limit no swap")
	case pod.QoS != cgroupfs.Burstable:
		return none("LimitedSwap gives swap to Burstable pods only")
	case pod.Static() && version.AtLeast(1, 31):
		return none("LimitedSwap gives static pods no swap from kubelet 1.31")
	case !c.MemoryRequest.Known || swap.MemoryBytes == 0:
		return Allowance{Finite: true, Rule: "LimitedSwap gives a share by memory request, which is not known"}
	case c.MemoryRequest.Value == 0:
		return none("LimitedSwap gives no swap without a memory request")
	case c.MemoryLimit.Known && c.MemoryRequest.Value >= c.MemoryLimit.Value: // the kernel has rounded the limit down to a page
		return none("LimitedSwap gives no swap where memory request equals limit")
	case c.MemoryRequest.Value > swap.MemoryBytes:
		return none("LimitedSwap gives no swap for a request above the machine's memory")
	}
	const page = 4096 // the kernel rounds a limit down to whole pages
	share := uint64(float64(c.MemoryRequest.Value) / float64(swap.MemoryBytes) * float64(swap.TotalBytes))
	return Allowance{Limit: Measured(share / page * page), Rule: "LimitedSwap: memory request / machine memory x machine swap"}
}
