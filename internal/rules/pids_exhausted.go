package rules

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.PidsExhausted, Area: node.CgroupArea, MessageID: "91e6d3a04c7b4f28a5f1b8e27d09c643",
		Severity: "warning",
		Meaning: "The node uses 90% or more of its PIDs. The limit is kernel.pid_max, kernel.threads-max, or the pids.max " +
			"of the container around the node. At the limit nothing can start, not even a shell.",
		Fix: "Stop what leaks them, and set the kubelet's podPidsLimit.",
	},
	order:     128,
	dependsOn: []node.Topic{node.PidCounts},
	check:     checkPidsExhausted,
})

// pidsRaisePercent raises the finding, and pidsKeepPercent keeps it.
const pidsRaisePercent, pidsKeepPercent = 90, 80

func checkPidsExhausted(n *node.Node) answer {
	b := &n.Usage.Pids
	if !b.Limit.Known() {
		return unknown()
	}
	used, limit := b.Used.Or(0), b.Limit.Or(0)
	if percent := used * 100 / limit; percent < pidsRaisePercent {
		return clearIf(percent < pidsKeepPercent)
	}
	f := Finding{Severity: warning, Summary: "the node is nearly out of PIDs"}
	name := b.LimitName
	if name == "" {
		name = "the pids.max of the container around this node"
	}
	f.Evidence = []Evidence{evidence("in use", "%d processes and threads, and %s is %d", used, name, limit)}
	var holders []string
	for _, holder := range b.Holders {
		holders = append(holders, fmt.Sprint(holder.Subject, " ", holder.Pids))
	}
	if len(holders) > 0 {
		f.Evidence = append(f.Evidence, evidence("used by", "%s", strings.Join(holders, ", ")))
	}
	if len(holders) > 0 && b.Holders[0].Pids > used/2 {
		f.Summary += ", and " + b.Holders[0].Subject + " has most of them"
		f.Plan.Remedies = []node.Remedy{advice("restart %s, and find out why it leaks processes or threads", b.Holders[0].Subject)}
	} else {
		f.Plan.Remedies = []node.Remedy{advice("raise %s, or run fewer processes on the node", name)}
	}
	podLimit := n.Kubelet.Current.Settings.Get("podPidsLimit")
	if perPod, err := strconv.ParseInt(podLimit.Or(""), 10, 64); err == nil && perPod <= 0 {
		f.Evidence = append(f.Evidence, evidence("setting", "pods have no limit: podPidsLimit is %s (%s)", podLimit, podLimit.Source()))
		f.Plan.Merge(plan.Plan{Notes: []string{"set the kubelet's podPidsLimit, so that one pod cannot take all PIDs"}})
	}
	return raised(f)
}
