package publisher

import (
	"context"
	"errors"
	"iter"
	"log"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/history"
)

// These tests run on a simulated clock. The lab has the same against a real API server.

var errDown = errors.New("connection refused")

// fakeDaemon has the real daemon's histories, and so its cursors.
type fakeDaemon struct {
	mu     sync.Mutex
	report report.Report
	isDown bool
	events *history.Log[report.Event]
	kills  *history.Log[report.Kill]
	// maxPerStream, if set, breaks each stream after so many entries.
	maxPerStream int
}

func newFakeDaemon() *fakeDaemon {
	return &fakeDaemon{report: report.Report{SchemaVersion: report.SchemaVersion}, events: history.NewEvents(), kills: history.NewKills()}
}

func (d *fakeDaemon) change(edit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
}

func (d *fakeDaemon) raise(f report.Finding) {
	d.change(func() { d.report.Findings = []report.Finding{f} })
	d.events.Add(report.Event{Time: time.Now(), State: report.Raised, Finding: f})
}

func (d *fakeDaemon) clear(f report.Finding) {
	d.change(func() { d.report.Findings = nil })
	d.events.Add(report.Event{Time: time.Now(), State: report.Cleared, Finding: f})
}

func (d *fakeDaemon) Overview(context.Context, ...string) (report.Overview, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isDown {
		return report.Overview{}, errDown
	}
	return report.Overview{Report: d.report}, nil
}

func (d *fakeDaemon) FollowEvents(ctx context.Context, after string) iter.Seq2[report.Event, error] {
	return stream(d.events.Read(ctx, after, true), d.maxPerStream)
}

func (d *fakeDaemon) FollowKills(ctx context.Context, after string) iter.Seq2[report.Kill, error] {
	return stream(d.kills.Read(ctx, after, true), d.maxPerStream)
}

func stream[T any](entries iter.Seq[T], limit int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		sent := 0
		for entry := range entries {
			if !yield(entry, nil) {
				return
			}
			sent++
			if sent == limit {
				break
			}
		}
		var zero T
		yield(zero, errDown)
	}
}

type fakeCluster struct {
	mu         sync.Mutex
	conditions []corev1.NodeCondition
	events     map[string]corev1.Event
	// patches and eventRequests count attempts.
	patches, eventRequests int
	// failure is the answer to all requests, and refusals to those for one namespace's Events.
	failure  error
	refusals map[string]error
}

func (c *fakeCluster) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
}

func (c *fakeCluster) setConditions(_ context.Context, _ string, conditions []corev1.NodeCondition) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.patches++
	if c.failure == nil {
		c.conditions = conditions
	}
	return c.failure
}

func (c *fakeCluster) createEvent(_ context.Context, event *corev1.Event) error {
	return c.store(event, false, apierrors.NewAlreadyExists(corev1.Resource("events"), event.Name))
}

func (c *fakeCluster) patchEvent(_ context.Context, event *corev1.Event) error {
	return c.store(event, true, apierrors.NewNotFound(corev1.Resource("events"), event.Name))
}

func (c *fakeCluster) store(event *corev1.Event, mustExist bool, otherwise error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eventRequests++
	key := event.Namespace + "/" + event.Name
	_, exists := c.events[key]
	switch {
	case c.failure != nil:
		return c.failure
	case c.refusals[event.Namespace] != nil:
		return c.refusals[event.Namespace]
	case exists != mustExist:
		return otherwise
	}
	c.events[key] = *event
	return nil
}

// rig is a publisher between the two fakes.
type rig struct {
	*testing.T
	daemon    *fakeDaemon
	cluster   *fakeCluster
	publisher *publisher
	log       strings.Builder
	stop      func() error
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, daemon: newFakeDaemon(), cluster: &fakeCluster{events: map[string]corev1.Event{}}}
		r.start()
		defer func() { _ = r.stop() }()
		test(r)
	})
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(r.Context())
	r.publisher = newPublisher("node1", r.daemon, r.cluster, log.New(&r.log, "", 0))
	ended := make(chan error)
	go func() { ended <- r.publisher.run(ctx) }()
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	synctest.Wait()
}

func (r *rig) restart() {
	r.Helper()
	if err := r.stop(); err != nil {
		r.Fatal(err)
	}
	r.start()
}

func (r *rig) pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// expectStatuses takes them in the order driver, swap, cgroup, memory.
func (r *rig) expectStatuses(want string) {
	r.Helper()
	var got []string
	for _, c := range r.cluster.conditions {
		got = append(got, string(c.Status))
	}
	if strings.Join(got, " ") != want {
		r.Errorf("the conditions are %v, want %s", got, want)
	}
}

func (r *rig) eventsIn(namespace string) []corev1.Event {
	return slices.DeleteFunc(slices.Collect(maps.Values(r.cluster.events)), func(e corev1.Event) bool { return e.Namespace != namespace })
}

func (r *rig) expectOneEvent(namespace string, count int32) corev1.Event {
	r.Helper()
	events := r.eventsIn(namespace)
	if len(events) != 1 || events[0].Count != count {
		r.Fatalf("%s has the Events %v, want one with the count %d", namespace, events, count)
	}
	return events[0]
}
