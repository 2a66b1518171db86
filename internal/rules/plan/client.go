package plan

import (
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// client is a tool of the node that can end all pods while the kubelet is stopped.
type client struct {
	// ready succeeds once the runtime answers. It is nil where systemd waits for that.
	ready      node.Command
	removePods Shell
}

// clientOf returns the best that the node is known to have, or nil.
func clientOf(n *node.Node) *client {
	tools := n.Runtime.Tools
	socket, socketKnown := n.Kubelet.Current.Endpoint.Get()
	switch {
	case n.Runtime.CRIIsShim && tools.Docker != nil:
		// dockershim and cri-dockerd put both labels on each of their containers. A name filter would match any part of a name.
		list := with(tools.Docker, "ps", "-aq", "--filter", "label=io.kubernetes.docker.type", "--filter", "label=io.kubernetes.pod.uid")
		return &client{removePods: Pipeline{list, forEach(with(tools.Docker, "rm", "-f"))}}
	case !socketKnown, n.Kubelet.Current.Dockershim.Is(true): // that shim stops with the kubelet
		return nil
	case tools.Crictl != nil:
		crictl := with(tools.Crictl, "-r", "unix://"+socket)
		// crictl's own two seconds are too few for a busy node.
		return &client{with(crictl, "version"), with(crictl, "-t", "60s", "rmp", "--all", "--force")}
	case tools.Ctr != nil:
		// ctr knows no pods. The CRI plugin clears up after a task that is killed, and the kubelet replaces it.
		ctr := with(tools.Ctr, "-a", socket, "-n", "k8s.io", "--timeout", "60s")
		kill := with(ctr, "tasks", "kill", "--all", "--signal", "SIGKILL")
		return &client{with(ctr, "version"), Pipeline{with(ctr, "tasks", "ls", "-q"), forEach(kill, "-n", "1")}}
	}
	return nil
}

func with(command node.Command, words ...string) node.Command { return slices.Concat(command, words) }

func forEach(command node.Command, options ...string) node.Command {
	return slices.Concat([]string{"xargs", "-r"}, options, command)
}

func (c *client) steps(runtime string, restarted bool) []Step {
	var steps []Step
	if restarted && c.ready != nil { // containerd tells systemd that it is ready while it still recovers its pods
		steps = append(steps, Step{Text: "wait until " + runtime + " answers", Command: waitFor(c.ready)})
	}
	return append(steps, Step{Text: "remove all pods; the kubelet will recreate them", Command: c.removePods}.as("recreate the pods"))
}
