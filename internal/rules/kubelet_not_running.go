package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.KubeletNotRunning, Area: node.DriverArea, MessageID: "3ab404719eaa4a168b062029060599e3",
		Severity: "warning; info where another finding says why, before the join, and while it starts",
		Meaning: "The kubelet is stopped or suspended, or exits soon after each start. The finding gives its exit status " +
			"and restart count. The daemon waits 30 seconds before it warns, in case a start follows.",
		Fix: "Fix any other finding first, then start the kubelet.",
	},
	order:  170,
	settle: outageSettleTime,
	check:  checkKubeletNotRunning,
})

func checkKubeletNotRunning(n *node.Node) answer {
	k := &n.Kubelet
	f := Finding{Severity: info, Summary: "the kubelet is not running", Unit: k.Unit.Name}
	switch {
	case k.Foreseen, k.NotJoined && k.Up():
		return answer{}
	case k.NotJoined:
		f.Evidence = outageEvidence(k.Program)
		return raised(f)
	case k.Outage == nil && k.Restarting:
		f.Summary = "the kubelet has only just been restarted after an exit"
		f.Evidence = []Evidence{evidence("unit", "systemd has restarted %s %s", k.Unit.Name, count(int(k.Unit.Restarts), "time"))}
		return raised(f).and(unknown())
	case k.Outage == nil:
		return clearIf(k.Running)
	}
	f.Evidence = outageEvidence(k.Program)
	if k.Outage.Is(node.Starting, node.StartingSlowly) {
		f.Summary = "the kubelet is starting or stopping"
		return raised(f).and(stillStarting("the kubelet", k.Outage))
	}
	f.Severity = warning
	f.Summary = outageSummary("the kubelet", k.Program)
	f.Plan = outagePlan("the kubelet", k.Program, plan.Plan{RestartKubelet: true})
	return raised(f)
}
