package collector

import (
	"errors"
	"time"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/source/watch"
)

// onKernelEvents handles one event and all that wait behind it, then judges once.
func (l *loop) onKernelEvents(event bpf.Event) {
	changed := false
	for waiting := len(l.inbox.kernel); ; waiting-- {
		changed = l.apply(event) || changed
		if waiting == 0 {
			break
		}
		event = <-l.inbox.kernel
	}
	if changed {
		l.judge(report.ByEBPF)
	}
	l.kernel.checkForLoss()
}

// apply reports whether the node is to be judged again.
func (l *loop) apply(event bpf.Event) bool {
	pods := l.scanner.Pods
	switch event.Kind {
	case bpf.Mkdir:
		return pods.Mkdir(event.Cgroup, event.ID)
	case bpf.Rmdir:
		return pods.Rmdir(event.Cgroup)
	case bpf.Populated, bpf.Unpopulated:
		return pods.Populated(event.Cgroup, event.Kind == bpf.Populated)
	case bpf.SwapOut:
		if !l.view().Node.System.Swap.On() {
			l.refreshSystem() // the page beat the news of swapon
		}
		return pods.SwapOut(event.Lineage)
	case bpf.Swapon, bpf.Swapoff:
		l.onSwapCall(event)
	}
	return false
}

// maxUnjudged is how long follow-ups may be read before their outcome is published.
const maxUnjudged = 2 * time.Second

// onFollowUp reads a few pods. A judgement costs as much as there are findings,
// so one serves all the pods that are due together.
func (l *loop) onFollowUp() {
	l.scanner.Pods.FollowUp(l.eventsWait)
	if moreAreDue := l.scheduleFollowUp(); !moreAreDue || time.Since(l.judgedAt) > maxUnjudged {
		l.judge(l.cgroupTrigger())
	}
}

// scheduleFollowUp reports whether the next one is due already.
func (l *loop) scheduleFollowUp() bool {
	wait, isPlanned := l.scanner.Pods.NextFollowUp()
	if isPlanned {
		l.followUp.Reset(wait)
	} else {
		l.followUp.Stop()
	}
	return isPlanned && wait <= 0
}

// onCgroupEvents is onKernelEvents for the inotify stand-in.
func (l *loop) onCgroupEvents(event watch.CgroupEvent) {
	changed, hierarchy := false, l.scanner.Hierarchy()
	for waiting := len(l.inbox.cgroups); hierarchy != nil && l.cgroupWatcher != nil; waiting-- {
		switch {
		case event.Lost:
			l.inbox.rescanSoon()
		case event.Removed:
			changed = l.scanner.Pods.Rmdir(event.Cgroup) || changed
		default:
			changed = l.addSubtree(hierarchy, event.Cgroup) || changed
		}
		if waiting == 0 {
			break
		}
		event = <-l.inbox.cgroups
	}
	if changed {
		l.judge(report.ByFsnotify)
	}
}

// addSubtree takes a new cgroup, and the children that were made before it was watched.
func (l *loop) addSubtree(hierarchy *cgroupfs.Hierarchy, top string) (changed bool) {
	_ = hierarchy.Walk(top, func(cgroup string, owner cgroupfs.Owner) { // the next scan reports a failure
		if owner.PodUID == "" || cgroup == owner.PodCgroup {
			if err := l.cgroupWatcher.Add(cgroup); err != nil {
				l.kernel.setStandInErr(err)
			}
		}
		changed = l.scanner.Pods.Mkdir(cgroup, 0) || changed
	})
	return changed
}

// afterScan points the sources of cgroup events at the hierarchy as it is now.
func (l *loop) afterScan() {
	hierarchy := l.scanner.Hierarchy()
	if hierarchy == nil {
		l.kernel.setStandInErr(errors.New("there is no cgroup hierarchy"))
		return
	}
	if l.kernel.setHierarchy(hierarchy); l.kernel.has(bpf.CgroupSensor) {
		l.closeCgroupWatcher()
	} else {
		l.kernel.setStandInErr(l.watchCgroups(hierarchy))
	}
	l.scanner.Pods.FollowSwapping()
}

func (l *loop) watchCgroups(hierarchy *cgroupfs.Hierarchy) error {
	mount, err := l.target.Files.Locate(hierarchy.Main.Point)
	if err != nil {
		return err
	}
	if l.cgroupWatcher == nil || l.cgroupWatcher.Mount() != mount {
		l.closeCgroupWatcher()
		if l.cgroupWatcher, err = watch.NewCgroups(mount, l.inbox.cgroups); err != nil {
			return err
		}
	}
	added, err := l.cgroupWatcher.Set(l.scanner.Pods.Folders())
	if added && err == nil {
		l.inbox.rescanSoon() // for what was made between the scan and the watch
	}
	return err
}

func (l *loop) closeCgroupWatcher() {
	if l.cgroupWatcher != nil {
		_ = l.cgroupWatcher.Close() // it is read-only
		l.cgroupWatcher = nil
	}
}
