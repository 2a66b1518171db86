package publisher

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

const (
	webUID       = "0b8f2c1e-7a4d-4e55-9c3a-1d2e3f405162"
	webPodCgroup = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0b8f2c1e_7a4d_4e55_9c3a_1d2e3f405162.slice"
	webCgroup    = webPodCgroup + "/cri-containerd-abc.scope"
)

var (
	mismatch = report.Finding{ID: report.DriverMismatch, Subject: "node", Area: "driver", Severity: report.SeverityCritical, Summary: "the drivers differ"}
	swapping = report.Finding{
		ID: report.PodSwapping, Subject: "shop/web", Pod: "shop/web", Cgroup: webCgroup,
		Area: "swap", Severity: report.SeverityWarning, Summary: "pod shop/web holds 4 MiB of swap",
	}
)

func killAtOwnLimit(pod string) report.Kill {
	return report.Kill{
		Time: time.Now(), Cause: report.KilledAtLimit, Pod: pod, Container: "app", Cgroup: webCgroup,
		Limit: &report.KillLimit{Cgroup: webCgroup, Bytes: report.Measured(64 << 20)},
	}
}

func TestQuietNodeSendsOnlyHeartbeats(t *testing.T) {
	withRig(t, func(r *rig) {
		started := time.Now()
		r.pass(time.Hour)
		r.expectStatuses("False False False False")
		if r.cluster.patches < 11 || r.cluster.patches > 13 || r.cluster.eventRequests > 0 {
			r.Errorf("%d patches and %d requests for Events in an hour, want about 12 and none", r.cluster.patches, r.cluster.eventRequests)
		}
		c := r.cluster.conditions[0]
		if !c.LastTransitionTime.Time.Equal(started) || time.Since(c.LastHeartbeatTime.Time) > 6*time.Minute {
			r.Errorf("want the first transition and a recent heartbeat: %v", c)
		}
	})
}

func TestFindingSetsItsConditionAndEvents(t *testing.T) {
	withRig(t, func(r *rig) {
		r.pass(time.Minute)
		r.daemon.raise(mismatch)
		r.pass(2 * time.Second)
		r.expectStatuses("True False False False")
		if got := r.cluster.conditions[0].Message; got != "driver-mismatch: the drivers differ" {
			r.Errorf("the message is %q", got)
		}
		event := r.expectOneEvent("kube-system", 1)
		if event.Reason != "DriverMismatch" || event.InvolvedObject.UID != "node1" || event.Source.Host != "node1" {
			r.Errorf("got %v", event)
		}

		r.daemon.clear(mismatch)
		r.pass(minPatchInterval + time.Second)
		r.expectStatuses("False False False False")
		if got := r.eventsIn("kube-system"); len(got) != 2 {
			r.Errorf("want a second Event, which resolves the first: %v", got)
		}
	})
}

func TestConditionsAreUnknownWithoutDaemonOrPublisher(t *testing.T) {
	withRig(t, func(r *rig) {
		r.daemon.change(func() { r.daemon.isDown = true })
		r.pass(pollInterval)
		r.expectStatuses("Unknown Unknown Unknown Unknown")
		r.daemon.change(func() { r.daemon.isDown = false })
		r.pass(pollInterval)
		r.expectStatuses("False False False False")
		r.daemon.change(func() { r.daemon.report = report.Report{} })
		r.pass(pollInterval)
		r.expectStatuses("Unknown Unknown Unknown Unknown")
		r.daemon.change(func() { r.daemon.report.SchemaVersion = report.SchemaVersion })
		r.pass(pollInterval)
		r.expectStatuses("False False False False")
		if err := r.stop(); err != nil {
			r.Error(err)
		}
		r.expectStatuses("Unknown Unknown Unknown Unknown")
	})
}

func TestConditionOfAnArea(t *testing.T) {
	ignored, informative, ofWorkload := swapping, swapping, swapping
	ignored.Ignored = true
	informative.Severity = report.SeverityInfo
	ofWorkload.Area = "workload"
	unread := []report.Gap{{Blocking: true, Area: "swap"}}
	for name, c := range map[string]struct {
		report report.Report
		want   corev1.ConditionStatus
	}{
		"findings that do not count": {report.Report{Findings: []report.Finding{mismatch, ignored, informative, ofWorkload}}, "False"},
		"gaps that do not count":     {report.Report{Unknown: []report.Gap{{Area: "swap"}, {Blocking: true, Area: "memory"}}}, "False"},
		"a gap in the area":          {report.Report{Unknown: unread}, "Unknown"},
		"a gap in every area":        {report.Report{Unknown: []report.Gap{{Blocking: true}}}, "Unknown"},
		"a finding beside a gap":     {report.Report{Unknown: unread, Findings: []report.Finding{swapping}}, "True"},
	} {
		if got := conditionOf(c.report, areas[1]); got.Status != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestChangingFigureWaitsForTheHeartbeat(t *testing.T) {
	withRig(t, func(r *rig) {
		for i := range 240 {
			f := swapping
			f.Summary = fmt.Sprint(i, " MiB")
			r.daemon.change(func() { r.daemon.report.Findings = []report.Finding{f} })
			r.pass(time.Second)
		}
		if r.cluster.patches != 2 {
			r.Errorf("%d patches, want the first and one for the finding", r.cluster.patches)
		}
	})
}

func TestStormStaysWithinTheRateAndSparesOthers(t *testing.T) {
	withRig(t, func(r *rig) {
		const seconds = 600
		for i := range seconds {
			for j := range 5 {
				r.daemon.kills.Add(killAtOwnLimit(fmt.Sprintf("noisy/job-%d-%d", i, j)))
			}
			if i%2 == 0 {
				r.daemon.raise(mismatch)
			} else {
				r.daemon.clear(mismatch)
			}
			if i == seconds-40 {
				r.daemon.kills.Add(killAtOwnLimit("shop/web"))
			}
			r.pass(time.Second)
		}
		r.expectOneEvent("shop", 1)
		if got, most := r.cluster.eventRequests, eventBurst+int(seconds*time.Second/eventInterval); got > most {
			r.Errorf("%d requests for Events, want at most %d", got, most)
		}
		if got, most := r.cluster.patches, 1+int(seconds*time.Second/minPatchInterval); got > most {
			r.Errorf("%d patches, want at most %d", got, most)
		}
		if got := len(r.publisher.queue.series); got > maxSeries || !strings.Contains(r.log.String(), "the queue is full") {
			r.Errorf("the queue holds %d, and the log says %s", got, &r.log)
		}
	})
}

func TestCatchesUpAfterAnOutage(t *testing.T) {
	withRig(t, func(r *rig) {
		r.cluster.change(func() { r.cluster.failure = errDown })
		r.daemon.raise(mismatch)
		for range 30 {
			r.daemon.kills.Add(killAtOwnLimit("shop/web"))
			r.pass(time.Minute)
		}
		if attempts := r.cluster.patches + r.cluster.eventRequests; attempts > 80 {
			r.Errorf("%d attempts in 30 minutes", attempts)
		}
		if lines := strings.Count(r.log.String(), "cannot"); lines != 2 {
			r.Errorf("want one line for the conditions and one for Events:\n%s", &r.log)
		}
		r.cluster.change(func() { r.cluster.failure = nil })
		r.pass(2*time.Minute + time.Second)
		r.expectStatuses("True False False False")
		r.expectOneEvent("shop", 30)
		r.expectOneEvent("kube-system", 2) // with one reminder
	})
}

func TestRefusedNamespaceHoldsUpNoOther(t *testing.T) {
	withRig(t, func(r *rig) {
		r.cluster.change(func() {
			r.cluster.refusals = map[string]error{
				"gone":  apierrors.NewNotFound(corev1.Resource("namespaces"), "gone"),
				"quota": apierrors.NewForbidden(corev1.Resource("events"), "x", errDown),
			}
		})
		r.daemon.kills.Add(killAtOwnLimit("gone/web"), killAtOwnLimit("quota/web"))
		r.pass(10 * time.Minute)
		r.daemon.kills.Add(killAtOwnLimit("shop/web"))
		r.pass(2 * time.Second)
		r.expectOneEvent("shop", 1)

		r.cluster.change(func() { r.cluster.refusals = nil })
		r.pass(2 * minRepeatInterval)
		r.expectOneEvent("quota", 1)
		if got := r.eventsIn("gone"); len(got) > 0 {
			r.Errorf("it kept trying a namespace that was gone: %v", got)
		}
	})
}

func TestRestartDuplicatesNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.daemon.raise(mismatch)
		for range 3 {
			r.daemon.kills.Add(killAtOwnLimit("shop/web"))
			r.pass(2 * time.Minute)
		}
		r.restart()
		r.pass(time.Minute)
		r.expectOneEvent("shop", 3)
		r.expectOneEvent("kube-system", 1)

		// A new daemon raises the finding again, and has forgotten the kills.
		r.daemon = newFakeDaemon()
		r.daemon.raise(mismatch)
		r.restart()
		r.pass(time.Minute)
		r.expectOneEvent("shop", 3)
		r.expectOneEvent("kube-system", 1)
	})
}

func TestBrokenStreamResumesAtItsCursor(t *testing.T) {
	withRig(t, func(r *rig) {
		r.daemon.maxPerStream = 2
		for range 7 {
			r.daemon.kills.Add(killAtOwnLimit("shop/web"))
		}
		r.restart()
		r.pass(2 * minRepeatInterval)
		r.expectOneEvent("shop", 7)
	})
}

func TestOnlyActiveFindingsOutliveTheirEvents(t *testing.T) {
	withRig(t, func(r *rig) {
		r.daemon.raise(swapping)
		r.daemon.kills.Add(killAtOwnLimit("batch/job"))
		r.pass(eventLifetime + time.Second)
		r.cluster.change(func() { clear(r.cluster.events) })
		r.pass(reminderInterval * 6 / 5)
		if got := r.eventsIn("shop"); len(got) != 1 {
			r.Errorf("want the finding's Event again: %v", got)
		}
		r.restart()
		r.pass(time.Minute)
		if got := r.eventsIn("batch"); len(got) > 0 {
			r.Errorf("an expired Event came back: %v", got)
		}
	})
}
