package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.RuntimeNotRunning, Area: node.DriverArea, MessageID: "d49912710d7344a1803dd36fe19f60d1",
		Severity: "critical; warning if the kubelet is stopped too",
		Meaning: "The runtime or cri-dockerd is stopped, keeps exiting or does not answer, so the node is NotReady. The " +
			"finding gives systemd's result and the runtime's last error. A restart raises nothing, and the daemon " +
			"waits 30 seconds in case a start follows a stop.",
		Fix: "Fix the error that it shows, if any, then restart the runtime.",
	},
	order:  123,
	settle: outageSettleTime,
	check:  checkRuntimeNotRunning,
})

func checkRuntimeNotRunning(n *node.Node) answer {
	k := &n.Kubelet
	r := &n.Runtime
	isPartOfKubelet := r.Unit.Name == k.Unit.Name && !r.Running
	switch {
	case k.NotJoined, k.Foreseen:
		return answer{}
	case !r.Found:
		return unknown()
	case r.Outage == nil && !k.Current.Endpoint.Known():
		return unknown() // the runtime that runs may not be the kubelet's
	case isPartOfKubelet && !k.Up():
		return unknown() // one service starts both, and the kubelet's finding covers it
	case r.Outage == nil && r.ShimProgram.Found:
		return runtimeOutage(n, "cri-dockerd", r.ShimProgram)
	}
	return runtimeOutage(n, runtimeName(n), r.Program)
}

func runtimeOutage(n *node.Node, name string, program node.Program) answer {
	isStarting := program.Outage.Is(node.Starting, node.StartingSlowly)
	switch {
	case program.Restarting && (program.Outage == nil || isStarting):
		return mayCrashAgain(name, program)
	case program.Outage == nil:
		return clearIf(program.Running)
	case isStarting:
		return stillStarting(name, program.Outage)
	}
	f := Finding{
		Severity: critical, Unit: program.Unit.Name, StopsKubelet: true,
		Summary: outageSummary(name, program), Evidence: outageEvidence(program),
		Plan: outagePlan(name, program, plan.Plan{RestartRuntime: true}),
	}
	if n.Kubelet.Outage.Is(node.Stopped) {
		f.Severity = warning
	}
	return raised(f)
}
