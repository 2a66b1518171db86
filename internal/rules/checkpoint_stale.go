package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CheckpointStale, Area: node.CgroupArea, MessageID: "f4e30bd00b734de5b3d0d5268c78457c",
		Severity: "critical; warning while the kubelet still runs",
		Meaning: "The kubelet refuses to start with the state file of its CPU or memory manager. The file is damaged, or " +
			"no longer matches the policy, the online CPUs, the NUMA nodes' memory and huge pages, or the " +
			"reservations.",
		Fix: "Drain the node, stop the kubelet, remove the file and start the kubelet.",
	},
	order:     92,
	dependsOn: []node.Topic{node.Checkpoints, node.Capacity},
	check:     checkCheckpointStale,
})

func checkCheckpointStale(n *node.Node) answer {
	k := &n.Kubelet
	reply := clearIf(k.Next.Settings.Get("cpuManagerPolicy").Known())
	for _, stale := range k.Checkpoints {
		f := Finding{
			Subject: stale.Path, Severity: atStartSeverity(k.Program), Unit: k.Unit.Name, StopsKubelet: true,
			Summary:  "the kubelet " + refuses(k) + ", because its checkpoint file is stale",
			Evidence: []Evidence{evidence("checkpoint", "%s %s", stale.Path, stale.Why)},
			// A container keeps the CPUs and memory that it was given until it is created again.
			Plan: plan.Plan{RemoveState: []string{stale.Path}, RestartKubelet: true, RecreatePods: true},
		}
		if stale.Key != "" {
			f.Evidence = append(f.Evidence, evidence("policy", "%s is %s: %s", stale.Key, stale.Setting, stale.Setting.Source()))
		}
		reply = reply.and(raised(f))
	}
	return reply
}

func refuses(k *node.Kubelet) string {
	if k.Up() {
		return "will fail at its next start"
	}
	return "refuses to start"
}
