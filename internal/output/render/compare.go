package render

import (
	"fmt"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/compare"
)

const (
	// namesShown is how much of a long list is spelled out. The JSON has all of it.
	namesShown = 6
	// A node that lost a whole file has hundreds of unknown values, which would bury the known ones.
	unknownRowsShown = 5
	comparisonColumn = 12
)

// Comparison leads with the smallest groups of nodes, each beside the largest.
func Comparison(c report.Comparison, style Style) string {
	p := &page{style: style}
	read := count(len(c.Nodes)-len(c.Unreadable), "node")
	switch {
	case len(c.Groups) > 1:
		p.labelled(yellow, "DIFFERENT", comparisonColumn, fmt.Sprintf("%s fall into %d groups", read, len(c.Groups)))
	case len(c.Unreadable) > 0:
		p.labelled(yellow, "UNKNOWN", comparisonColumn, "no difference in the "+read+" that could be read")
	case len(c.Unread) > 0:
		p.labelled(yellow, "UNKNOWN", comparisonColumn, "no difference in what could be read of "+read+", but they may differ in the rest")
	case len(c.NotCompared) > 0:
		p.labelled(green, "ALIKE", comparisonColumn, "no difference in "+read+", apart from the keys that were not compared")
	default:
		p.labelled(green, "ALIKE", comparisonColumn, "no difference in "+read)
	}
	var unreadable, unread []nodeReason
	for _, n := range c.Unreadable {
		unreadable = append(unreadable, nodeReason{n.Node, strings.TrimPrefix(n.Why, n.Node+": ")})
	}
	for _, part := range c.Unread {
		unread = append(unread, nodeReason{part.Node, part.What + ": " + part.Why})
	}
	p.byReason(red, "UNREADABLE", unreadable)
	p.byReason(yellow, "NOT READ", unread)
	if len(c.Groups) > 1 {
		largest := c.Groups[len(c.Groups)-1]
		for _, group := range c.Groups[:len(c.Groups)-1] {
			p.blank()
			p.group(c, group, largest)
		}
		p.blank()
		p.labelled(bold, count(len(largest), "node"), comparisonColumn, someOf(namesOf(c, largest)))
	}
	if len(c.NotCompared) > 0 {
		p.row("unknown", "not compared, since unknown or secret: %s", someOf(c.NotCompared))
	}
	return p.String()
}

// nodeReason says why a node, or a part of it, could not be read.
type nodeReason struct{ node, reason string }

// byReason gives each reason once, with its nodes.
func (p *page) byReason(c colour, label string, failures []nodeReason) {
	var reasons []string
	nodes := map[string][]string{}
	for _, failure := range failures {
		if nodes[failure.reason] == nil {
			reasons = append(reasons, failure.reason)
		}
		nodes[failure.reason] = append(nodes[failure.reason], failure.node)
	}
	for _, reason := range reasons[:min(len(reasons), namesShown)] {
		p.labelled(c, label, comparisonColumn, reason+" (on "+someOf(nodes[reason])+")")
	}
	if more := len(reasons) - namesShown; more > 0 {
		p.labelled(c, label, comparisonColumn, fmt.Sprintf("%d more, which --output json lists", more))
	}
}

func (p *page) group(c report.Comparison, group, largest []int) {
	p.labelled(bold, count(len(group), "node"), comparisonColumn, someOf(namesOf(c, group)))
	var rows, unknownRows []tableRow
	var unknownKeys []string
	for _, d := range c.Differences {
		if compare.Agree(d, group[0], largest[0]) {
			continue
		}
		key, ours, theirs := d.Key, d.Values[group[0]], d.Values[largest[0]]
		if d.When != "" {
			key += " (next start)"
		}
		row := tableRow{indent: "  ", cells: []string{key, compared(ours), compared(theirs)}}
		if ours != nil && theirs != nil {
			rows = append(rows, row)
		} else {
			unknownRows, unknownKeys = append(unknownRows, row), append(unknownKeys, key)
		}
	}
	if len(unknownRows) <= unknownRowsShown {
		rows, unknownKeys = append(rows, unknownRows...), nil
	}
	if len(rows) > 0 {
		p.table([]column{{title: ""}, {title: groupTitle(c, group)}, {title: groupTitle(c, largest)}}, rows)
	}
	if len(unknownKeys) > 0 {
		p.row("unknown", "on one side: %s", someOf(unknownKeys))
	}
}

func compared(value *string) string {
	switch {
	case value == nil:
		return "(unknown)"
	case *value == "":
		return "(not set)"
	}
	return *value
}

func groupTitle(c report.Comparison, group []int) string {
	if len(group) == 1 {
		return c.Nodes[group[0]]
	}
	return fmt.Sprintf("%s and %d more", c.Nodes[group[0]], len(group)-1)
}

func namesOf(c report.Comparison, group []int) []string {
	names := make([]string, len(group))
	for i, index := range group {
		names[i] = c.Nodes[index]
	}
	return names
}

func someOf(names []string) string {
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}
