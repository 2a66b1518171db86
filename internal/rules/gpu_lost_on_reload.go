package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.GPULostOnReload, Area: node.CgroupArea, MessageID: "0e0a5a0e6f294a3aafae37600708ce0f",
		Severity: "warning",
		Meaning: "The next daemon-reload of systemd will take an NVIDIA GPU from a running container. A reload applies " +
			"systemd's own list of allowed devices, which lacks it.",
		Fix: "Before any reload, create the links in /dev/char, make the runtime pass the devices, and recreate the " +
			"pod.",
	},
	order:     118,
	dependsOn: []node.Topic{node.Containers, node.OpenDevices},
	check:     checkGPULostOnReload,
})

func checkGPULostOnReload(n *node.Node) answer {
	reply := clearIf(n.Tree.Known)
	for _, gpu := range n.Usage.Hazards.GPUs {
		if !n.Tree.Runs(gpu.Pod, gpu.Container) {
			continue
		}
		f := podFinding(n, gpu.Pod, gpu.Container.Cgroup)
		f.Summary = "pod " + f.Pod + " will lose its GPU at the next reload of systemd"
		f.Evidence = []Evidence{evidence("device", "container %s has %s open", gpu.Container.Label(), gpu.Device)}
		if gpu.Scope != "" {
			f.Evidence = append(f.Evidence, evidence("unit", "no DeviceAllow= in %s matches it", gpu.Scope))
		}
		if n.System.NvidiaLacksCharLinks {
			f.Evidence = append(f.Evidence, evidence("links", "/dev/char has no 195:255, by which runc names the device to systemd"))
			f.Plan.Remedies = []node.Remedy{{
				Advice: "create NVIDIA's links in /dev/char", Lasting: "add a udev rule or a unit that creates NVIDIA's links at each boot",
				Command: node.Command{"nvidia-ctk", "system", "create-dev-char-symlinks", "--create-all"},
			}}
		}
		f.Plan.Merge(plan.Plan{Remedies: []node.Remedy{
			advice("make the runtime pass the GPU devices itself (CDI, or the device plugin's --pass-device-specs), "+
				"and recreate pod %s before anything reloads systemd", f.Pod),
		}})
		reply = reply.and(raised(f))
	}
	return reply
}
