package report

// Comparison says where nodes differ: the output of "cgdoctor diff".
type Comparison struct {
	SchemaVersion int          `json:"schemaVersion"`
	Nodes         []string     `json:"nodes"`
	Differences   []Difference `json:"differences"`
	// Groups holds the nodes that are alike, as indexes into Nodes. The smallest
	// group comes first. The last is the one that the others are compared with.
	Groups     [][]int          `json:"groups"`
	Unreadable []UnreadableNode `json:"unreadable"`
	Unread     []UnreadPart     `json:"unread"`
	// NotCompared lists the keys whose current value is unknown on every node, or is a secret on several.
	NotCompared []string `json:"notCompared"`
}

// Difference is a key on which the nodes do not all agree.
type Difference struct {
	Key string `json:"key"`
	// When is "next" for the values at the next start, and empty for the current ones.
	When string `json:"when,omitempty"`
	// Values has one entry for each of the Comparison's Nodes. An unknown value is nil.
	Values []*string `json:"values"`
	// Meanings has each of the Values in a spelling that equal values share, as "1024Mi" and "1Gi" do.
	Meanings []string `json:"-"`
}

// UnreadableNode is a node that could not be read, and is left out of a Comparison.
type UnreadableNode struct {
	Node string `json:"node"`
	Why  string `json:"why"`
}

// UnreadPart is a part of a node that could not be read, and may hide a difference.
type UnreadPart struct {
	Node string `json:"node"`
	What string `json:"what"`
	Why  string `json:"why"`
}

// ExitStatus follows diff(1): 0 if the nodes are alike, 1 if they differ, and 2
// for trouble. Nodes that were read only in part never count as alike.
func (c Comparison) ExitStatus() int {
	switch {
	case len(c.Unreadable) > 0:
		return 2
	case len(c.Differences) > 0:
		return 1
	case len(c.Unread) > 0:
		return 2
	}
	return 0
}
