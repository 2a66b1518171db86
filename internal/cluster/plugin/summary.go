package plugin

import (
	"cmp"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// summarize counts the nodes by verdict, and groups them by finding.
func summarize(nodes []node, answers []answer[*report.Overview]) report.Cluster {
	c := report.Cluster{SchemaVersion: report.SchemaVersion, Findings: groupByFinding(nodes, answers)}
	for i, a := range answers {
		n := report.ClusterNode{Name: nodes[i].name, Verdict: report.Unknown, Report: a.value, NoAnswer: a.noAnswer}
		if a.noAnswer == nil {
			n.Verdict = a.value.Verdict
			c.UpgradeTo = a.value.UpgradeTo
		}
		switch {
		case a.noAnswer != nil:
			c.Counts.NoAnswer++
		case n.Verdict == report.Healthy:
			c.Counts.Healthy++
		case n.Verdict == report.Warning:
			c.Counts.Warning++
		case n.Verdict == report.Critical:
			c.Counts.Critical++
		default:
			n.Verdict = report.Unknown
			c.Counts.Unknown++
		}
		c.Nodes = append(c.Nodes, n)
	}
	c.Verdict = verdictOf(c.Counts)
	return c
}

// verdictOf ranks as a node does: a finding outranks what is unknown.
func verdictOf(counts report.NodeCounts) report.Verdict {
	switch {
	case counts.Critical > 0:
		return report.Critical
	case counts.Warning > 0:
		return report.Warning
	case counts.Unknown > 0 || counts.NoAnswer > 0:
		return report.Unknown
	}
	return report.Healthy
}

// groupByFinding puts critical findings first, and then those with the most nodes.
func groupByFinding(nodes []node, answers []answer[*report.Overview]) []report.FindingGroup {
	type kind struct {
		id       report.FindingID
		severity report.Severity
	}
	members, examples := map[kind][]node{}, map[kind]report.Finding{}
	for i, a := range answers {
		if a.noAnswer != nil {
			continue
		}
		seen := map[kind]bool{}
		for _, f := range a.value.Findings {
			k := kind{f.ID, f.Severity}
			if !f.Alarming() || seen[k] {
				continue
			}
			seen[k] = true
			if len(members[k]) == 0 {
				examples[k] = f
			}
			members[k] = append(members[k], nodes[i])
		}
	}
	groups, labels := []report.FindingGroup{}, countLabels(nodes)
	for k, affected := range members {
		group := report.FindingGroup{ID: k.id, Severity: k.severity, Label: labels.sharedBy(affected), Example: examples[k]}
		for _, n := range affected {
			group.Nodes = append(group.Nodes, n.name)
		}
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b report.FindingGroup) int {
		// "critical" sorts before "warning".
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), len(b.Nodes)-len(a.Nodes), cmp.Compare(a.ID, b.ID))
	})
	return groups
}
