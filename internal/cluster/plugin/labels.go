package plugin

import (
	"cmp"
	"math"
	"slices"
)

// maxCoincidence is the highest chance that nodes picked at random would share a label, for it to be shown.
const maxCoincidence = 0.1

// labelCounts says how many of all the nodes have each "key=value".
type labelCounts struct {
	nodes   int
	holders map[string]int
}

func countLabels(nodes []node) labelCounts {
	counts := labelCounts{nodes: len(nodes), holders: map[string]int{}}
	for _, n := range nodes {
		for key, value := range n.labels {
			counts.holders[key+"="+value]++
		}
	}
	return counts
}

// sharedBy returns the label that best tells a group of nodes from the rest, or "".
func (all labelCounts) sharedBy(group []node) string {
	if len(group) < 2 || len(group) == all.nodes {
		return ""
	}
	var telling []string
	for label, holders := range countLabels(group).holders {
		share := float64(all.holders[label]) / float64(all.nodes)
		isExclusive := all.holders[label] == holders
		isUnlikely := math.Pow(share, float64(len(group)-1)) <= maxCoincidence
		if holders == len(group) && (isExclusive || isUnlikely) {
			telling = append(telling, label)
		}
	}
	if len(telling) == 0 {
		return ""
	}
	// Of labels that mark the same nodes, the shortest is usually the one that a person chose.
	return slices.MinFunc(telling, func(a, b string) int {
		return cmp.Or(all.holders[a]-all.holders[b], len(a)-len(b), cmp.Compare(a, b))
	})
}
