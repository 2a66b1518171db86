package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.RuntimeNotDelegated, Area: node.CgroupArea, MessageID: "a0470c532675499095c9edab4655e3d4",
		Severity: "warning",
		Meaning: "The runtime's unit lacks Delegate=, so each reload of systemd moves containers out of their pod's " +
			"limits. It happens on cgroup v1, where systemd counts a container's process as the unit's own.",
		Fix: "Set Delegate=yes in a drop-in, reload systemd, restart the runtime and recreate its pods.",
	},
	order:     114,
	dependsOn: []node.Topic{node.RuntimeCgroup},
	check:     checkRuntimeNotDelegated,
})

func checkRuntimeNotDelegated(n *node.Node) answer {
	r := &n.Runtime
	captive := r.Service.Captive
	if captive == nil {
		return clearIf(r.Service.Delegate.Known() || !r.Running && r.Found)
	}
	return raised(Finding{
		Severity: warning, Unit: r.Unit.Name, Cgroup: captive.Cgroup,
		Summary: "systemd moves containers out of their limits, because " + r.Unit.Name + " lacks Delegate=",
		Evidence: []Evidence{
			evidence("unit", "Delegate is off: %s", r.Service.Delegate.Source()),
			evidence("proof", "%s (PID %d) of %s is in %s for some controllers", captive.Name, captive.PID, captive.Cgroup, r.Unit.Name),
		},
		Plan: plan.Plan{Remedies: []node.Remedy{r.Service.AddDelegate}, Reload: true, RestartRuntime: true, RecreatePods: true},
	})
}
