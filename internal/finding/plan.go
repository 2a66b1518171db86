package finding

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Plan is a cure: changes to make, then what makes them take effect.
type Plan struct {
	Remedies []node.Remedy
	// Actions are done once the files are changed, before any restart.
	Actions                        []Step
	RestartRuntime, RestartKubelet bool
	// RecreatePods is set when running containers have the wrong cgroups.
	RecreatePods bool
	// Notes are alternatives and warnings. They come last.
	Notes []string
}

// Step is one thing to do, with the shell command that does it where there is one.
type Step struct {
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

func (s Step) String() string {
	if s.Command == "" {
		return s.Text
	}
	return s.Text + ": " + s.Command
}

// Merge adds another plan, so that each restart is done once.
func (p *Plan) Merge(other Plan) {
	for _, remedy := range other.Remedies {
		if !slices.ContainsFunc(p.Remedies, func(r node.Remedy) bool { return r.Advice == remedy.Advice }) {
			p.Remedies = append(p.Remedies, remedy)
		}
	}
	p.Actions, p.Notes = union(p.Actions, other.Actions), union(p.Notes, other.Notes)
	p.RestartRuntime = p.RestartRuntime || other.RestartRuntime
	p.RestartKubelet = p.RestartKubelet || other.RestartKubelet
	p.RecreatePods = p.RecreatePods || other.RecreatePods
}

func union[T comparable](into, more []T) []T {
	for _, item := range more {
		if !slices.Contains(into, item) {
			into = append(into, item)
		}
	}
	return into
}

// Edits returns the edits of all remedies.
func (p Plan) Edits() []node.Edit {
	var edits []node.Edit
	for _, remedy := range p.Remedies {
		edits = append(edits, remedy.Edits...)
	}
	return edits
}

// Steps spells the plan out in order. With patched, the remedies that have
// edits count as done.
func (p Plan) Steps(n *node.Node, patched bool) []Step {
	var steps, last []Step
	for _, remedy := range p.Remedies {
		if remedy.Advice != "" && (!patched || len(remedy.Edits) == 0) {
			text, command, _ := strings.Cut(remedy.Advice, "run: ")
			if text != "" {
				text, command = remedy.Advice, ""
			}
			steps = append(steps, Step{Text: cmp.Or(text, "keep it from coming back"), Command: command})
		}
		if remedy.Lasting != "" {
			last = append(last, Step{Text: remedy.Lasting})
		}
	}
	for _, note := range p.Notes {
		last = append(last, Step{Text: note})
	}
	return slices.Concat(steps, p.Actions, p.restarts(n), last)
}

func (p Plan) restarts(n *node.Node) []Step {
	var steps []Step
	busy := slices.ContainsFunc(n.Tree.Pods, func(pod *node.Pod) bool {
		return slices.ContainsFunc(pod.Containers, func(c node.Container) bool { return c.Alive })
	})
	// Restarting Docker ends its containers; the other runtimes' outlive theirs.
	recreate := busy && (p.RecreatePods || p.RestartRuntime && n.Runtime.Name == node.Docker)
	name := cmp.Or(n.System.Hostname, "NODE")
	if recreate {
		steps = append(steps, Step{"drain the node", "kubectl drain " + name + " --ignore-daemonsets"})
	}

	kubelet, runtime := unitName(n.Kubelet.Unit), unitName(n.Runtime.Unit)
	reload := slices.ContainsFunc(p.Edits(), editsUnit) ||
		p.RestartKubelet && n.Kubelet.Unit.NeedsReload || p.RestartRuntime && n.Runtime.Unit.NeedsReload
	if n.Runtime.Shim != "" && runtime != "" {
		runtime += " " + strings.TrimSuffix(n.Runtime.Shim, ".service")
	}
	service := func(text, verb, unit string) Step {
		if unit == "" {
			return Step{Text: text}
		}
		return Step{text, "systemctl " + verb + " " + unit}
	}
	restartRuntime := service("restart "+string(cmp.Or(n.Runtime.Name, "the runtime")), "restart", runtime)

	switch {
	case reload && n.System.NvidiaLacksCharLinks:
		steps = append(steps, Step{"reboot, because reloading systemd would take the GPUs from running pods while /dev/char lacks NVIDIA's links", "systemctl reboot"})
	case recreate && (kubelet == "" || kubelet == runtime):
		steps = append(steps, Step{"reboot, which also recreates its pods", "reboot"})
	default:
		if reload {
			steps = append(steps, Step{"load the changed unit", "systemctl daemon-reload"})
		}
		if recreate {
			steps = append(steps, service("stop the kubelet", "stop", kubelet))
		}
		if p.RestartRuntime && (kubelet != runtime || kubelet == "" || !p.RestartKubelet) {
			steps = append(steps, restartRuntime)
		}
		if recreate && n.Runtime.Name != node.Docker {
			steps = append(steps, Step{"recreate its pods", "crictl -r unix://" + n.Kubelet.Current.Endpoint.Value + " rmp --all --force"})
		} else if recreate {
			steps = append(steps, Step{"recreate its pods", "docker ps -aq --filter name=k8s_ | xargs -r docker rm -f"})
		}
		if recreate || p.RestartKubelet {
			steps = append(steps, service("restart the kubelet", "restart", kubelet))
		}
	}
	if recreate {
		steps = append(steps, Step{"let pods return", "kubectl uncordon " + name})
	}
	return steps
}

func unitName(unit node.Unit) string { return strings.TrimSuffix(unit.Name, ".service") }

// editsUnit tells a unit or drop-in from an environment file, which needs no reload.
func editsUnit(edit node.Edit) bool {
	return path.Ext(edit.Path) == ".service" || path.Ext(edit.Path) == ".conf" && strings.HasSuffix(path.Dir(edit.Path), "service.d")
}
