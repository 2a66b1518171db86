package publisher

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"
)

const (
	component = "cgdoctor"
	// After a burst of eventBurst Events, one is written in each eventInterval.
	eventBurst    = 25
	eventInterval = 10 * time.Second
	// batchDelay lets the daemon's history arrive in full, so that each Event is written once, with its final count.
	batchDelay = time.Second
	// The API server limits reportingInstance to maxInstanceBytes, and an object's name to 253.
	maxInstanceBytes   = 128
	maxNamePrefixBytes = 200
)

// sendEvents writes the queue's Events until ctx ends.
func (p *publisher) sendEvents(ctx context.Context) {
	limiter := flowcontrol.NewTokenBucketRateLimiter(float32(1/eventInterval.Seconds()), eventBurst)
	failures := failureLog{log: p.log, task: "write Events"}
	backoff := newBackoff()
	for limiter.Wait(ctx) == nil {
		s, ok := p.waitForSeries(ctx)
		if !ok {
			return
		}
		err := p.write(ctx, s)
		if ctx.Err() != nil {
			return
		}
		failures.record(err)
		switch {
		case err == nil, isHopeless(err):
			p.queue.done(s)
			backoff = newBackoff()
		case apierrors.IsForbidden(err):
			// It may be one namespace's quota or policy, which must not hold up the others.
		default:
			sleep(ctx, backoff.Step())
		}
		if dropped := p.queue.takeDropped(); dropped > 0 {
			p.log.Printf(`the queue is full: dropped %d Events, which "cgdoctor why" still shows`, dropped)
		}
	}
}

// waitForSeries reports false if ctx ends before one is due.
func (p *publisher) waitForSeries(ctx context.Context) (series, bool) {
	for {
		select {
		case <-p.queue.added:
			sleep(ctx, batchDelay)
		default:
		}
		if s, ok := p.queue.next(time.Now()); ok {
			return s, ctx.Err() == nil
		}
		select {
		case <-p.queue.added:
			sleep(ctx, batchDelay)
		case <-time.After(eventInterval):
		case <-ctx.Done():
			return series{}, false
		}
	}
}

// write creates or updates an Event. An earlier run may have created it, and the API server may have expired it.
func (p *publisher) write(ctx context.Context, s series) error {
	event := s.event(p.node)
	if s.sentCount > 0 {
		if err := p.cluster.patchEvent(ctx, event); !apierrors.IsNotFound(err) {
			return err
		}
	}
	err := p.cluster.createEvent(ctx, event)
	if apierrors.IsAlreadyExists(err) {
		return p.cluster.patchEvent(ctx, event)
	}
	return err
}

func (s series) event(node string) *corev1.Event {
	// Like the kubelet, it gives the node's name as its UID. A node's Events name
	// pods of any namespace, so they are kept out of "default", where tenants may
	// be. The API server allows kube-system for an Event that has an EventTime.
	object := corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node, UID: types.UID(node)}
	namespace := metav1.NamespaceSystem
	if s.pod != (pod{}) {
		object = corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: s.pod.namespace, Name: s.pod.name, UID: types.UID(s.pod.uid)}
		namespace = s.pod.namespace
	}
	return &corev1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: namespace, Name: s.eventName(object)},
		InvolvedObject:      object,
		Type:                s.eventType,
		Action:              string(s.action),
		Reason:              s.reason,
		Message:             s.message,
		Count:               s.count,
		EventTime:           metav1.NewMicroTime(s.first),
		FirstTimestamp:      metav1.NewTime(s.first),
		LastTimestamp:       metav1.NewTime(s.time),
		Source:              corev1.EventSource{Component: component, Host: node},
		ReportingController: component,
		ReportingInstance:   node[:min(len(node), maxInstanceBytes)],
	}
}

// eventName is the same after a restart, which therefore duplicates no Event.
// A new daemon raises the active findings again, so their time is left out. It
// does not know the earlier kills, so its own get an Event and a count of their own.
func (s series) eventName(object corev1.ObjectReference) string {
	identity := fmt.Appendln(nil, object.UID, s.action, s.reason, s.subject)
	if s.action == sawKill {
		identity = fmt.Appendln(identity, s.first.UnixNano())
	}
	hash := sha256.Sum256(identity)
	prefix := strings.TrimRight(object.Name[:min(len(object.Name), maxNamePrefixBytes)], ".-")
	return fmt.Sprintf("%s.%x", prefix, hash[:8])
}
