package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// nodesInRow is how many nodes a row of a cluster's summary names, before "and 4 more".
const nodesInRow = 2

// clusterRow is one line of a cluster's summary.
type clusterRow struct {
	colour         colour
	severity, kind string
	nodes          int
	text           string
}

// Cluster counts the nodes by verdict, and gives a row to each kind of finding.
// command, with a node's name after it, shows that node in full.
func Cluster(c report.Cluster, command string, style Style) string {
	p := &page{style: style}
	p.labelled(plain, "", 0, clusterHeadline(c))
	if len(c.NotLinux) > 0 {
		p.labelled(plain, "", 0, "left out, as they do not run Linux: "+firstOf(c.NotLinux))
	}
	if c.UpgradeTo != "" {
		p.labelled(plain, "", 0, "checked as after an upgrade to "+c.UpgradeTo)
	}
	p.clusterRows(slices.Concat(findingRows(c.Findings), unknownRows(c.Nodes)))
	p.unansweredNodes(c.Nodes)
	if name := worstNode(c); name != "" {
		p.blank()
		p.labelled(plain, "", 0, "For a node's evidence and fix, run:")
		p.command(2, command+" "+name)
	}
	return p.String()
}

// ClusterReports gives each node's whole report, under its name.
func ClusterReports(c report.Cluster, style Style) string {
	p := &page{style: style}
	for _, n := range c.Nodes {
		p.nodeHeading(n.Name)
		if n.NoAnswer != nil {
			p.noAnswer(*n.NoAnswer)
		} else {
			p.WriteString(Report(*n.Report, style))
		}
	}
	return p.String()
}

// ClusterComparison leads with the outliers, and ends with the nodes that gave no answer.
func ClusterComparison(c report.ClusterComparison, style Style) string {
	p := &page{style: style}
	p.WriteString(Comparison(c.Comparison, style))
	p.unansweredNodes(c.Unanswered)
	return p.String()
}

// ClusterTimeline gives each node's timeline, under its name.
func ClusterTimeline(t report.ClusterTimeline, style Style) string {
	p := &page{style: style}
	for _, n := range t.Nodes {
		p.nodeHeading(n.Name)
		if n.NoAnswer == nil {
			p.WriteString(Timeline(*n.Timeline, style))
			continue
		}
		p.noAnswer(*n.NoAnswer)
		for _, event := range n.Events {
			p.row("pod event", "%s: %s", localTime(event.Time), event.Message)
		}
	}
	return p.String()
}

func (p *page) nodeHeading(name string) {
	if p.Len() > 0 {
		p.blank()
	}
	p.labelled(bold, "node "+name, 0, "")
}

func clusterHeadline(c report.Cluster) string {
	parts := []string{fmt.Sprintf("%d healthy", c.Counts.Healthy)}
	add := func(nodes int, state string) {
		if nodes > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", nodes, state))
		}
	}
	add(c.Counts.Warning, "warning")
	add(c.Counts.Critical, "critical")
	add(c.Counts.Unknown, "without a verdict")
	add(c.Counts.NoAnswer, "without an answer")
	return count(len(c.Nodes), "node") + ": " + strings.Join(parts, ", ")
}

func findingRows(groups []report.FindingGroup) []clusterRow {
	var rows []clusterRow
	for _, group := range groups {
		text := firstOf(group.Nodes)
		if len(group.Nodes) == 1 {
			text += ": " + shortCause(group.Example)
		} else if group.Label != "" {
			text += ", all in " + group.Label
		}
		severity := strings.ToUpper(string(group.Severity))
		rows = append(rows, clusterRow{severityColours[group.Severity], severity, string(group.ID), len(group.Nodes), text})
	}
	return rows
}

// shortCause prefers the change that raised a finding to its summary.
func shortCause(f report.Finding) string {
	if f.Change == nil || len(f.Change.Actors) != 1 {
		return f.Summary
	}
	actor := f.Change.Actors[0]
	return f.Change.What() + " by " + cmp.Or(actor.Pod, actor.Unit, actor.Comm)
}

func unknownRows(nodes []report.ClusterNode) []clusterRow {
	var undecided, unanswered []string
	for _, n := range nodes {
		switch {
		case n.NoAnswer != nil:
			unanswered = append(unanswered, n.Name+" ("+n.NoAnswer.Reason+")")
		case n.Verdict == report.Unknown:
			undecided = append(undecided, n.Name+" ("+headline(n.Report.Report)+")")
		}
	}
	rows := []clusterRow{
		{yellow, "UNKNOWN", "no verdict", len(undecided), firstOf(undecided)},
		{yellow, "UNKNOWN", "no answer", len(unanswered), firstOf(unanswered)},
	}
	return slices.DeleteFunc(rows, func(row clusterRow) bool { return row.nodes == 0 })
}

func (p *page) clusterRows(rows []clusterRow) {
	const gap = 3
	var kindWidth, countWidth int
	for _, row := range rows {
		kindWidth = max(kindWidth, width(row.kind)+gap)
		countWidth = max(countWidth, width(count(row.nodes, "node"))+gap)
	}
	if len(rows) > 0 {
		p.blank()
	}
	for _, row := range rows {
		label := pad(row.severity, headingColumn) + pad(row.kind, kindWidth) + pad(count(row.nodes, "node"), countWidth)
		p.labelled(row.colour, label, width(label), row.text)
	}
}

// worstNode names a node whose report is worth reading, or returns "".
func worstNode(c report.Cluster) string {
	if len(c.Findings) > 0 {
		return c.Findings[0].Nodes[0]
	}
	for _, n := range c.Nodes {
		if n.Verdict == report.Unknown && n.NoAnswer == nil {
			return n.Name
		}
	}
	return ""
}

func firstOf(names []string) string {
	if len(names) <= nodesInRow+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:nodesInRow], ", "), len(names)-nodesInRow)
}
