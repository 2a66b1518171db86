package collector

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit"
	"github.com/cgdoctor/cgdoctor/internal/audit/kills"
	"github.com/cgdoctor/cgdoctor/internal/eventsource"
	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/facts/pods"
	"github.com/cgdoctor/cgdoctor/internal/lifecycle"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/history"
	"github.com/cgdoctor/cgdoctor/internal/output/metrics"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
	"github.com/cgdoctor/cgdoctor/internal/reload"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/schedule"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/watch"
)

// loop applies what was read, judges the node and publishes the outcome. One goroutine
// does that and owns the state. Nothing that it calls waits on another program.
type loop struct {
	// These are set once, and are safe for concurrent use.
	files        *host.Files
	asker        ask.Asker
	startWatcher watch.Starter
	sources      eventsource.Sources
	scheduler    *schedule.Scheduler
	kernel       *eventsource.Kernel
	reloader     *reload.Reloader
	fileAudit    *audit.Files
	limitAudit   *audit.Limits
	jobs         jobs
	events       *history.Log[report.Event]
	changes      *history.Log[report.Change]
	kills        *history.Log[report.Kill]
	killRecorder *kills.Recorder
	killCounts   metrics.Kills
	started      time.Time
	snapshot     atomic.Pointer[snapshot]
	names        atomic.Pointer[pods.Names]

	// Work reaches the goroutine through these.
	calls        chan func()
	kernelEvents chan bpf.Event
	cgroupEvents chan watch.CgroupEvent

	// The rest is the goroutine's own.
	scanner      *facts.Scanner
	memo         rules.Memo
	ledger       lifecycle.Ledger
	changeBudget lifecycle.ChangeBudget
	attribution  audit.Attribution
	swapAudit    audit.Swap
	// cgroupWatcher is the fallback for the cgroup sensor, and is nil while that works.
	cgroupWatcher *watch.Cgroups
	// hasScanned is set from a scan of the pods until the judgement that follows it.
	hasScanned bool
}

// snapshot is the outcome of one judgement. It is never changed.
type snapshot struct {
	audit.View
	config *facts.Configuration
	active lifecycle.Active
	gaps   []node.Gap
	causes audit.Causes
}

func (s *snapshot) judgement() rules.Judgement {
	return rules.Judgement{Findings: s.active.All(), Gaps: s.gaps}
}

func (l *loop) view() audit.View {
	var view audit.View
	if current := l.snapshot.Load(); current != nil {
		view = current.View
	}
	view.Names = l.names.Load()
	return view
}

func (l *loop) run(ctx context.Context) {
	defer l.closeCgroupWatcher()
	names := l.scanner.Pods.FollowNames(ctx, l.startWatcher)
	for {
		select {
		case <-ctx.Done():
			return
		case call := <-l.calls:
			call()
		case event := <-l.kernelEvents:
			l.onKernelEvents(event)
		case event := <-l.cgroupEvents:
			l.onCgroupEvents(event)
		case found := <-names:
			l.names.Store(&found)
			if l.scanner.Pods.SetNames(found) {
				l.judge(report.ByFsnotify)
			}
		}
	}
}

// do runs a function on the loop, and waits for it. It reports false if the loop or ctx ended first.
func (l *loop) do(ctx context.Context, call func()) bool {
	done := make(chan struct{})
	select {
	case l.calls <- func() { call(); close(done) }:
		<-done
		return true
	case <-l.scheduler.Context().Done():
	case <-ctx.Done():
	}
	return false
}

// judge applies the rules to what is known, and publishes the outcome.
func (l *loop) judge(trigger report.Trigger) {
	n := l.scanner.NodeAfterEvents()
	judgement, podJudgements := l.memo.Judge(n)
	events := eventsOf(n, l.ledger.Update(n, judgement, podJudgements, trigger))

	next := &snapshot{
		View:   audit.View{Node: n, Hierarchy: l.scanner.Hierarchy()},
		config: l.scanner.Configuration(), active: l.ledger.Active(), gaps: append(judgement.Gaps, l.ledger.Gaps()...),
	}
	var changes []report.Change
	next.causes, changes = l.attribution.Judged(events, next.active.Has, l.hasRestarted(next.config))
	l.lookForEvictions(n, trigger)
	// The report first, so that whoever reacts to an alert finds it there.
	l.snapshot.Store(next)
	l.recordChanges(changes)
	l.events.Add(events...)
	l.planNextWork(n.Time, trigger)
}

func eventsOf(n *node.Node, transitions []lifecycle.Transition) (events []report.Event) {
	wording := rules.NewWording(n)
	for _, t := range transitions {
		events = append(events, report.Event{Time: n.Time, State: t.State, Trigger: t.Trigger, Finding: view.Finding(n, wording.Of(t.Finding))})
	}
	return events
}

// hasRestarted reports whether the kubelet or the runtime is another process than at the last judgement.
func (l *loop) hasRestarted(config *facts.Configuration) bool {
	last := l.snapshot.Load()
	if last == nil {
		return false
	}
	return config.Kubelet.PID != last.config.Kubelet.PID || config.Runtime.PID != last.config.Runtime.PID
}

// planNextWork asks for whatever a judgement has made due.
func (l *loop) planNextWork(now time.Time, trigger report.Trigger) {
	if wait, isPlanned := l.scanner.Pods.NextFollowUp(); isPlanned {
		l.jobs.followUp.Retry(wait)
	}
	if wait, isPlanned := l.ledger.NextExpiry(now); isPlanned {
		l.jobs.expire.Retry(wait)
	}
	if wait, isPlanned := l.ledger.NextSettled(now); isPlanned {
		l.reloader.RequestAfter(wait, report.ByPoll) // without D-Bus, only a new reading shows that it has lasted
	}
	if !l.hasScanned {
		return
	}
	l.hasScanned = false
	if trigger != report.ByStartup {
		l.outdate(facts.Scanned, trigger)
	}
	if !l.kernel.Has(bpf.LimitSensor) { // only a sweep then sees a limit change
		l.limitAudit.Lost()
	}
	l.limitAudit.Sweep()
}

func (l *loop) onConfiguration(reading reload.Reading) {
	l.attribution.Add(reading.Changes...)
	l.attribution.SetNextStart(reading.Causes)
	l.scanner.Configure(reading.Config)
	l.judge(reading.Trigger)
	if reading.Trigger != report.ByPoll { // which has asked already
		l.outdate(facts.Configured, reading.Trigger)
	}
}

func (l *loop) onLimits(update audit.LimitUpdate) {
	for _, cgroup := range update.Cgroups {
		l.scanner.Pods.Reread(cgroup)
	}
	l.attribution.Add(update.Changes...)
	trigger := l.triggerOf(bpf.LimitSensor)
	l.judge(trigger)
	if len(update.Changes) > 0 || update.WasTuned {
		l.outdate(facts.LimitWritten, trigger)
	}
}

// triggerOf is eBPF while a sensor works, and else the poll that takes its place.
func (l *loop) triggerOf(sensor bpf.Sensor) report.Trigger {
	if l.kernel.Has(sensor) {
		return report.ByEBPF
	}
	return report.ByPoll
}

// compareSwap records the changes of swap that no sensor has told of.
func (l *loop) compareSwap() { l.attribution.Add(l.swapAudit.Compare(l.scanner.Swap())...) }

// recordChanges publishes the changes that have just been judged, as far as their writers have entries left.
func (l *loop) recordChanges(changes []report.Change) {
	for _, change := range changes {
		if l.changeBudget.Admit(change) {
			l.changes.Add(change)
		} else {
			l.jobs.summarize.Retry(0)
		}
	}
}

func (l *loop) recordSummaries() {
	summaries, next := l.changeBudget.Due(time.Now())
	l.changes.Add(summaries...)
	if !next.IsZero() {
		l.jobs.summarize.Retry(time.Until(next))
	}
}
