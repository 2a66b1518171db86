package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.RestartKillsContainers, Area: node.CgroupArea, MessageID: "047f55b9967d43da81ad3299a86424be",
		Severity: "warning",
		Meaning: "A restart or upgrade of containerd will kill every container. The shims run in its service, and that " +
			"service's KillMode kills them all when it stops.",
		Fix: "Set KillMode=process in a drop-in, and reload systemd. No restart is needed.",
	},
	order:     112,
	dependsOn: []node.Topic{node.RuntimeCgroup},
	check:     checkRestartKillsContainers,
})

func checkRestartKillsContainers(n *node.Node) answer {
	r, mode := &n.Runtime, n.Runtime.Service.KillMode
	killsAll := mode.Is("control-group") || mode.Is("mixed")
	if !killsAll || r.Service.Shims == 0 || r.RestartEndsContainers {
		return clearIf(mode.Known() || !r.Running && r.Found)
	}
	return raised(Finding{
		Severity: warning, Unit: r.Unit.Name,
		Summary: "a restart of " + r.Unit.Name + " will kill every container",
		Evidence: []Evidence{
			evidence("unit", "KillMode is %s: %s", mode, mode.Source()),
			evidence("proof", "its cgroup holds %s", count(r.Service.Shims, "shim")),
		},
		Plan: plan.Plan{Remedies: []node.Remedy{r.Service.SpareShims}, Reload: true},
	})
}
