package rules

import (
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CgroupV1Refused, Area: node.CgroupArea, MessageID: "297d9f0f11df410b96d6c7a2dc95afd7",
		Severity: "critical; warning for the next boot",
		Meaning: "The node runs cgroup v1, or will after a reboot, and the kubelet refuses that. The setting is " +
			"failCgroupV1, which is true by default from 1.35.",
		Fix: `Boot with cgroup v2. Until then, set "failCgroupV1: false".`,
	},
	order:     90,
	explains:  map[ID]condition{report.CgroupV1Deprecated: always},
	dependsOn: []node.Topic{node.BootMenu},
	check:     checkCgroupV1Refused,
})

func checkCgroupV1Refused(n *node.Node) answer {
	k, refuses := &n.Kubelet, n.Kubelet.Next.FailCgroupV1
	switch {
	case bootsIntoV1(n) && !refuses.Known():
		return unknown(blocking("whether the kubelet accepts cgroup v1 at the next boot", refuses.Note))
	case bootsIntoV1(n) && refuses.Is(true):
		return raised(refusedAtNextBoot(n))
	case !willRunV1(n), refuses.Is(false):
		return clearIf(n.System.Mode != "")
	case !refuses.Known():
		gap := blocking("whether the kubelet accepts cgroup v1", refuses.Note)
		gap.Blocking = !k.Up() // one that runs has accepted it
		return unknown(gap)
	}
	why, fix := leaveV1(n)
	fix.Alternatives = []plan.Alternative{{
		Purpose: "to stay on cgroup v1 for now", Safer: true,
		Remedy: advice(`set "failCgroupV1: false" in the kubelet's config file, and restart the kubelet`),
	}}
	return raised(Finding{
		Severity: critical, Unit: k.Unit.Name, Plan: fix, StopsKubelet: true,
		Summary:  strings.TrimSpace("kubelet "+k.NextVersion.String()) + " refuses to start on cgroup v1",
		Evidence: []Evidence{evidence("kubelet", "failCgroupV1 is true: %s", refuses.Source()), why},
	})
}

func refusedAtNextBoot(n *node.Node) Finding {
	k := &n.Kubelet
	why, fix := stayOnV2(n)
	return Finding{
		Severity: warning, Unit: k.Unit.Name, Plan: fix,
		Summary:  "the next boot selects cgroup v1, and the kubelet will then refuse to start",
		Evidence: []Evidence{evidence("kubelet", "failCgroupV1 is true: %s", k.Next.FailCgroupV1.Source()), why},
	}
}
