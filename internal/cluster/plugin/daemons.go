package plugin

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// These are as the chart has them.
const (
	daemonSelector  = "app.kubernetes.io/name=cgdoctor"
	daemonContainer = "cgdoctor"
	daemonPort      = 9859
)

// daemonPod is a pod of the DaemonSet. A node has two while it is updated.
type daemonPod struct {
	name string
	// notRunning is nil if the daemon's container runs.
	notRunning    error
	isTerminating bool
}

func (p daemonPod) isBetterThan(other daemonPod) bool {
	return p.notRunning == nil && (other.notRunning != nil || other.isTerminating)
}

// findDaemons gives each node its pod, or the reason why it cannot be asked.
func (c *cluster) findDaemons(ctx context.Context, nodes []node) error {
	fieldSelectors := []fields.Selector{fields.Everything()}
	if len(nodes) == 1 { // its own pod and those that are not scheduled yet, and not the whole cluster's
		fieldSelectors = []fields.Selector{
			fields.OneTermEqualSelector("spec.nodeName", nodes[0].name), fields.OneTermEqualSelector("spec.nodeName", ""),
		}
	}
	pods := map[string]daemonPod{}
	keepBest := func(object *corev1.Pod) {
		pod := daemonPod{name: object.Name, notRunning: whyNotRunning(object), isTerminating: object.DeletionTimestamp != nil}
		name := nodeNameOf(object)
		if other, exists := pods[name]; !exists || pod.isBetterThan(other) {
			pods[name] = pod
		}
	}
	for _, selector := range fieldSelectors {
		options := metav1.ListOptions{LabelSelector: daemonSelector, FieldSelector: selector.String()}
		if err := eachListed(ctx, c.core.Pods(c.daemonNamespace).List, options, keepBest); err != nil {
			return fmt.Errorf("cannot list cgdoctor's pods: %w", err)
		}
	}
	for i := range nodes {
		pod, exists := pods[nodes[i].name]
		if !exists {
			pod.notRunning = failure{
				reason: "it has no cgdoctor pod",
				detail: fmt.Sprintf("looked in the namespace %s; --cgdoctor-namespace names another", c.daemonNamespace),
			}
		}
		nodes[i].pod = pod.name
		nodes[i].unreachable = cmp.Or(nodes[i].unreachable, pod.notRunning)
	}
	return nil
}

// nodeNameOf also finds the node of a pod that is not scheduled yet: a DaemonSet names it in the pod's affinity.
func nodeNameOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// whyNotRunning goes by the daemon's own container: the publisher beside it may be down.
func whyNotRunning(pod *corev1.Pod) error {
	var state corev1.ContainerState
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == daemonContainer {
			state = container.State
		}
	}
	reason := "its pod is " + string(cmp.Or(pod.Status.Phase, corev1.PodPending))
	if pod.Status.Phase == corev1.PodRunning {
		reason = "its daemon is not running"
	}
	detail := pod.Status.Message
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			detail = condition.Message
		}
	}
	switch {
	case state.Running != nil && pod.Status.Phase != corev1.PodFailed:
		return nil
	case state.Waiting != nil:
		detail = state.Waiting.Reason + ": " + state.Waiting.Message
	case state.Terminated != nil:
		detail = fmt.Sprintf("%s, exit status %d", state.Terminated.Reason, state.Terminated.ExitCode)
	}
	return failure{reason: reason, detail: strings.TrimSuffix("pod "+pod.Name+": "+detail, ": ")}
}
