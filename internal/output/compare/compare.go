// Package compare says where nodes differ, and groups those that are alike.
package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Node is a node's profile, or why there is none.
type Node struct {
	Name    string
	Profile *Profile
	Err     error
}

// Agree reports whether two nodes, given by their indexes, have the same value for a key.
func Agree(d report.Difference, a, b int) bool {
	if d.Values[a] == nil || d.Values[b] == nil {
		return d.Values[a] == d.Values[b]
	}
	return d.Meanings[a] == d.Meanings[b]
}

// Compare sets nodes side by side.
func Compare(nodes []Node) report.Comparison {
	c := report.Comparison{
		SchemaVersion: report.SchemaVersion,
		Differences:   []report.Difference{}, Unreadable: []report.UnreadableNode{}, Unread: []report.UnreadPart{}, NotCompared: []string{},
	}
	var readable []int
	for i, n := range nodes {
		c.Nodes = append(c.Nodes, n.Name)
		if n.Err != nil {
			c.Unreadable = append(c.Unreadable, report.UnreadableNode{Node: n.Name, Why: n.Err.Error()})
			continue
		}
		readable = append(readable, i)
		for _, gap := range n.Profile.unread {
			c.Unread = append(c.Unread, report.UnreadPart{Node: n.Name, What: gap.What, Why: gap.Why})
		}
	}
	for _, key := range keysOf(nodes, readable) {
		nowValues, nextValues := make([]*value, len(nodes)), make([]*value, len(nodes))
		for _, i := range readable {
			nowValues[i] = nodes[i].Profile.now.get(key)
			nextValues[i] = nodes[i].Profile.next.get(key)
		}
		changes := !slices.EqualFunc(nowValues, nextValues, same)
		now, next := rowOf(key, "", nowValues), rowOf(key, "next", nextValues)
		dropPartialKnowledge(now, nodes, readable)
		dropPartialKnowledge(next, nodes, readable)
		differsNow := differs(now, readable)
		if differsNow {
			c.Differences = append(c.Differences, now)
		}
		isUnknown := !differsNow && now.Values[readable[0]] == nil
		if isUnknown || hidesSeveral(now) || hidesSeveral(next) {
			c.NotCompared = append(c.NotCompared, key)
		}
		// That a restart will end a difference is worth a row too.
		differsAtAll := differsNow || differs(next, readable)
		if changes && differsAtAll {
			c.Differences = append(c.Differences, next)
		}
	}
	c.Groups = group(readable, c.Differences)
	return c
}

// keysOf returns the keys of all nodes, by section and then by name.
func keysOf(nodes []Node, readable []int) []string {
	held := map[string]bool{}
	for _, i := range readable {
		for _, f := range []facts{nodes[i].Profile.now, nodes[i].Profile.next} {
			for key := range f {
				held[key.Value()] = true
			}
		}
	}
	var keys []string
	sorted := slices.Sorted(maps.Keys(held))
	for _, section := range []string{"finding.", "node.", "cgroup.", "swap.", "runtime.", "kubelet."} {
		for _, key := range sorted {
			if strings.HasPrefix(key, section) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// dropPartialKnowledge makes a key unknown on all nodes, if it is unknown on some and the rest
// agree but were not read whole either. Such nodes differ only in how much of them was read.
func dropPartialKnowledge(d report.Difference, nodes []Node, readable []int) {
	var known []int
	for _, i := range readable {
		if d.Values[i] != nil {
			known = append(known, i)
		}
	}
	wasReadWhole := func(i int) bool { return len(nodes[i].Profile.unread) == 0 }
	if len(known) < len(readable) && !differs(d, known) && !slices.ContainsFunc(known, wasReadWhole) {
		clear(d.Values)
	}
}

// hidesSeveral reports whether two nodes have a secret there, which may or may not be the same.
func hidesSeveral(d report.Difference) bool {
	hidden := 0
	for _, text := range d.Values {
		if text != nil && strings.Contains(*text, node.Hidden) {
			hidden++
		}
	}
	return hidden > 1
}

func differs(d report.Difference, among []int) bool {
	return slices.ContainsFunc(among, func(i int) bool { return !Agree(d, i, among[0]) })
}

func same(a, b *value) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Meaning == b.Meaning
}

func rowOf(key, when string, values []*value) report.Difference {
	d := report.Difference{Key: key, When: when, Values: make([]*string, len(values)), Meanings: make([]string, len(values))}
	for i, v := range values {
		if v != nil {
			d.Values[i], d.Meanings[i] = &v.Text, v.Meaning
		}
	}
	return d
}

func group(nodes []int, differences []report.Difference) [][]int {
	// A node's signature names, for each difference, the first node that has its value.
	signatures := map[int][]byte{}
	for _, d := range differences {
		var firsts []int
		for _, i := range nodes {
			class := slices.IndexFunc(firsts, func(first int) bool { return Agree(d, first, i) })
			if class < 0 {
				class = len(firsts)
				firsts = append(firsts, i)
			}
			signatures[i] = fmt.Append(signatures[i], class, " ")
		}
	}
	groups := [][]int{}
	positions := map[string]int{}
	for _, i := range nodes {
		position, seen := positions[string(signatures[i])]
		if !seen {
			position = len(groups)
			groups = append(groups, nil)
			positions[string(signatures[i])] = position
		}
		groups[position] = append(groups[position], i)
	}
	if len(groups) == 0 {
		return groups
	}
	// Of groups of one size, that of the first node given is the measure, as in "diff good bad".
	bySize := func(a, b []int) int { return len(a) - len(b) }
	measure := slices.MaxFunc(groups, bySize)
	groups = slices.DeleteFunc(groups, func(g []int) bool { return g[0] == measure[0] })
	slices.SortStableFunc(groups, bySize)
	return append(groups, measure)
}
