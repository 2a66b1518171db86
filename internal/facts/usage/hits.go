package usage

import (
	"cmp"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// HitReader reads the counts of OOM kills and refused forks, and finds the limit behind each.
// It is for one goroutine, and its zero value is ready for a single reading.
type HitReader struct {
	// Date is set by a caller that reads again and again. It returns when a counter last rose.
	Date func(node.Counter) time.Time

	// earlier holds the cgroups of pods and programs at the first reading. They may have counts from before it.
	earlier map[string]bool
	// sawNoKills is set once the whole machine's count of kills has been 0.
	sawNoKills bool
}

// hitSearch is one reading of a HitReader.
type hitSearch struct {
	reading
	notes
	*HitReader
	hits node.LimitHits
}

// Read returns every limit that has killed or refused.
func (last *HitReader) Read(in Input) node.LimitHits {
	r := in.begin()
	h := &hitSearch{reading: r, HitReader: last, hits: node.LimitHits{Dated: last.Date != nil}}
	h.notes = r.notes("whether a limit has killed or refused", node.CgroupArea, node.LimitCounters, &h.hits.Gaps)
	if last.earlier == nil && r.node.Tree.Known {
		last.earlier = cgroupsOf(r.node)
	}
	hasKills := h.machineHasKills()
	for _, pod := range r.node.Tree.Pods {
		switch {
		case !hasKills:
		case r.hierarchy.Mode == cgroupfs.V2:
			h.killsInPod(pod)
		default:
			h.killsOnV1(pod)
		}
		h.refusals(pod, node.Container{Cgroup: pod.Cgroup})
		for _, c := range apps(pod) {
			h.refusals(pod, c)
		}
	}
	for _, cgroup := range r.nodeCgroups() {
		if hasKills {
			h.killsAbove(cgroup)
		}
		h.refusals(nil, node.Container{Cgroup: cgroup})
	}
	return h.hits
}

// machineHasKills spares a node that has never had a kill a file for each pod. A copy's files need not agree with each other.
func (h *hitSearch) machineHasKills() bool {
	if !h.asker.Live() {
		return true
	}
	vmstat, _ := counters.VMStat(h.files) // each cgroup is then asked
	hasNone := vmstat.Get("oom_kill").Is(0)
	h.sawNoKills = h.sawNoKills || hasNone
	return !hasNone
}

func cgroupsOf(n *node.Node) map[string]bool {
	cgroups := map[string]bool{n.Kubelet.Cgroup: true, n.Runtime.Cgroup: true}
	for _, pod := range n.Tree.Pods {
		cgroups[pod.Cgroup] = true
		for _, c := range pod.Containers {
			cgroups[c.Cgroup] = true
			cgroups[cmp.Or(c.Inner, c.Cgroup)] = true
		}
	}
	return cgroups
}

// date returns when a count last rose, if that is known. It must be told of a count of 0 too.
func (h *hitSearch) date(resource node.Resource, cgroup string, value uint64) time.Time {
	if h.Date == nil {
		return time.Time{}
	}
	counter := node.Counter{CounterKey: node.CounterKey{Resource: resource, Cgroup: cgroup}, Value: value}
	if value == 0 {
		return h.Date(counter)
	}
	if info, err := h.files.Stat(path.Join(h.hierarchy.Main.Point, cgroup)); err == nil { // else it has just gone
		if stat, isOnDisk := info.Sys().(*syscall.Stat_t); isOnDisk {
			counter.Instance = stat.Ino
		}
	}
	owner, _ := h.hierarchy.Identify(cgroup)
	isShortLived := owner.PodUID != "" || cgroup == h.node.Kubelet.Cgroup
	isNew := isShortLived && h.earlier != nil && !h.earlier[cgroup]
	counter.BeganAtZero = isNew || (resource == node.Memory && h.sawNoKills)
	return h.Date(counter)
}

// nodeCgroups are those outside any pod whose limits can strike a pod, the kubelet or the runtime.
func (r reading) nodeCgroups() (cgroups []string) {
	k := r.node.Kubelet
	inner := []string{r.node.PodRoot, k.Cgroup, r.node.Runtime.Cgroup}
	if reserved := k.Current.SystemReservedCgroup.Or(""); reserved != "" {
		inner = append(inner, reserved, cgroupfs.Systemd.Path(reserved))
	}
	if reserved := k.Current.KubeReservedCgroup.Or(""); reserved != "" {
		inner = append(inner, reserved, cgroupfs.Systemd.Path(reserved))
	}
	for _, pod := range r.node.Tree.Pods {
		inner = append(inner, path.Dir(pod.Cgroup))
	}
	for _, cgroup := range slices.Compact(inner) {
		for ; path.IsAbs(cgroup) && cgroup != "/"; cgroup = path.Dir(cgroup) {
			cgroups = append(cgroups, cgroup)
		}
	}
	if r.node.System.Nested {
		cgroups = append(cgroups, "/")
	}
	slices.Sort(cgroups)
	return slices.Compact(cgroups)
}

func isFinite(limit node.Count) bool { return limit.Or(node.NoLimit) != node.NoLimit }

func (h *hitSearch) memoryLimit(cgroup string) node.Bytes {
	limit, err := h.counters.Read(cgroup, counters.MemoryLimit)
	h.failed(err)
	return limit
}

// killsInPod goes by the pod's counters, which outlast its containers.
func (h *hitSearch) killsInPod(pod *node.Pod) {
	events, err := h.counters.OOMEvents(pod.Cgroup)
	if h.failed(err) {
		return
	}
	roseAt := h.date(node.Memory, pod.Cgroup, events.Kills)
	if events.Kills == 0 {
		return
	}
	if events.Reached == 0 {
		h.addBystander(pod, events.Kills, roseAt)
		return
	}
	hit := node.LimitHit{
		Resource: node.Memory, Cgroup: pod.Cgroup, Pod: pod, Times: events.Kills, RoseAt: roseAt, WholeContainer: events.GroupKills > 0,
	}
	if hit.WholeContainer {
		hit.Times = min(events.Kills, max(events.GroupKills, events.Reached)) // Kills counts each process of a group
	}
	own, _ := h.counters.OwnOOMs(pod.Cgroup) // it only tells which of the pod's limits it was
	hit.Gone = own.Is(0)
	for _, c := range apps(pod) {
		if its, _ := h.counters.OOMEvents(c.Cgroup); its.Reached > 0 && its.Kills > 0 {
			hit.Cgroup = cmp.Or(c.Inner, c.Cgroup)
			hit.Container = c.Label()
			hit.Gone = false
		}
	}
	if !hit.Gone {
		hit.Limit = h.memoryLimit(hit.Cgroup)
	}
	hit.Tmpfs = h.fullTmpfs(pod, hit.Limit)
	h.hits.All = append(h.hits.All, hit)
}

func (h *hitSearch) addBystander(pod *node.Pod, kills uint64, roseAt time.Time) {
	h.hits.Bystanders = append(h.hits.Bystanders, node.Bystander{Subject: pod.Subject(), Cgroup: pod.Cgroup, Times: kills, RoseAt: roseAt})
}

// fullTmpfs returns a pod's memory if files in tmpfs take up half of a limit. They outlast the container that was killed.
func (h *hitSearch) fullTmpfs(pod *node.Pod, limit node.Bytes) *report.MemoryParts {
	if !limit.Known() {
		limit, _ = h.counters.Read(pod.Cgroup, counters.MemoryLimit) // as below, it only adds to what is said
	}
	use, _ := h.counters.MemoryUse(pod.Cgroup)
	if use.Tmpfs < limit.Or(node.NoLimit)/2 {
		return nil
	}
	return WithVolumes(h.files, use, pod.UID)
}

// killsOnV1 can only ask the containers that are still there.
func (h *hitSearch) killsOnV1(pod *node.Pod) {
	for _, c := range apps(pod) {
		events, err := h.counters.OOMEvents(c.Cgroup)
		if h.failed(err) {
			continue
		}
		roseAt := h.date(node.Memory, c.Cgroup, events.Kills)
		if events.Kills == 0 {
			continue
		}
		// The count does not say whose limit it was, or that it was any.
		hit := node.LimitHit{Resource: node.Memory, Cgroup: c.Cgroup, Pod: pod, Container: c.Label(), Times: events.Kills, RoseAt: roseAt}
		if hit.Limit = h.reachedLimitOnV1(c.Cgroup); !hit.Limit.Known() {
			hit.Cgroup = pod.Cgroup
			hit.Container = ""
			hit.Limit = h.reachedLimitOnV1(pod.Cgroup)
		}
		if !hit.Limit.Known() {
			h.addBystander(pod, events.Kills, roseAt)
			continue
		}
		hit.Tmpfs = h.fullTmpfs(pod, hit.Limit)
		h.hits.All = append(h.hits.All, hit)
	}
}

// reachedLimitOnV1 is unknown for a cgroup that has no limit, or has never come near it.
func (h *hitSearch) reachedLimitOnV1(cgroup string) node.Bytes {
	limit := h.memoryLimit(cgroup)
	if !isFinite(limit) || !h.counters.MayHaveReachedLimit(cgroup, limit.Or(0)) {
		return node.Bytes{}
	}
	return limit
}

// killsBelowOnV1 adds up the kills that a cgroup's limit may have caused, since each is counted in the victim's own cgroup alone.
func (h *hitSearch) killsBelowOnV1(cgroup string) (kills uint64) {
	if !h.reachedLimitOnV1(cgroup).Known() {
		return 0
	}
	victims := []string{cgroup, h.node.Kubelet.Cgroup, h.node.Runtime.Cgroup}
	for _, service := range h.servicesIn(cgroup, nil) {
		victims = append(victims, service.Cgroup)
	}
	slices.Sort(victims)
	for _, victim := range slices.Compact(victims) {
		hasOwnCause := victim != cgroup && h.reachedLimitOnV1(victim).Known()
		if node.IsWithin(victim, cgroup) && !hasOwnCause {
			events, err := h.counters.OOMEvents(victim)
			h.failed(err)
			kills += events.Kills
		}
	}
	for _, pod := range h.hits.Bystanders {
		if node.IsWithin(pod.Cgroup, cgroup) {
			kills += pod.Times
		}
	}
	return kills
}

func (h *hitSearch) killsAbove(cgroup string) {
	kills, reached, err := h.killsBelow(cgroup)
	if h.failed(err) {
		return
	}
	hit := node.LimitHit{Resource: node.Memory, Cgroup: cgroup, RoseAt: h.date(node.Memory, cgroup, reached)}
	hit.Times = min(kills, reached) // the first counts each process of a container that dies as a group
	if kills == 0 || reached == 0 {
		return
	}
	hit.Limit = h.memoryLimit(cgroup)
	if use, err := h.counters.MemoryUse(cgroup); !h.failed(err) {
		hit.Used = node.Measured(use.Unreclaimable())
	}
	if hit.HoldsPods = cgroup == "/" || h.holdsPods(cgroup); !hit.HoldsPods {
		hit.SetAt = UnitLimit(h.files, cgroup, unitfile.MemoryMaxKeys...)
	}
	if isFinite(hit.Limit) {
		h.hits.All = append(h.hits.All, hit)
	}
}

func (h *hitSearch) holdsPods(cgroup string) bool {
	return node.IsWithin(h.node.PodRoot, cgroup) || node.IsWithin(cgroup, h.node.PodRoot)
}

// killsBelow returns the kills in and below a cgroup, and the times that its own limit was the one reached.
func (h *hitSearch) killsBelow(cgroup string) (kills, reached uint64, err error) {
	if h.hierarchy.Mode != cgroupfs.V2 {
		kills = h.killsBelowOnV1(cgroup)
		return kills, kills, nil
	}
	events, err := h.counters.OOMEvents(cgroup)
	if err != nil || events.Kills == 0 {
		return 0, 0, err
	}
	own, err := h.counters.OwnOOMs(cgroup)
	h.failed(err)
	if h.holdsPods(cgroup) {
		events.Reached = 0 // without a count of its own, that is more likely its pods'
	}
	return events.Kills, own.Or(events.Reached), nil
}

// refusals looks for the limit from c upwards, as older kernels count a refusal where the fork was tried.
func (h *hitSearch) refusals(pod *node.Pod, c node.Container) {
	start := cmp.Or(c.Inner, c.Cgroup)
	times, err := h.counters.ForkRefusals(start)
	if h.failed(err) {
		return
	}
	hit := node.LimitHit{Resource: node.Pids, Times: times, RoseAt: h.date(node.Pids, start, times)}
	if times == 0 {
		return
	}
	fullest := 0.0
	for cgroup, isTop := start, false; !isTop; cgroup, isTop = path.Dir(cgroup), cgroup == "/" {
		limit, err := h.counters.Read(cgroup, counters.PidsLimit)
		if h.failed(err) || !isFinite(limit) {
			continue
		}
		used, err := h.counters.Read(cgroup, counters.PidsUsed)
		h.failed(err)
		peak, _ := h.counters.Read(cgroup, counters.PidsPeak) // it only helps to pick among limits
		if share := float64(max(used.Or(0), peak.Or(0))+1) / float64(limit.Or(0)+1); share > fullest {
			fullest = share
			hit.Cgroup = cgroup
			hit.Limit = limit
			hit.Used = used
		}
	}
	switch {
	case pod == nil:
	case !node.IsWithin(hit.Cgroup, pod.Cgroup) && !node.IsWithin(hit.Cgroup, c.Cgroup):
		hit.Victim = pod.Subject()
	case hit.Cgroup == pod.Cgroup:
		hit.Pod = pod
	default:
		hit.Pod = pod
		hit.Container = c.Label()
	}
	if hit.Cgroup != "" {
		h.hits.All = append(h.hits.All, hit)
	}
}
