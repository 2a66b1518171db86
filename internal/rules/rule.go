// Package rules judges a node. Each kind of finding is one Rule, in one file,
// and is a pure function of a node.Node: so a live node, a copy of one and a test node
// get the same verdict. No rule sees another's answer. Judge alone merges
// findings, and leaves out those that another explains.
package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/swappolicy"
)

// ID names a kind of finding.
type ID = report.FindingID

// Kind describes one kind of finding. The journal catalog, explain and the docs
// derive from it.
type Kind struct {
	ID   ID
	Area node.Area
	// MessageID is the journal's MESSAGE_ID. It never changes.
	MessageID string
	Severity  string
	// Meaning starts with a sentence that is complete alone: the docs have only that.
	Meaning string
	Fix     string
}

// rule is a kind of finding, with the way to tell whether a node has it.
type rule struct {
	Kind
	// order places it among the findings of one severity, the lowest first.
	order int
	// explains names the findings that can be mere consequences of this one, and
	// when they are. Whatever it says, none is hidden by a milder one.
	explains map[ID]condition
	// settle is how long a warning or critical finding must last before the daemon raises it.
	settle time.Duration
	// dependsOn keeps the rule from answering "clear" while one of these has a gap.
	dependsOn []node.Topic
	check     func(*node.Node) answer
	// checkPod, if set, also judges each notable pod while swap is on. It is called again only when that pod or the policy changes.
	checkPod func(*swappolicy.Policy, *node.Pod) podAnswer
}

// condition reports whether a finding is the consequence of a cause.
type condition func(cause, consequence Finding) bool

func always(_, _ Finding) bool { return true }

// brokenAlready holds once the cause has struck. Until then it explains nothing that is wrong now.
func brokenAlready(cause, _ Finding) bool { return cause.Severity == critical }

func aboutTheNode(_, consequence Finding) bool { return consequence.Subject == NodeSubject }

// answer is a rule's reply. The zero answer is "clear".
type answer struct {
	// findings need no ID. Without a Subject they are about the node.
	findings []Finding
	// undecided are the subjects for which the finding can be neither ruled out
	// nor, if it is raised, said to be no worse.
	undecided []string
	gaps      []node.Gap
}

// everySubject stands for all subjects in answer.undecided.
const everySubject = ""

func raised(findings ...Finding) answer { return answer{findings: findings} }

// unknown is the answer of a rule that cannot tell. It gives gaps only for what
// the node's own gaps do not already say.
func unknown(gaps ...node.Gap) answer { return answer{undecided: []string{everySubject}, gaps: gaps} }

// clearIf is the answer of a rule that found nothing, which counts only if it saw all that it needs.
func clearIf(known bool) answer {
	if known {
		return answer{}
	}
	return unknown()
}

// and joins the answers for two parts of a node.
func (a answer) and(other answer) answer {
	return answer{append(a.findings, other.findings...), append(a.undecided, other.undecided...), append(a.gaps, other.gaps...)}
}

// blocking returns a gap that keeps the verdict from being "healthy". Judge gives it the rule's area.
func blocking(what, why string) node.Gap {
	return node.Gap{What: what, Why: cmp.Or(why, "its configuration could not be read"), Blocking: true}
}

var (
	ordered []*rule
	byID    = map[ID]*rule{}
)

// register adds a rule. Each calls it from the declaration of a variable in its own file.
func register(r rule) *rule {
	byID[r.ID], ordered = &r, append(ordered, &r)
	slices.SortFunc(ordered, func(a, b *rule) int { return cmp.Or(a.order-b.order, cmp.Compare(a.ID, b.ID)) })
	return &r
}

// Kinds returns every kind, in the order in which a report lists findings of one severity.
func Kinds() []Kind {
	kinds := make([]Kind, len(ordered))
	for i, r := range ordered {
		kinds[i] = r.Kind
	}
	return kinds
}

// SettleTime is how long a finding must last before the daemon raises it. It lets a routine stop and start pass.
func SettleTime(f Finding) time.Duration {
	if r, ok := byID[f.ID]; ok && f.Severity != info {
		return r.settle
	}
	return 0
}

// Lookup returns the description of a finding.
func Lookup(id ID) (Kind, bool) {
	r, ok := byID[id]
	if !ok {
		return Kind{}, false
	}
	return r.Kind, true
}
