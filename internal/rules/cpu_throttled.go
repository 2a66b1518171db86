package rules

import (
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CPUThrottled, Area: node.WorkloadArea, MessageID: "e30b7c58a1d94e6f8b24f5c9a7d1306e",
		Severity: "info",
		Meaning: "A busy container waited on its CPU limit for 25% or more of the last minute. It also used up its quota " +
			"in 25% or more of its periods. A container that mostly sleeps is often throttled too, and does not " +
			"count.",
		Fix: "Raise or remove the container's CPU limit.",
	},
	order:     146,
	dependsOn: []node.Topic{node.Containers, node.CPUWaits},
	check:     checkCPUThrottled,
})

const throttledPercent = 25

func checkCPUThrottled(n *node.Node) answer {
	reply := clearIf(n.Tree.Known)
	for _, t := range n.Usage.Throttling.All {
		if !n.Tree.Runs(t.Pod, t.Container) {
			continue
		}
		f := podFinding(n, t.Pod, t.Container.Cgroup)
		if min(t.Periods, t.Waited) < throttledPercent {
			reply.undecided = append(reply.undecided, f.Subject)
			continue
		}
		f.Severity = info
		f.Summary = "container " + t.Container.Label() + " of " + f.Pod + " is throttled by its CPU limit of " + milliCPU(t.MilliCPU)
		f.Evidence = []Evidence{evidence("throttled", "in %.0f%% of its busy periods; it waited for a CPU in %.0f%% of the last %s",
			t.Periods, t.Waited, duration(t.Over.Round(time.Minute)))}
		f.Plan.Remedies = []node.Remedy{advice("raise or remove resources.limits.cpu of container %s in the pod's spec", t.Container.Label())}
		reply = reply.and(raised(f))
	}
	return reply
}
