package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// publisherComponent is the reporting component of the publisher's Events.
const publisherComponent = "cgdoctor"

// podHistory is what the API server knows of where a pod has run. The zero value is no pod.
type podHistory struct {
	namespace, name string
	// nodes are in the order in which they had the pod. A StatefulSet's pod keeps its name when it moves.
	nodes []string
	// published holds the publisher's Events on the pod, by node.
	published map[string][]report.PodEvent
}

func (p podHistory) fullName() string {
	if p.name == "" {
		return ""
	}
	return p.namespace + "/" + p.name
}

// findPod fills in the nodes that a pod has run on, from its Events and its spec.
func (c *cluster) findPod(ctx context.Context, pod *podHistory) error {
	object, err := c.core.Pods(pod.namespace).Get(ctx, pod.name, metav1.GetOptions{})
	exists := err == nil
	if !exists && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot get pod %s: %w", pod.fullName(), err)
	}
	events, err := c.eventsOf(ctx, *pod)
	if err != nil {
		return fmt.Errorf("cannot list the Events of pod %s: %w", pod.fullName(), err)
	}
	pod.published = map[string][]report.PodEvent{}
	for _, event := range events {
		name := nodeNamedBy(event)
		if name == "" {
			continue
		}
		pod.nodes = append(pod.nodes, name)
		if componentOf(event) == publisherComponent {
			pod.published[name] = append(pod.published[name], report.PodEvent{Time: timeOf(event), Message: event.Message})
		}
	}
	if exists && object.Spec.NodeName != "" {
		pod.nodes = append(pod.nodes, object.Spec.NodeName)
	}
	switch {
	case len(pod.nodes) > 0:
		return nil
	case exists:
		return fmt.Errorf("pod %s has not been scheduled to a node", pod.fullName())
	}
	return fmt.Errorf("there is no pod %[1]s, and no Event says where it ran\nif you know its node, run:\n  kubectl cgdoctor why %[1]s --node NODE",
		pod.fullName())
}

// eventsOf returns a pod's Events, oldest first.
func (c *cluster) eventsOf(ctx context.Context, pod podHistory) ([]*corev1.Event, error) {
	var events []*corev1.Event
	options := metav1.ListOptions{FieldSelector: fields.Set{"involvedObject.kind": "Pod", "involvedObject.name": pod.name}.String()}
	err := eachListed(ctx, c.core.Events(pod.namespace).List, options, func(event *corev1.Event) { events = append(events, event) })
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return timeOf(a).Compare(timeOf(b)) })
	return events, err
}

func componentOf(event *corev1.Event) string {
	return cmp.Or(event.ReportingController, event.Source.Component)
}

// nodeNamedBy returns the node that an Event places its pod on, or "".
// Other components' instances, such as a scheduler's, are not nodes.
func nodeNamedBy(event *corev1.Event) string {
	if component := componentOf(event); component == "kubelet" || component == publisherComponent {
		return cmp.Or(event.Source.Host, event.ReportingInstance)
	}
	assigned := fmt.Sprintf("Successfully assigned %s/%s to ", event.InvolvedObject.Namespace, event.InvolvedObject.Name)
	if name, isAssigned := strings.CutPrefix(event.Message, assigned); isAssigned && event.Reason == "Scheduled" {
		return name
	}
	return ""
}

// timeOf returns when an Event last happened. Its writers fill in different fields.
func timeOf(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.UTC()
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.UTC()
	case !event.EventTime.IsZero():
		return event.EventTime.UTC()
	}
	return event.CreationTimestamp.UTC()
}
