package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// takeEffect returns the steps that make the changes take effect, between a
// drain and its end where they disturb pods.
func (p Plan) takeEffect(n *node.Node) []Step {
	steps := p.swapSteps(n)
	var cleanUp []Step // a reboot leaves nothing
	if reboot, needed := p.rebootStep(n); needed {
		if len(p.RemoveState) > 0 {
			steps = append(steps, stopKubelet(n), p.removeState())
		}
		steps = append(steps, reboot.as("reboot"))
	} else {
		steps = append(steps, p.restartServices(n)...)
		for _, root := range p.OldPodRoots {
			cleanUp = append(cleanUp, removeTree(n, root).as("remove the old cgroups"))
		}
		if p.RemoveOrphans {
			cleanUp = append(cleanUp, removeOrphans(n).as("remove the cgroups of dead pods"))
		}
	}
	if !p.drains(n) {
		return append(steps, cleanUp...)
	}
	return slices.Concat(p.drainSteps(n), steps, []Step{uncordon(n)}, cleanUp)
}

// rebootStep reports whether a reboot takes the place of the reload and the restarts.
func (p Plan) rebootStep(n *node.Node) (Step, bool) {
	switch {
	case p.needsReboot():
		return Run("reboot the node", "reboot"), true
	case p.reloads(n) && n.System.NvidiaLacksCharLinks:
		return Run("reboot the node instead of reloading systemd: without NVIDIA's links in /dev/char, "+
			"a reload takes the GPUs from running pods", "systemctl", "reboot"), true
	case p.Recreates(n) && !canRecreateInPlace(n):
		return Run("reboot the node, which also recreates its pods", "reboot"), true
	}
	return Step{}, false
}

func (p Plan) needsReboot() bool {
	return p.Reboot || slices.ContainsFunc(p.Remedies, func(remedy node.Remedy) bool { return remedy.NeedsReboot })
}

func (p Plan) reboots(n *node.Node) bool {
	_, needed := p.rebootStep(n)
	return needed
}

// canRecreateInPlace reports whether the kubelet can be stopped while its
// runtime goes on, and the node has a tool that then removes its pods.
func canRecreateInPlace(n *node.Node) bool {
	kubelet := unitsOf(n, n.Kubelet.Unit.Name)
	return len(kubelet) > 0 && !sharesUnit(n) && clientOf(n) != nil
}

func sharesUnit(n *node.Node) bool {
	return n.System.Systemd && n.Kubelet.Unit.Name != "" && n.Kubelet.Unit.Name == n.Runtime.Unit.Name
}

// unitsOf returns services as systemctl takes them, or nil if the first is not known.
func unitsOf(n *node.Node, names ...string) []string {
	if !n.System.Systemd || names[0] == "" {
		return nil
	}
	var units []string
	for _, name := range names {
		if name != "" {
			units = append(units, strings.TrimSuffix(name, ".service"))
		}
	}
	return units
}

func systemctl(text, verb string, units []string) Step {
	if len(units) == 0 {
		return Step{Text: text}
	}
	return Run(text, append([]string{"systemctl", verb}, units...)...)
}

func (p Plan) restartServices(n *node.Node) []Step {
	var steps []Step
	kubelet, recreates := unitsOf(n, n.Kubelet.Unit.Name), p.Recreates(n)
	if p.reloads(n) {
		steps = append(steps, Run("reload systemd", "systemctl", "daemon-reload").as("reload systemd"))
	}
	if recreates || len(p.RemoveState) > 0 {
		steps = append(steps, stopKubelet(n))
	}
	if len(p.RemoveState) > 0 {
		steps = append(steps, p.removeState())
	}
	restartsWithKubelet := p.RestartKubelet && sharesUnit(n)
	runtime := string(cmp.Or(n.Runtime.Name, "the runtime"))
	if p.RestartRuntime && !restartsWithKubelet {
		text := "restart " + runtime
		if n.Runtime.Running && restartEndsContainers(n) {
			text += ", which also stops any container that is not the kubelet's"
		}
		steps = append(steps, systemctl(text, "restart", unitsOf(n, n.Runtime.Unit.Name, n.Runtime.Shim)).as("restart "+runtime))
	}
	if recreates {
		steps = append(steps, clientOf(n).steps(runtime, p.RestartRuntime)...)
	}
	if recreates || p.RestartKubelet {
		steps = append(steps, systemctl("restart the kubelet", "restart", kubelet).as("restart the kubelet"))
	}
	return steps
}

func stopKubelet(n *node.Node) Step {
	return systemctl("stop the kubelet", "stop", unitsOf(n, n.Kubelet.Unit.Name))
}

func (p Plan) removeState() Step {
	const text = "remove the kubelet's checkpoint"
	return Run(text, append([]string{"rm", "-f"}, p.RemoveState...)...).as(text)
}
