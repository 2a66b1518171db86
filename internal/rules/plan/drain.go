package plan

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// nodeVariable holds the node's name where that is not known. The commands fail while it is not set.
const nodeVariable = "NODE_TO_DRAIN"

// endsPods reports whether the steps stop the pods that a drain leaves behind.
func (p Plan) endsPods(n *node.Node) bool {
	if p.reboots(n) {
		return mayHavePods(n)
	}
	return p.Recreates(n) || p.removesPodsForSwap(n)
}

func mayHavePods(n *node.Node) bool { return n.Tree.Alive > 0 || !n.Tree.Known }

// drains reports whether the node is drained first.
func (p Plan) drains(n *node.Node) bool {
	if n.Kubelet.Standalone || n.Kubelet.NotJoined {
		return false
	}
	return p.Drain || p.endsPods(n) || p.needsRoomForSwap(n)
}

// drainSteps passes neither --force nor --delete-emptydir-data: both lose data, which only the operator can accept.
func (p Plan) drainSteps(n *node.Node) []Step {
	var steps []Step
	if n.NodeName() == "" {
		steps = append(steps, Step{
			Text:      "look up this node's name, and set the shell variable " + nodeVariable + " to it",
			Command:   node.Command{"kubectl", "get", "nodes", "-o", "wide"},
			InCluster: true,
		})
	}
	text := "drain the node"
	if p.needsRoomForSwap(n) {
		text += ", to make room for the swapped pages"
	}
	flags := []string{"--ignore-daemonsets", "--timeout=10m"}
	if cannotStopPods(n) { // nothing will confirm that an evicted pod has stopped
		flags = append(flags, "--skip-wait-for-delete-timeout=60")
	}
	return append(steps, kubectlOnNode(n, text+"; if the drain fails, stop here", "drain", flags...).as("drain the node"))
}

// cannotStopPods reports whether the kubelet or its runtime is known to be down.
func cannotStopPods(n *node.Node) bool {
	if n.Kubelet.Foreseen { // an archive that does not tell what runs
		return false
	}
	runtimeIsDown := n.Runtime.Found && !n.Runtime.Up() && n.Identity.Archive == ""
	return !n.Kubelet.Up() || runtimeIsDown
}

func uncordon(n *node.Node) Step {
	return kubectlOnNode(n, "let pods return to the node", "uncordon")
}

func kubectlOnNode(n *node.Node, text, verb string, flags ...string) Step {
	step := Step{Text: text, InCluster: true}
	if name := n.NodeName(); name != "" {
		step.Command = with(node.Command{"kubectl", verb, name}, flags...)
	} else {
		step.Command = withVariable{node.Command{"kubectl", verb}, nodeVariable, flags}
	}
	return step
}

// controlPlaneCaution names the pods of etcd and the API server that the steps will stop.
func (p Plan) controlPlaneCaution(n *node.Node) []string {
	if !p.endsPods(n) {
		return nil
	}
	var found []string
	for _, part := range []struct{ program, label string }{{"etcd", "etcd"}, {"kube-apiserver", "the API server"}} {
		i := slices.IndexFunc(n.Tree.Pods, func(pod *node.Pod) bool { return runsControlPlane(pod, part.program) })
		if i >= 0 {
			found = append(found, part.label+" ("+n.Tree.Pods[i].Subject()+")")
		}
	}
	if len(found) == 0 {
		return nil
	}
	text := "this node runs " + strings.Join(found, " and ") + ", which these steps stop: first back up etcd, and check that " +
		"the other control plane nodes are healthy. Without them, kubectl fails until the pods are back"
	if p.drains(n) {
		text += "; if it fails already, skip the drain and the uncordon"
	}
	return []string{text}
}

// runsControlPlane goes by the names that kubeadm, RKE2, kOps and OpenShift give those pods and their containers.
func runsControlPlane(pod *node.Pod, program string) bool {
	isSystem := pod.Static() || pod.Namespace == "kube-system" || pod.Namespace == "openshift-"+program
	if !isSystem {
		return false
	}
	hasName := pod.Name == program || strings.HasPrefix(pod.Name, program+"-")
	hasContainer := slices.ContainsFunc(pod.Containers, func(c node.Container) bool { return c.Name == program })
	return hasName || hasContainer
}
