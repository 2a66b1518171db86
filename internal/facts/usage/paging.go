package usage

import (
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/facts/process"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// leastSwap leaves out the few pages that a program used only to start.
const leastSwap = 1 << 20

// PagingReader reads the traffic to and from swap since its last reading. Its zero value is ready.
type PagingReader struct {
	traffic map[string]node.SwapTraffic // by cgroup
}

// Read is for one goroutine.
func (last *PagingReader) Read(in Input) (p node.Paging) {
	r := in.begin()
	before := last.traffic
	last.traffic = nil
	if !r.node.System.Swap.On() {
		return p
	}
	notes := r.notes("whether swap stalls a pod or the node's own programs", node.SwapArea, node.SwapActivity, &p.Gaps)
	for _, pod := range r.node.Tree.Notable {
		if pod.Swapping() {
			p.Swappers = append(p.Swappers, node.Swapper{Cgroup: pod.Cgroup, Pod: pod, Swap: pod.Swap})
		}
	}
	k, runtime := r.node.Kubelet, r.node.Runtime
	for _, program := range []struct {
		name string
		node.Program
	}{{"kubelet", k.Program}, {string(runtime.Name), runtime.Program}} {
		if swap := r.swapOf(program.Program, notes); swap.Or(0) >= leastSwap {
			p.Swappers = append(p.Swappers, node.Swapper{Cgroup: program.Cgroup, Program: program.name, Swap: swap})
		}
	}
	last.traffic = map[string]node.SwapTraffic{}
	for i := range p.Swappers {
		s := &p.Swappers[i]
		if s.Cgroup == "" || s.Cgroup == "/" {
			continue // its figures would be the whole machine's
		}
		var err error
		if s.Pressure, err = r.counters.MemoryPressure(s.Cgroup); notes.failed(err) || s.Pressure == nil || s.Pressure.Some.Avg60 == 0 {
			continue
		}
		last.traffic[s.Cgroup], err = r.counters.SwapTraffic(s.Cgroup)
		notes.failed(err)
		if s.Recent = last.traffic[s.Cgroup]; before[s.Cgroup].InPages.Known() {
			s.Recent = s.Recent.Since(before[s.Cgroup])
		}
	}
	return p
}

// swapOf prefers the process's own figure: containerd's cgroup also has its shims.
func (r reading) swapOf(program node.Program, notes notes) node.Bytes {
	if !program.Running {
		return node.Bytes{}
	}
	status, err := r.files.ReadKernelFile(process.Process{PID: program.PID}.Path("status"))
	notes.failed(err)
	swap := kernel.Meminfo(string(status), "VmSwap")
	holdsStrays := slices.ContainsFunc(r.node.Tree.Notable, func(pod *node.Pod) bool {
		return slices.ContainsFunc(pod.Containers, func(c node.Container) bool { return node.IsWithin(c.Cgroup, program.Cgroup) })
	})
	if !swap.Known() && len(program.Cgroup) > 1 && !holdsStrays {
		swap, err = r.counters.Read(program.Cgroup, counters.Swap)
		notes.failed(err)
	}
	return swap
}
