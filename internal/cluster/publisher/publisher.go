// Package publisher follows a cgdoctor daemon's socket, and writes what it finds
// to the API server as Events and node conditions. It reads nothing from the node
// or the cluster.
package publisher

import (
	"context"
	"fmt"
	"iter"
	"log"
	"math"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

const (
	daemonTimeout  = 30 * time.Second
	reconnectDelay = 2 * time.Second
	// reminderInterval renews the Events of active findings well before they expire.
	reminderInterval = eventLifetime / 3
	// stopTimeout fits into the time that the unit and the pod allow for stopping.
	stopTimeout = 10 * time.Second
)

// daemon is the part of [client.Client] that the publisher uses.
type daemon interface {
	Overview(ctx context.Context, ignore ...string) (report.Overview, error)
	FollowEvents(ctx context.Context, after string) iter.Seq2[report.Event, error]
	FollowKills(ctx context.Context, after string) iter.Seq2[report.Kill, error]
}

// cluster is all that a running publisher asks of the API server.
type cluster interface {
	setConditions(ctx context.Context, node string, conditions []corev1.NodeCondition) error
	createEvent(ctx context.Context, event *corev1.Event) error
	patchEvent(ctx context.Context, event *corev1.Event) error
}

type publisher struct {
	node    string
	daemon  daemon
	cluster cluster
	log     *log.Logger
	queue   *queue
	// findingChanged makes the conditions be checked before the next poll.
	findingChanged chan struct{}
}

func newPublisher(node string, daemon daemon, cluster cluster, logger *log.Logger) *publisher {
	return &publisher{
		node: node, daemon: daemon, cluster: cluster, log: logger,
		queue: newQueue(), findingChanged: make(chan struct{}, 1),
	}
}

// run publishes until ctx ends, and then sets the conditions to Unknown.
func (p *publisher) run(ctx context.Context) error {
	p.log.Printf("publishing for node %s", p.node)
	var workers sync.WaitGroup
	workers.Go(func() { follow(ctx, p.daemon.FollowEvents, p.onFinding) })
	workers.Go(func() { follow(ctx, p.daemon.FollowKills, p.onKill) })
	workers.Go(func() { p.remind(ctx) })
	workers.Go(func() { p.sendEvents(ctx) })
	last := p.keepConditions(ctx)
	workers.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	stopped := allUnknown("PublisherStopped", "cgdoctor-publisher has stopped")
	if err := p.cluster.setConditions(ctx, p.node, stamp(stopped, last, time.Now())); err != nil {
		return fmt.Errorf("stopped, but could not set the node conditions to Unknown: %w", err)
	}
	return nil
}

// follow hands on one of the daemon's histories, and resumes it after a break.
// handle returns the entry's cursor.
func follow[T any](ctx context.Context, open func(context.Context, string) iter.Seq2[T, error], handle func(T) string) {
	cursor := ""
	for {
		for entry, err := range open(ctx, cursor) {
			if err != nil {
				break // keepConditions reports a daemon that does not answer
			}
			cursor = handle(entry)
		}
		if !sleep(ctx, reconnectDelay) {
			return
		}
	}
}

func (p *publisher) onFinding(event report.Event) (cursor string) {
	p.queue.add(findingNotices(event)...)
	signal(p.findingChanged)
	return event.Cursor
}

func (p *publisher) onKill(kill report.Kill) (cursor string) {
	p.queue.add(killNotices(kill)...)
	return kill.Cursor
}

// remind keeps each active finding visible in "kubectl describe".
func (p *publisher) remind(ctx context.Context) {
	for sleep(ctx, wait.Jitter(reminderInterval, 0.1)) {
		current, err := p.askDaemon(ctx)
		if err != nil {
			continue // keepConditions reports it
		}
		for _, finding := range current.Findings {
			p.queue.add(findingNotices(report.Event{Time: time.Now(), State: report.Raised, Finding: finding})...)
		}
	}
}

func (p *publisher) askDaemon(ctx context.Context) (report.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	overview, err := p.daemon.Overview(ctx)
	if err == nil && overview.SchemaVersion != report.SchemaVersion {
		err = fmt.Errorf("its report has schema version %d; expected %d", overview.SchemaVersion, report.SchemaVersion)
	}
	return overview.Report, err
}

// newBackoff returns the delays after failed requests: from 1 s up to between 1 and 2 minutes.
func newBackoff() wait.Backoff {
	return wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 1, Steps: math.MaxInt, Cap: time.Minute}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// signal wakes the channel's reader, and never blocks.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// failureLog logs when a repeated task starts to fail, fails differently, or works again.
type failureLog struct {
	log  *log.Logger
	task string
	last string
}

func (f *failureLog) record(err error) {
	text := ""
	if err != nil {
		text = printable.Line(err.Error())
	}
	switch text {
	case f.last:
	case "":
		f.log.Printf("can %s again", f.task)
	default:
		f.log.Printf("cannot %s: %s", f.task, text)
	}
	f.last = text
}
