package publisher

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

const (
	// pollInterval catches what raises no finding: a daemon that has gone, or a file that cannot be read.
	pollInterval = 15 * time.Second
	// minPatchInterval limits the rate for a finding that flaps. Every watcher of nodes receives each patch.
	minPatchInterval = 10 * time.Second
	// heartbeatInterval is that of the kubelet and of node-problem-detector.
	heartbeatInterval = 5 * time.Minute
)

// area is one area of findings, with its condition.
type area struct {
	name      string
	condition corev1.NodeConditionType
	// healthyReason and faultReason are those of deploy/node-problem-detector.
	healthyReason, faultReason string
	healthyMessage             string
}

var areas = []area{
	{"driver", "CgroupDriverProblem", "CgroupDriversAgree", "CgroupDriverFault", "cgdoctor finds no problem with the cgroup drivers"},
	{"swap", "SwapProblem", "SwapFollowsPolicy", "SwapFault", "cgdoctor finds no problem with swap"},
	{"cgroup", "CgroupProblem", "CgroupsAreSound", "CgroupFault", "cgdoctor finds no problem with the cgroups"},
	{"memory", "MemoryProblem", "MemoryIsSufficient", "MemoryFault", "cgdoctor finds no problem with the node's memory"},
}

func conditionTypes() (names []string) {
	for _, a := range areas {
		names = append(names, string(a.condition))
	}
	return names
}

// condition is a node condition with what it is about.
type condition struct {
	corev1.NodeCondition
	// about names the finding or gap in the message. Unlike the message, it has no figures that change.
	about string
}

// conditionOf agrees with "cgdoctor status --only AREA".
func conditionOf(r report.Report, a area) condition {
	c := condition{NodeCondition: corev1.NodeCondition{Type: a.condition}}
	alarms := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool {
		return f.Area != a.name || !f.Alarming()
	})
	gap := slices.IndexFunc(r.Unknown, func(gap report.Gap) bool {
		return gap.Blocking && (gap.Area == "" || gap.Area == a.name)
	})
	switch {
	case len(alarms) > 0:
		worst := alarms[0]
		more := ""
		if len(alarms) > 1 {
			more = fmt.Sprintf(" (+%d more)", len(alarms)-1)
		}
		c.Status = corev1.ConditionTrue
		c.Reason = a.faultReason
		c.Message = fit(string(worst.ID)+": "+worst.Summary, more)
		c.about = fmt.Sprintln(worst.ID, worst.Subject, worst.Severity)
	case gap >= 0:
		c.Status = corev1.ConditionUnknown
		c.Reason = "NoVerdict"
		c.Message = fit("unknown: "+r.Unknown[gap].What+": "+r.Unknown[gap].Why, "")
	default:
		c.Status = corev1.ConditionFalse
		c.Reason = a.healthyReason
		c.Message = a.healthyMessage
	}
	return c
}

func allUnknown(reason, message string) (conditions []condition) {
	for _, a := range areas {
		conditions = append(conditions, condition{NodeCondition: corev1.NodeCondition{
			Type: a.condition, Status: corev1.ConditionUnknown, Reason: reason, Message: fit(message, ""),
		}})
	}
	return conditions
}

// stamp sets the times of the conditions, and returns them as the API server takes them.
// previous is empty, or in the same order.
func stamp(conditions, previous []condition, now time.Time) (stamped []corev1.NodeCondition) {
	for i := range conditions {
		c := &conditions[i]
		c.LastHeartbeatTime = metav1.NewTime(now)
		c.LastTransitionTime = metav1.NewTime(now)
		if len(previous) > 0 && previous[i].Status == c.Status {
			c.LastTransitionTime = previous[i].LastTransitionTime
		}
		stamped = append(stamped, c.NodeCondition)
	}
	return stamped
}

func sameState(a, b condition) bool {
	return a.Status == b.Status && a.Reason == b.Reason && a.about == b.about
}

func (p *publisher) currentConditions(ctx context.Context) (conditions []condition, err error) {
	current, err := p.askDaemon(ctx)
	if err != nil {
		return allUnknown("DaemonNotAnswering", "the cgdoctor daemon does not answer: "+err.Error()), err
	}
	for _, a := range areas {
		conditions = append(conditions, conditionOf(current, a))
	}
	return conditions, nil
}

// keepConditions writes the conditions at each change and heartbeat until ctx
// ends. It returns the last that it wrote.
func (p *publisher) keepConditions(ctx context.Context) (written []condition) {
	daemonFailures := failureLog{log: p.log, task: "reach the daemon"}
	patchFailures := failureLog{log: p.log, task: "write the node conditions"}
	backoff := newBackoff()
	var patchDue time.Time
	for {
		current, err := p.currentConditions(ctx)
		if ctx.Err() != nil {
			return written
		}
		daemonFailures.record(err)
		now := time.Now()
		if slices.EqualFunc(current, written, sameState) && now.Before(patchDue) {
			p.waitForChange(ctx)
			continue
		}

		err = p.cluster.setConditions(ctx, p.node, stamp(current, written, now))
		if ctx.Err() != nil {
			return written
		}
		patchFailures.record(err)
		if err != nil {
			patchDue = now // the server may have applied it, so even the old state must be sent again
			sleep(ctx, backoff.Step())
			continue
		}
		written = current
		patchDue = now.Add(wait.Jitter(heartbeatInterval, 0.1))
		backoff = newBackoff()
		sleep(ctx, minPatchInterval)
	}
}

// waitForChange waits at least a second, so that a storm of findings does not become a storm of reports.
func (p *publisher) waitForChange(ctx context.Context) {
	sleep(ctx, time.Second)
	select {
	case <-p.findingChanged:
	case <-time.After(pollInterval - time.Second):
	case <-ctx.Done():
	}
}
