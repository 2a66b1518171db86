package kills

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit"
	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/facts/usage"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// lowMemoryShare is the part of the machine below which a kill by a signal may be about memory.
const lowMemoryShare = 4

// record is a kill that has not been published yet.
type record struct {
	report.Kill
	context rules.KillContext
	owner   cgroupfs.Owner
	names   names
	// group is the cgroup of the victim's pod or unit.
	group string
}

func newRecord(view audit.View, kill report.Kill) *record {
	made := &record{Kill: kill, context: rules.KillContext{Node: view.Node}, group: kill.Cgroup}
	made.owner, _ = view.Hierarchy.Identify(kill.Cgroup)
	if made.owner.PodUID != "" {
		made.group = made.owner.PodCgroup
		made.context.PodCgroup = made.owner.PodCgroup
		made.takeNames(view)
		return made
	}
	made.Unit = view.UnitOf(kill.Cgroup)
	if above, _, found := strings.Cut(kill.Cgroup, "/"+made.Unit+"/"); found {
		made.group = above + "/" + made.Unit
	}
	return made
}

// isOfNode reports whether the victim is a pod or a node service, and not a user's session or another engine's container.
func (made *record) isOfNode(view audit.View) bool {
	isService := path.Ext(made.Unit) == ".service" && !strings.HasPrefix(made.Cgroup, "/user.slice/")
	return made.Pod != "" || isService || !view.Node.System.Systemd
}

// describe returns nil for an event that is no kill of ours.
func (r *Recorder) describe(s strike) *record {
	view := r.View()
	if view.Hierarchy == nil {
		return nil
	}
	made := newRecord(view, report.Kill{
		Time: s.at, Cgroup: s.Cgroup, Victim: &report.Process{PID: s.Victim.PID, Name: s.Victim.Comm}, WholeCgroup: s.Victim.WithCgroup,
		UsedBytes: node.Measured(s.Victim.Memory.Used), OwnLimitBytes: node.Measured(s.Victim.Memory.Limit),
	})
	if !made.takeNames(view) {
		made.names = containerdNames(r.Files.Untraced(), &view.Node.Runtime, made.owner.ContainerID)
		made.takeNames(view)
	}
	actor := audit.ActorOf(s.Actor)
	view.Describe(r.Files, &actor)
	switch {
	case s.Kind == bpf.KillSignal:
		isInternal := actor.Pod == made.Pod && (made.Pod != "" || actor.Unit == made.Unit && made.Unit != "")
		if !made.isOfNode(view) || isInternal || view.IsNodeProgram(actor) {
			return nil
		}
		r.describeSignal(view, made, s.Victim, actor)
	case s.Victim.AtLimit:
		if !made.isOfNode(view) {
			return nil
		}
		made.Trigger = &actor
		r.describeLimit(view, made, s.Path, s.Victim.Holder)
	default: // that the machine ran out matters, whoever died
		made.Trigger = &actor
		if s.Victim.InNUMANode {
			made.Note = "only the NUMA nodes that the trigger may use ran out"
		}
		r.describeMachine(view, made)
	}
	return made
}

func (r *Recorder) describeSignal(view audit.View, made *record, victim bpf.Victim, killer report.Actor) {
	made.Cause = report.KilledBySignal
	made.Killer = &killer
	switch {
	case victim.Signal == syscall.SIGTERM:
		made.Signal = "SIGTERM"
	case victim.WithCgroup:
		made.Signal = "cgroup.kill"
	default:
		made.Signal = "SIGKILL"
	}
	if usage.UnusedMemory(r.Files) < view.Node.Usage.Memory.Total/lowMemoryShare {
		r.addMemory(view, made, made.Cgroup, made.UsedBytes)
		r.addGrowth(view, made, "/", view.Node.Usage.Memory.Total)
	}
}

func (r *Recorder) describeMachine(view audit.View, made *record) {
	made.Cause = report.KilledByMachine
	r.addMemory(view, made, made.Cgroup, made.UsedBytes)
	made.context.Memory = usage.ReadMemory(r.input(view))
	r.addGrowth(view, made, "/", made.context.Memory.Total)
}

func (r *Recorder) describeLimit(view audit.View, made *record, cgroup string, charge bpf.Charge) {
	made.Cause = report.KilledAtLimit
	made.Limit = &report.KillLimit{Cgroup: cgroup, Bytes: node.Measured(charge.Limit)}
	if isOwn := node.IsWithin(cgroup, made.group) || cgroup == made.Cgroup; isOwn {
		r.addMemory(view, made, cgroup, node.Measured(charge.Used))
	} else {
		r.addMemory(view, made, made.Cgroup, made.UsedBytes)
		r.addGrowth(view, made, cgroup, charge.Limit)
	}
	r.addLimitSource(view, made)
}

// addMemory splits up what a cgroup used at the kill.
func (r *Recorder) addMemory(view audit.View, made *record, cgroup string, used node.Bytes) {
	bytes, isKnown := used.Get()
	if !isKnown {
		return
	}
	reader := counters.NewReader(r.Files, view.Hierarchy)
	use, err := reader.MemoryUseAtKill(cgroup, bytes)
	if pod := view.Node.Tree.Find(made.owner.PodCgroup); err != nil && pod != nil && !hasOtherApps(pod, made.owner.ContainerID) {
		use, err = reader.MemoryUseAtKill(pod.Cgroup, bytes) // it takes over what a removed container has left
	}
	if err == nil {
		made.Memory = usage.WithVolumes(r.Files, use, made.owner.PodUID)
	}
}

func hasOtherApps(pod *node.Pod, id string) bool {
	return slices.ContainsFunc(pod.Containers, func(c node.Container) bool { return c.IsRunningApp() && c.ID != id })
}

func (r *Recorder) addGrowth(view audit.View, made *record, below string, capacity uint64) {
	r.growth.sampleNow(r.input(view))
	if made.Memory != nil {
		r.growth.raise(made.group, made.Subject(), *made.Memory)
	}
	made.Grew = r.growth.most(below, capacity, made.Time)
}

// addLimitSource names the setting behind the limit, and the last change to it that the daemon saw.
func (r *Recorder) addLimitSource(view audit.View, made *record) {
	limit := made.Limit
	if _, isOfPods := view.Hierarchy.Identify(limit.Cgroup); !isOfPods {
		made.context.LimitAt = usage.UnitLimit(r.Files.Untraced(), limit.Cgroup, unitfile.MemoryMaxKeys...)
	}
	limit.SetBy = made.context.SetBy(&made.Kill)
	file := counters.NewReader(r.Files, view.Hierarchy).PathOf(limit.Cgroup, counters.MemoryLimit)
	setsReservation := func(setting report.SettingChange) bool { return strings.HasSuffix(setting.Key, "Reserved.memory") }
	for change := range r.Changes() {
		isOfPodRoot := limit.Cgroup == view.Node.PodRoot && slices.ContainsFunc(change.Settings, setsReservation)
		if change.Path == file || change.Path == made.context.LimitAt.Path || isOfPodRoot {
			change.Cursor = ""
			change.Missed = 0
			limit.Change = &change
		}
	}
	isWritten := limit.Change != nil && limit.Change.Kind == report.LimitChange
	if isWritten && !slices.ContainsFunc(limit.Change.Actors, view.IsNodeProgram) {
		limit.SetBy = "a write to " + file
	}
}

func (r *Recorder) publish(made *record) {
	if lost := r.lost.Swap(0); lost > 0 {
		made.Note = strings.TrimPrefix(fmt.Sprintf("%s; %d more kills came too fast to be recorded", made.Note, lost), "; ")
	}
	made.context.Word(&made.Kill)
	r.Publish(made.Kill)
}
