package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// conditionTypes are the node conditions that the publisher or node-problem-detector keeps for cgdoctor.
var conditionTypes = []corev1.NodeConditionType{"CgroupDriverProblem", "SwapProblem", "CgroupProblem", "MemoryProblem"}

// node is the little that is kept of a Node object and its cgdoctor pod.
type node struct {
	name       string
	labels     map[string]string
	isLinux    bool
	notReady   bool
	conditions []report.NodeCondition
	// pod runs the node's daemon. If there is none to ask, unreachable says why.
	pod         string
	unreachable error
}

func nodeOf(object *corev1.Node) node {
	// A node that has not said what it runs must be accounted for too.
	system := cmp.Or(object.Status.NodeInfo.OperatingSystem, object.Labels[corev1.LabelOSStable], string(corev1.Linux))
	n := node{name: object.Name, labels: object.Labels, isLinux: system == string(corev1.Linux), notReady: true}
	for _, condition := range object.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			n.notReady = condition.Status != corev1.ConditionTrue
		}
		if slices.Contains(conditionTypes, condition.Type) {
			n.conditions = append(n.conditions, report.NodeCondition{
				Type: string(condition.Type), Status: string(condition.Status), Message: condition.Message,
				Published: condition.LastHeartbeatTime.UTC(),
			})
		}
	}
	return n
}

// selectNodes returns the nodes with these names, or else the Linux nodes that
// match the selector. It also names the matching nodes that do not run Linux.
func (c *cluster) selectNodes(ctx context.Context, names []string, selector string) (nodes []node, notLinux []string, err error) {
	switch {
	case len(names) > 0 && selector != "":
		return nil, nil, errors.New("give either the names of nodes or --selector, not both")
	case len(names) > 0:
		nodes, err = c.namedNodes(ctx, names)
		return nodes, nil, err
	}
	err = eachListed(ctx, c.core.Nodes().List, metav1.ListOptions{LabelSelector: selector}, func(object *corev1.Node) {
		if n := nodeOf(object); n.isLinux {
			nodes = append(nodes, n)
		} else {
			notLinux = append(notLinux, n.name)
		}
	})
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot list the nodes: %w", err)
	case len(nodes) == 0 && selector != "":
		return nil, nil, fmt.Errorf("no Linux node matches %q", selector)
	case len(nodes) == 0:
		return nil, nil, errors.New("the cluster has no Linux node")
	}
	return nodes, notLinux, c.findDaemons(ctx, nodes)
}

// namedNodes keeps the order of the names. A name that no Linux node has gives a node that cannot be asked.
func (c *cluster) namedNodes(ctx context.Context, names []string) ([]node, error) {
	var nodes []node
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		object, err := c.core.Nodes().Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			nodes = append(nodes, node{name: name, unreachable: failure{reason: "the cluster has no such node"}})
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot get node %q: %w", name, err)
		}
		n := nodeOf(object)
		if !n.isLinux {
			n.unreachable = failure{reason: "it does not run Linux"}
		}
		nodes = append(nodes, n)
	}
	return nodes, c.findDaemons(ctx, nodes)
}

// eachListed visits the items of a list page by page, so that a large cluster's objects are never all in memory.
func eachListed[List, Item runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions, visit func(Item),
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		visit(item.(Item))
		return nil
	})
}
