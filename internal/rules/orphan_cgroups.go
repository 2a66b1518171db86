package rules

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.OrphanCgroups, Area: node.CgroupArea, MessageID: "69f2df5c63794717bea31e697e0f5abc",
		Severity: "warning from 100 dead pods or 10,000 empty cgroups, else info",
		Meaning: "Cgroups remain from dead pods, an earlier driver or ended units. They are not counted as pods. The " +
			"kubelet watches and measures each, which costs CPU time and inotify watches.",
		Fix: `Run the command from "cgdoctor fix". It keeps any cgroup that has a process.`,
	},
	order:     116,
	dependsOn: []node.Topic{node.Containers, node.DyingCount},
	check:     checkOrphanCgroups,
})

func checkOrphanCgroups(n *node.Node) answer {
	return clearIf(n.Tree.Known).and(deadPods(n)).and(emptyCgroups(n))
}

func deadPods(n *node.Node) answer {
	orphans := n.Tree.Orphans
	if len(orphans) == 0 {
		return answer{}
	}
	f := Finding{
		Severity: info, Cgroup: orphans[0].Cgroup, Summary: "the cgroups of " + count(len(orphans), "dead pod") + " are still there",
		Evidence: []Evidence{evidence("cgroup", "%s has no process, and is no longer the kubelet's", orphans[0].Cgroup)},
	}
	if len(orphans) >= node.ManyDeadPods {
		f.Severity = warning
	}
	for _, orphan := range orphans {
		root := orphan.Root.Cgroup
		holdsPodRoot := strings.HasPrefix(n.PodRoot+"/", root+"/") // an old root may be today's cgroupRoot
		inUse := holdsPodRoot || slices.ContainsFunc(n.Tree.Pods, func(p *node.Pod) bool { return p.Root.Cgroup == root })
		if inUse {
			f.Plan.RemoveOrphans = true
		} else {
			f.Plan.Merge(plan.Plan{OldPodRoots: []string{root}})
		}
	}
	return raised(f)
}

func emptyCgroups(n *node.Node) answer {
	empty := n.System.Empty
	if empty.Count < node.LeakThreshold {
		return answer{}
	}
	return raised(Finding{
		Severity: warning, Cgroup: empty.Under, Summary: count(empty.Count, "empty cgroup") + " remain after their units ended",
		Evidence: []Evidence{evidence("cgroups", "most of them are in %s, such as %s", empty.Under, empty.Example)},
		Plan: plan.Plan{Remedies: []node.Remedy{{
			Advice: "remove the cgroups in " + empty.Under + " that have no process", Command: plan.RemoveEmptyCgroups(n, empty.Under),
		}}},
	})
}
