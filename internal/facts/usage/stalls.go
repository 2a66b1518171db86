package usage

import (
	"cmp"
	"path"
	"time"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// A cgroup is looked at more closely from these figures on.
const (
	leastStallPercent    = 5
	leastFaultsPerSecond = 25
)

// StallReader finds the containers and services that wait for memory under a limit. It is for one goroutine, and its zero value is ready.
type StallReader struct{ faults intervals }

type stallSearch struct {
	reading
	notes
	*StallReader
	now    time.Duration
	stalls node.Stalls
}

// Read goes by the kernel's pressure figures, or by major page faults where it keeps none.
func (last *StallReader) Read(in Input) node.Stalls {
	s := &stallSearch{reading: in.begin(), StallReader: last}
	s.notes = s.reading.notes("whether a limit stalls a pod or a service", node.MemoryArea, node.MemoryStalls, &s.stalls.Gaps)
	s.faults.begin()
	machine, _ := counters.MachinePressure(s.files) // each cgroup is then asked
	if s.isCalm(machine) {
		return s.stalls
	}
	s.now = s.uptime(s.notes)
	for _, group := range s.groups() {
		if group.Pod == nil {
			s.examine(node.MemoryStall{Group: group}, group.Cgroup, 0)
			continue
		}
		if ofPod, _ := s.counters.MemoryPressure(group.Cgroup); s.isCalm(ofPod) {
			continue
		}
		for _, c := range apps(group.Pod) {
			s.examine(node.MemoryStall{Group: group, Container: c.Label()}, cmp.Or(c.Inner, c.Cgroup), c.Started)
		}
	}
	return s.stalls
}

func (s *stallSearch) examine(stall node.MemoryStall, cgroup string, started time.Duration) {
	var err error
	stall.Pressure, err = s.counters.MemoryPressure(cgroup)
	s.failed(err)
	if stall.Pressure == nil {
		stall.FaultsPerSecond = s.faultsPerSecond(cgroup, started)
	}
	isStalled := stall.Pressure != nil && stall.Pressure.Full.Avg60 >= leastStallPercent
	if !isStalled && stall.FaultsPerSecond < leastFaultsPerSecond {
		return
	}
	stall.Swap, _ = s.counters.Read(cgroup, counters.Swap) // it only says that swap-thrashing is the finding for it
	for ; cgroup != "/"; cgroup = path.Dir(cgroup) {
		if s.isAtLimit(cgroup, &stall) {
			s.stalls.All = append(s.stalls.All, stall)
			return
		}
	}
}

func (s *stallSearch) faultsPerSecond(cgroup string, started time.Duration) uint64 {
	faults, err := s.counters.MajorFaults(cgroup)
	s.failed(err)
	if !faults.Known() {
		return 0
	}
	gains, length := s.faults.gains(cgroup, [2]uint64{faults.Or(0)}, started, s.now)
	if length == 0 {
		return 0
	}
	return uint64(float64(gains[0]) / length.Seconds())
}

// isAtLimit fills in a cgroup's limit, if that is nearly used up.
func (s *stallSearch) isAtLimit(cgroup string, stall *node.MemoryStall) bool {
	figure := counters.MemoryLimit
	keys := unitfile.MemoryMaxKeys
	limit, err := s.counters.Read(cgroup, figure)
	s.failed(err)
	high, err := s.counters.Read(cgroup, counters.MemoryHigh)
	s.failed(err)
	if high.Or(node.NoLimit) < limit.Or(node.NoLimit) {
		figure = counters.MemoryHigh
		keys = []string{"MemoryHigh"}
		limit = high
	}
	if !isFinite(limit) {
		return false
	}
	use, err := s.counters.MemoryUse(cgroup)
	if s.failed(err) || use.Used < limit.Or(0)/100*95 {
		return false
	}
	stall.LimitCgroup = cgroup
	stall.LimitFile = s.counters.PathOf(cgroup, figure)
	stall.Limit = limit.Or(0)
	stall.Use = use
	if _, isOfPods := s.hierarchy.Identify(cgroup); !isOfPods {
		stall.SetAt = UnitLimit(s.files, cgroup, keys...)
	}
	return true
}

// hasCgroupPressure reports whether the kernel keeps pressure figures for each cgroup.
func (r reading) hasCgroupPressure(machine *node.Pressure) bool {
	return machine != nil && r.hierarchy.Mode == cgroupfs.V2
}
