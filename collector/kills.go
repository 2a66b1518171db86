package collector

import (
	"context"
	"slices"
	"time"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit/timeline"
	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/facts/usage"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/schedule"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
)

const (
	// sampleInterval is how often the signs of strain are read.
	sampleInterval = 15 * time.Second
	// evictionDelay lets the kubelet log an eviction, and evictionPause spaces the runs of journalctl.
	evictionDelay, evictionPause = 3 * time.Second, 10 * time.Second
	// The rules get the latest kills of each cause, so that a storm of one hides no other.
	judgedKillsPerCause = 32
)

func (l *loop) addKillJobs() {
	l.jobs.sample = l.scheduler.Add(schedule.Task{Name: "the signs of strain", Every: sampleInterval, Run: l.sample})
	l.jobs.evictions = l.scheduler.Add(schedule.Task{Name: "the kubelet's evictions", Pause: evictionPause, Run: l.readEvictions})
	l.jobs.judgeKills = l.scheduler.Add(schedule.Task{Name: "the kills", Pause: time.Second, Run: l.judgeKills})
	l.jobs.countKills = l.scheduler.Add(schedule.Task{Name: "the counted kills", Run: func(context.Context, schedule.Reason) {
		l.killRecorder.Count(l.view(), !l.kernel.Has(bpf.OOMSensor))
	}})
}

// sample has those facts read again for which there are signs that they have moved.
func (l *loop) sample(context.Context, schedule.Reason) {
	view := l.view()
	if view.Hierarchy == nil || !view.Node.Kubelet.Found {
		return
	}
	signs := usage.ReadSigns(l.inputFor(view.Node, view.Hierarchy))
	l.killRecorder.NoteUnused(signs.Unused)
	for event, isShown := range map[facts.Event]bool{
		facts.MemoryLow: signs.LowMemory, facts.PidsLow: signs.LowPids, facts.MemoryWaits: signs.MemoryWaits, facts.CPUWaits: signs.CPUWaits,
	} {
		if isShown {
			l.outdate(event, report.ByPoll)
		}
	}
}

// lookForEvictions has the kubelet's log read if a pod has left since the last judgement.
func (l *loop) lookForEvictions(n *node.Node, trigger report.Trigger) {
	last := l.view().Node
	if last == nil {
		return
	}
	if gone := n.Tree.Gone(&last.Tree.Census); len(gone) > 0 {
		l.killRecorder.NoteGone(gone)
		l.jobs.evictions.RequestAfter(evictionDelay, trigger)
	}
}

func (l *loop) readEvictions(ctx context.Context, _ schedule.Reason) {
	if journal, isLive := l.asker.(ask.Journal); isLive {
		err := l.killRecorder.ReadEvictions(ctx, journal)
		l.sources.Health.Set(report.Evictions, err, "nothing, so evictions are not recorded")
	}
}

// onKill may be called from any goroutine.
func (l *loop) onKill(kill report.Kill) {
	l.killCounts.Add(kill)
	l.kills.Add(kill)
	trigger := report.ByEBPF
	if kill.Victim == nil {
		trigger = report.ByPoll
	}
	l.jobs.judgeKills.Request(trigger)
}

func (l *loop) judgeKills(ctx context.Context, reason schedule.Reason) {
	var latest []report.Kill
	taken := map[report.KillCause]int{}
	for _, kill := range slices.Backward(slices.Collect(l.kills.Read(ctx, "", false))) {
		if taken[kill.Cause] < judgedKillsPerCause {
			taken[kill.Cause]++
			latest = append(latest, kill)
		}
	}
	slices.Reverse(latest)
	l.do(ctx, func() {
		l.scanner.SetKills(latest)
		l.judge(reason.Trigger)
	})
}

// restoreCauses takes from the journal who caused the faults that the daemon found as it started.
func (l *loop) restoreCauses(ctx context.Context) {
	journal, isLive := l.asker.(ask.Journal)
	if !isLive || !slices.ContainsFunc(l.snapshot.Load().active.All(), rules.Finding.Alarming) {
		return
	}
	causes, _ := timeline.Causes(ctx, l.files.Untraced(), journal) // the findings then name no writer
	l.do(ctx, func() {
		l.attribution.Restore(causes, l.ledger.Active().All())
		l.judge(report.ByPoll)
	})
}
