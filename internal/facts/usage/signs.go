package usage

import (
	"cmp"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Signs say which of the node's figures are worth reading. No event tells when those
// move, so a daemon asks often. On a node with room to spare that costs six small files.
type Signs struct {
	// Unused is the memory and the swap that are left. It moves when any pod or service grows.
	Unused                                    uint64
	LowMemory, LowPids, MemoryWaits, CPUWaits bool
}

// ReadSigns takes what it cannot read for no sign. The poll reports that.
func ReadSigns(in Input) Signs {
	r := in.begin()
	content, _ := r.files.ReadKernelFile("/proc/meminfo")
	meminfo := string(content)
	figure := func(key string) uint64 { return kernel.Meminfo(meminfo, key).Or(0) }
	signs := Signs{Unused: unusedIn(meminfo)}

	// Both of the kubelet's signals lie above this, less the reservations.
	floor := figure("MemFree") + figure("Inactive(file)")
	b := &r.node.Usage.Memory
	margin := b.Total/lowMemoryShare + b.Reserved.Or(0) + max(b.Hard.Bytes, b.Soft.Bytes)
	signs.LowMemory = b.Known && min(floor, figure("MemAvailable")) < margin

	loadavg, _ := r.files.ReadKernelFile("/proc/loadavg")
	limit := r.node.Usage.Pids.Limit.Or(node.NoLimit)
	for _, sysctl := range pidsSysctls {
		text, _ := r.files.ReadKernelFile(kernel.SysctlPath(sysctl))
		limit = min(limit, parseCount(strings.TrimSpace(string(text))).Or(node.NoLimit))
	}
	signs.LowPids = tasksIn(string(loadavg)).Or(0) > limit/2

	machine, _ := counters.MachinePressure(r.files)
	signs.MemoryWaits = !r.isCalm(machine)
	signs.CPUWaits = true
	if r.hasCgroupPressure(machine) {
		ofPods, _ := r.counters.CPUPressure(cmp.Or(r.node.PodRoot, "/"))
		signs.CPUWaits = !r.isCalm(ofPods)
	}
	return signs
}

// UnusedMemory reads Signs.Unused alone. It is 0 if that cannot be read.
func UnusedMemory(files *host.Files) uint64 {
	meminfo, _ := files.ReadKernelFile("/proc/meminfo")
	return unusedIn(string(meminfo))
}

func unusedIn(meminfo string) uint64 {
	return kernel.Meminfo(meminfo, "MemAvailable").Or(0) + kernel.Meminfo(meminfo, "SwapFree").Or(0)
}
