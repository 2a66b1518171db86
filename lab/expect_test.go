//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// noPolling leaves events as the only way for the daemon to learn of a change.
const noPolling = "--poll-interval=0"

// watch is a running daemon, and the place in the journal where it started.
type watch struct {
	*doctor.Daemon
	since guest.Cursor
}

func startWatch(t *testing.T, daemon *doctor.Daemon, options doctor.Options) watch {
	t.Helper()
	return watch{Daemon: daemon, since: daemon.Start(t, options)}
}

// change is what the journal and the socket must both say about a finding.
type change struct {
	id, subject, severity string
	// triggers lists the acceptable ones. None means any.
	triggers []string
}

func (c change) concerns(finding doctor.Finding) bool {
	return finding.ID == c.id && finding.Subject == c.subject
}

// expectRaised waits for a finding to be raised, checks it in the journal, the
// events and the report, and returns the last two's view of it.
func (w watch) expectRaised(t *testing.T, want change) (doctor.Finding, doctor.Report) {
	t.Helper()
	alert := w.expectChange(t, want, doctor.Raised)
	if !alert.IsProblem() || alert.Message == "" || len(alert.MessageID) != 32 {
		t.Errorf("the entry needs a warning's priority or worse, a message and a message id: %+v", alert)
	}

	report := w.Report(t)
	index := slices.IndexFunc(report.Findings, want.concerns)
	if index < 0 {
		t.Fatalf("%s was raised for %s, but the report has %+v", want.id, want.subject, report.Findings)
	}
	finding := report.Findings[index]
	if finding.Severity != want.severity || finding.Ignored || len(finding.Evidence) == 0 || len(finding.Fix) == 0 {
		t.Errorf("want a %s finding with evidence and a fix, got %+v", want.severity, finding)
	}
	expectEqual(t, "the verdict", report.Verdict, want.severity)
	return finding, report
}

// expectCleared waits for a finding to be cleared, in the journal and on the socket.
func (w watch) expectCleared(t *testing.T, want change) {
	t.Helper()
	w.expectChange(t, want, doctor.Cleared)
	if findings := w.Report(t).Findings; slices.ContainsFunc(findings, want.concerns) {
		t.Errorf("%s was cleared, but the report has %+v", want.id, findings)
	}
}

func (w watch) expectChange(t *testing.T, want change, state doctor.State) doctor.Alert {
	t.Helper()
	alert := w.WaitAlert(t, w.since, want.id, state)
	t.Logf("%s %s by %s: %s", alert.Finding, alert.State, alert.Trigger, alert.Message)
	if len(want.triggers) > 0 && !slices.Contains(want.triggers, alert.Trigger) {
		t.Errorf("%s was %s by %s, want one of %v", want.id, state, alert.Trigger, want.triggers)
	}
	if want.subject != "node" {
		expectEqual(t, "the entry's pod", alert.Pod, want.subject)
	}
	events := w.Events(t)
	if !slices.ContainsFunc(events, func(event doctor.Event) bool {
		return want.concerns(event.Finding) && event.State == state && event.Trigger == alert.Trigger && !event.Time.IsZero()
	}) {
		t.Errorf("no event matches the entry %+v among %+v", alert, events)
	}
	return alert
}

// liftSwapLimit waits for the warning, which a first swapped page would otherwise race with.
func (w watch) liftSwapLimit(t *testing.T, n *node.Node, pod node.Pod, cgroup string) {
	t.Helper()
	n.WriteControl(t, cgroup+"/memory.swap.max", "max")
	w.expectChange(t, change{id: "pod-can-swap", subject: pod.Subject(), triggers: []string{"ebpf"}}, doctor.Raised)
}

// expectProblems checks which warnings and critical findings the daemon has
// raised since it started, in order, in the journal and in its events.
func (w watch) expectProblems(t *testing.T, ids ...string) {
	t.Helper()
	var logged, served []string
	for _, alert := range w.Alerts(t, w.since) {
		if alert.IsProblem() {
			logged = append(logged, alert.Finding)
		}
	}
	for _, event := range w.Events(t) {
		if event.State == doctor.Raised && event.Finding.Severity != "info" {
			served = append(served, event.Finding.ID)
		}
	}
	if !slices.Equal(logged, ids) || !slices.Equal(served, ids) {
		t.Errorf("the journal has raised %v and the socket %v, want %v", logged, served, ids)
	}
}

// waitHealthy waits until the daemon sees a healthy, running node with these pods.
func (w watch) waitHealthy(t *testing.T, pods ...node.Pod) doctor.Report {
	t.Helper()
	return w.WaitReport(t, "a healthy report of the running programs and pods", func(report doctor.Report) bool {
		for _, pod := range pods {
			if _, found := report.Pod(pod.Subject()); !found {
				return false
			}
		}
		return report.Verdict == "healthy" && report.Kubelet.Running && report.Runtime.Running
	})
}

// expectBPF checks that eBPF works or, if denied, that status says why not and
// what stands in for it.
func (w watch) expectBPF(t *testing.T, n *node.Node, denied bool) {
	t.Helper()
	report, _ := w.Command(t, "status")
	source, _ := report.Source("ebpf")
	if !denied {
		if !source.Working {
			t.Fatalf("eBPF does not work: %+v", source)
		}
		return
	}
	if source.Working || source.Why == "" || source.Fallback == "" {
		t.Fatalf("want eBPF off, with a reason and a stand-in, got %+v", source)
	}
	expectMentions(t, "the text of status", n.Try(t, "cgdoctor status").Stdout, source.Fallback)
}

func expectEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

func expectMentions(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	unwrapped := strings.Join(strings.Fields(text), " ") // text output may break a phrase across lines
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) && !strings.Contains(unwrapped, phrase) {
			t.Errorf("%s does not mention %q:\n%s", what, phrase, text)
		}
	}
}

// settingInFile is the setting that the line of path holding key should yield.
func settingInFile(t *testing.T, n *node.Node, path, key string, value node.Driver) doctor.Setting {
	t.Helper()
	before, _, found := strings.Cut(n.ReadFile(t, path), key)
	if !found {
		t.Fatalf("%s has no %s", path, key)
	}
	return doctor.Setting{Value: string(value), From: "file", Path: path, Line: strings.Count(before, "\n") + 1}
}
