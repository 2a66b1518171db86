package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/facts/usage"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
)

// A row says that a pod or service suffers from these percentages on.
const (
	notableWaitPercent = 5
	nearLimitPercent   = 90
)

func (s *Survey) input() usage.Input {
	return usage.Input{Files: s.files, Asker: s.asker, Node: s.node, Hierarchy: s.hierarchy}
}

// Top returns the node's memory budget, and how each pod and service fares.
func (s *Survey) Top(ctx context.Context) report.Top {
	in := s.input()
	budget := usage.ReadMemory(in)
	pids := usage.ReadPids(in)
	top := report.Top{SchemaVersion: report.SchemaVersion, Pids: pids.Used, PidsLimit: pids.Limit, Rows: []report.TopRow{}}
	top.Unknown = view.Gaps(slices.Concat(budget.Gaps, pids.Gaps, s.node.Tree.Gaps))
	if budget.Known {
		top.Memory = nodeMemory(budget)
	}

	frozen := new(usage.FreezeReader).Read(ctx, in).All
	severity := map[string]float64{}
	for _, group := range usage.Groups(in) {
		row, use := s.topRow(group)
		if group.Pod == nil && row.WorkingSetBytes.Or(0) == 0 {
			continue // a unit that has ended, or has no figures
		}
		isFrozen := slices.ContainsFunc(frozen, func(f node.Frozen) bool { return f.Pod == group.Pod })
		row.Suffers, severity[row.Cgroup] = suffering(row, use, isFrozen)
		top.Rows = append(top.Rows, row)
	}
	slices.SortStableFunc(top.Rows, func(a, b report.TopRow) int {
		return cmp.Or(cmp.Compare(severity[b.Cgroup], severity[a.Cgroup]), cmp.Compare(b.WorkingSetBytes.Or(0), a.WorkingSetBytes.Or(0)))
	})
	return top
}

// topRow leaves unknown each figure that cannot be read.
func (s *Survey) topRow(group node.Group) (report.TopRow, node.MemoryUse) {
	row := report.TopRow{Unit: group.Subject, Cgroup: group.Cgroup}
	if group.Pod != nil {
		row = report.TopRow{Pod: group.Subject, Cgroup: group.Cgroup}
	}
	use, err := s.counters.MemoryUse(group.Cgroup)
	if err == nil {
		row.WorkingSetBytes = node.Measured(use.WorkingSet())
	}
	row.LimitBytes, _ = s.counters.Read(group.Cgroup, counters.MemoryLimit)
	row.Pids, _ = s.counters.Read(group.Cgroup, counters.PidsUsed)
	row.MemoryPressure, _ = s.counters.MemoryPressure(group.Cgroup)
	row.CPUPressure, _ = s.counters.CPUPressure(group.Cgroup)
	if events, err := s.counters.OOMEvents(group.Cgroup); err == nil {
		row.OOMKills = node.Measured(events.Kills)
	}
	return row, use
}

// suffering names the worst that holds a row back now, with a number by which to rank it.
func suffering(row report.TopRow, use node.MemoryUse, isFrozen bool) (text string, severity float64) {
	waited := func(pressure *report.Pressure) float64 {
		if pressure == nil {
			return 0
		}
		return pressure.Some.Avg10
	}
	forMemory := waited(row.MemoryPressure)
	forCPU := waited(row.CPUPressure)
	full := 100 * float64(use.Unreclaimable()) / float64(max(row.LimitBytes.Or(node.NoLimit), 1))
	switch {
	case isFrozen:
		return "frozen", 400
	case forMemory >= notableWaitPercent:
		return fmt.Sprintf("waits for memory (%.0f%%)", forMemory), 200 + forMemory
	case full >= nearLimitPercent:
		return fmt.Sprintf("at %.0f%% of its limit", full), 100 + min(full, 100)
	case forCPU >= notableWaitPercent:
		return fmt.Sprintf("waits for CPU (%.0f%%)", forCPU), forCPU
	}
	return "", 0
}

func nodeMemory(b node.MemoryBudget) *report.NodeMemory {
	m := &report.NodeMemory{
		TotalBytes: b.Total, KubeletAvailableBytes: b.KubeletAvailable(), KernelAvailableBytes: b.Available, Differences: differences(b),
		ServicesBytes: b.Services(), KernelBytes: b.KernelOutsidePods(), ReservedBytes: b.Reserved, Pressure: b.Pressure,
	}
	if !b.Hard.Setting.Known() {
		return m
	}
	if b.Reserved.Known() {
		m.EvictsInTime = new(b.EvictsInTime())
	}
	m.Thresholds = []report.Threshold{}
	add := func(signal string, threshold node.Threshold, isSoft bool, available node.Bytes) {
		if threshold.Bytes > 0 && available.Known() {
			m.Thresholds = append(m.Thresholds, report.Threshold{
				Signal: signal, Soft: isSoft, Bytes: threshold.Bytes, AvailableBytes: available.Or(0), Setting: *view.Value(threshold.Setting),
			})
		}
	}
	add("memory.available", b.Soft, true, node.Measured(b.KubeletAvailable()))
	add("memory.available", b.Hard, false, node.Measured(b.KubeletAvailable()))
	add("allocatableMemory.available", b.Hard, false, b.PodsAvailable())
	return m
}

// differences puts down to the kernel's reserve whatever the named items leave over.
func differences(b node.MemoryBudget) []report.MemoryDifference {
	zram := min(b.Zram, b.UnseenKernel())
	// A kubelet that takes all but free memory for used counts reclaimable slab too.
	countedSlab := node.Less(b.ReclaimableSlab, node.Less(b.Total, b.Free+b.Root.Used))
	items := []report.MemoryDifference{
		{What: "active page cache", Bytes: -int64(b.Root.ActiveCache)},
		{What: "reclaimable kernel memory", Bytes: -int64(countedSlab)},
		{What: "huge pages", Bytes: int64(b.UnseenHugePages())},
		{What: "zram", Bytes: int64(zram)},
		{What: "the kernel's own memory", Bytes: int64(b.UnseenKernel() - zram)},
	}
	rest := int64(b.KubeletAvailable()) - int64(b.Available)
	for _, item := range items {
		rest -= item.Bytes
	}
	items = append(items, report.MemoryDifference{What: "the kernel's reserve, and other memory", Bytes: rest})
	return slices.DeleteFunc(items, func(item report.MemoryDifference) bool { return item.Bytes == 0 })
}
