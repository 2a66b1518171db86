package rules

import (
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CgroupFrozen, Area: node.WorkloadArea, MessageID: "7fa4c2190de84b35b6c8e13a95f7d240",
		Severity: "warning",
		Meaning: "A container has been frozen for two minutes or more. It does no work, and on cgroup v1 it cannot be " +
			"killed, so its pod stays Terminating. The kernel does not record when it was frozen, so a single check " +
			"reports a container that is that old and stays frozen for a second.",
		Fix: "Thaw it, unless it was paused on purpose.",
	},
	order:     145,
	dependsOn: []node.Topic{node.Containers, node.FreezerStates},
	check:     checkCgroupFrozen,
})

// longFreeze is more than a checkpoint of a container takes.
const longFreeze = 2 * time.Minute

func checkCgroupFrozen(n *node.Node) answer {
	reply := clearIf(n.Tree.Known)
	for _, frozen := range n.Usage.Freezes.All {
		if frozen.For < longFreeze || !n.Tree.Runs(frozen.Pod, frozen.Container) {
			continue
		}
		f := podFinding(n, frozen.Pod, frozen.Container.Cgroup)
		f.Summary = "container " + frozen.Container.Label() + " of " + f.Pod + " is frozen"
		f.Evidence = []Evidence{evidence("frozen", "by %s", frozen.File)}
		if frozen.InRuncInit {
			f.Evidence = append(f.Evidence, evidence("process", `"runc init" is still in it, so runc froze it and never thawed it`))
		}
		f.Plan.Actions = []plan.Step{{
			Text:    "thaw container " + frozen.Container.Label() + " of " + f.Pod + ", unless it was paused on purpose",
			Command: plan.Write{Line: frozen.Thaw, File: frozen.File},
		}}
		reply = reply.and(raised(f))
	}
	return reply
}
