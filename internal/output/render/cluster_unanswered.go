package render

import (
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// unansweredNodes names every node that gave no answer. Nodes with the same
// reason and conditions are listed together, with the details of the first.
func (p *page) unansweredNodes(nodes []report.ClusterNode) {
	var groups [][]report.ClusterNode
	positions := map[string]int{}
	for _, n := range nodes {
		if n.NoAnswer == nil {
			continue
		}
		key := n.NoAnswer.Reason + "\n" + strings.Join(conditionLines(n.NoAnswer.Conditions), "\n")
		if _, exists := positions[key]; !exists {
			positions[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], n)
	}
	for _, group := range groups {
		var names []string
		var conditions []report.NodeCondition
		for _, n := range group {
			names = append(names, n.Name)
			conditions = append(conditions, n.NoAnswer.Conditions...)
		}
		first := *group[0].NoAnswer
		if len(group) > 1 && first.Detail != "" {
			first.Detail = "on " + names[0] + ": " + first.Detail
		}
		p.blank()
		p.labelled(plain, "", 0, "No answer from "+strings.Join(names, ", "))
		p.row("reason", "%s", first.Reason)
		p.lastKnown(first, oldestPublished(conditions))
	}
}

func (p *page) noAnswer(n report.NoAnswer) {
	p.labelled(yellow, "UNKNOWN", headingColumn, "no answer: "+n.Reason)
	p.lastKnown(n, oldestPublished(n.Conditions))
}

func (p *page) lastKnown(n report.NoAnswer, published time.Time) {
	if n.Detail != "" {
		p.row("detail", "%s", n.Detail)
	}
	for _, line := range conditionLines(n.Conditions) {
		p.row("last known", "%s", line)
	}
	if !published.IsZero() {
		p.row("published", "%s", localTime(published))
	}
}

// conditionLines gives a line to each condition that is not False.
func conditionLines(conditions []report.NodeCondition) []string {
	if len(conditions) == 0 {
		return []string{"nothing: no node condition was published"}
	}
	var lines []string
	for _, c := range conditions {
		if c.Status != "False" {
			lines = append(lines, strings.TrimSuffix(c.Type+"="+c.Status+": "+c.Message, ": "))
		}
	}
	if len(lines) == 0 {
		return []string{"no problem in its node conditions"}
	}
	return lines
}

func oldestPublished(conditions []report.NodeCondition) time.Time {
	if len(conditions) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(conditions, func(a, b report.NodeCondition) int { return a.Published.Compare(b.Published) }).Published
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
