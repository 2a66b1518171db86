package rules

import (
	"fmt"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.InotifyExhausted, Area: node.CgroupArea, MessageID: "92a1086d1761465cbb82774bfe35aa1c",
		Severity: "warning; critical with the kubelet down",
		Meaning: "Too few inotify watches or instances are left for the kubelet to follow its cgroups. It misses new " +
			`containers, or exits with "no space left on device" or "too many open files".`,
		Fix: "Raise the sysctl that the finding names, or stop the process that uses the most.",
	},
	order:     96,
	dependsOn: []node.Topic{node.InotifyUse},
	check:     checkInotifyExhausted,
})

// What a new pod takes of watches, and a start of the kubelet of instances, at the least.
const watchesForAPod, instancesForAStart = 3, 2

func checkInotifyExhausted(n *node.Node) (reply answer) {
	k, use := &n.Kubelet, n.Inotify
	watches, instances := max(use.Cgroups, watchesForAPod), instancesForAStart
	if k.Up() {
		instances = 1
	}
	return exhausted(k, use.Watches, "watches", watches).and(exhausted(k, use.Instances, "instances", instances))
}

func exhausted(k *node.Kubelet, of node.Allowance, what string, needed int) answer {
	if of.Limit == 0 || of.Used+needed <= of.Limit {
		return answer{}
	}
	setting := fmt.Sprintf("%s=%d", of.Sysctl, 4*(of.Used+needed))
	return raised(Finding{
		Severity: atStartSeverity(k.Program), Unit: k.Unit.Name, StopsKubelet: true,
		Summary: "too few inotify " + what + " are left for the kubelet to follow its cgroups",
		Evidence: []Evidence{
			evidence(what, "root has %d of %d (%s), and the kubelet needs at least %d more", of.Used, of.Limit, of.Sysctl, needed),
			evidence("holder", "%s (PID %d) has %d of them", of.Holder.Name, of.Holder.PID, of.Held),
		},
		Plan: plan.Plan{
			Remedies: []node.Remedy{{
				Advice: "raise the limit on inotify " + what, Command: node.Command{"sysctl", "-w", setting},
				Lasting: "put " + setting + " in a file under /etc/sysctl.d, for the next boot",
			}},
			RestartKubelet: true,
		},
	})
}
