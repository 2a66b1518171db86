package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.KubeletCrashLoop, Area: node.DriverArea, MessageID: "fdf38c696485441384451e55f84491c0",
		Severity: "critical",
		Meaning: "The kubelet has failed or keeps exiting, and no other finding says why. This one gives systemd's result, " +
			"such as oom-kill, or the kubelet's fatal error. It is not raised before the node has joined a cluster.",
		Fix: "Fix the error that it shows. The cause may not involve cgroups.",
	},
	order: 125,
	// After a fix, systemd shows the earlier exits until the next start.
	settle: outageSettleTime,
	check:  checkKubeletCrashLoop,
})

func checkKubeletCrashLoop(n *node.Node) answer {
	k := &n.Kubelet
	switch {
	case k.Up(), k.NotJoined, k.Foreseen, k.Unit.ActiveState == "inactive":
		return answer{}
	case k.Restarting:
		return mayCrashAgain("the kubelet", k.Program)
	case !k.Outage.Crashed():
		return unknown() // as for a check that runs as a part of its start
	}
	f := Finding{
		Severity: critical, Unit: k.Unit.Name,
		Summary: outageSummary("the kubelet", k.Program), Evidence: outageEvidence(k.Program),
	}
	f.Plan = outagePlan("the kubelet", k.Program, plan.Plan{RestartKubelet: true})
	return raised(f)
}
