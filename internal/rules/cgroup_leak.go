package rules

import (
	"cmp"
	"fmt"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CgroupLeak, Area: node.CgroupArea, MessageID: "9558ee69f6764ee1a084d484c42511de",
		Severity: "warning",
		Meaning: "10,000 or more removed cgroups still pin kernel memory, about 24 KiB each. They slow down memory " +
			"statistics and reclaim.",
		Fix: "Drop the caches that pin them, and find the workload that creates so many.",
	},
	order:     110,
	dependsOn: []node.Topic{node.DyingCount},
	check:     checkCgroupLeak,
})

func checkCgroupLeak(n *node.Node) answer {
	const bytesEach = 24 << 10
	dying := n.System.Dying
	if dying.Count < node.LeakThreshold {
		return clearIf(n.System.Mode != "")
	}
	pinned := node.Measured(uint64(dying.Count) * bytesEach)
	return raised(Finding{
		Severity: warning, Cgroup: dying.Under,
		Summary: fmt.Sprintf("%d removed cgroups still pin about %s of kernel memory", dying.Count, pinned),
		Evidence: []Evidence{
			evidence("dying", "%d cgroups, most of them under %s", dying.Count, cmp.Or(dying.Under, "the memory hierarchy")),
		},
		Plan: plan.Plan{
			Actions: []plan.Step{{
				Text: "at a quiet time, drop the caches that pin the removed cgroups", Command: plan.Write{Line: "3", File: "/proc/sys/vm/drop_caches"},
			}},
			Notes: []string{"look for a job or crash loop that starts containers all the time; if the count stays, drain the node and reboot it"},
		},
	})
}
