package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.ReservedExceedsCapacity, Area: node.CgroupArea, MessageID: "78b90eef6dad431fb2fc00492db71750",
		Severity: "critical; warning while the kubelet still runs",
		Meaning: "The kubelet refuses to start, because it reserves more CPU or memory than the machine has. It adds up " +
			"kubeReserved, systemReserved and the hard eviction threshold. It also refuses a CPU in " +
			"reservedSystemCPUs that is not online.",
		Fix: "Reserve less. The patch cuts the largest part to a tenth of the machine.",
	},
	order:     94,
	dependsOn: []node.Topic{node.Capacity},
	check:     checkReservedExceedsCapacity,
})

func checkReservedExceedsCapacity(n *node.Node) answer {
	k := &n.Kubelet
	reply := clearIf(k.Next.Settings.Get("kubeReserved.memory").Known())
	for _, excess := range k.Next.Excesses {
		f := Finding{
			Severity: atStartSeverity(k.Program), Unit: k.Unit.Name, StopsKubelet: true,
			Summary:  "the kubelet " + refuses(k) + ", because it reserves more than the machine has",
			Evidence: []Evidence{evidence(excess.Resource, "%s reserved, of %s", excess.Reserved, excess.Capacity)},
			Plan:     plan.Plan{Remedies: []node.Remedy{excess.Remedy}, RestartKubelet: !k.Up()},
		}
		for _, key := range excess.Parts.Keys() {
			f.Evidence = append(f.Evidence, evidence("setting", "%s is %s: %s", key, excess.Parts[key], excess.Parts[key].Source()))
		}
		reply = reply.and(raised(f))
	}
	return reply
}
