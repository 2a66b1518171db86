package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/swappolicy"
)

// Memo judges a node again and again. It remembers the answers for each pod, which
// is never changed but replaced, so that a crowd of pods costs only as much as has
// changed. It is for one goroutine, and its zero value is ready.
type Memo struct {
	Ignores Ignores

	// policy is nil while no pod needs judging.
	policy  *swappolicy.Policy
	notable []*node.Pod
	// subjects has the pods of each name. One that is made again can overlap with the old one.
	subjects map[string]*subject
	// unknowns counts the pods that have each gap.
	unknowns map[podGap]int
}

type subject struct {
	pods []*node.Pod
	gaps []podGap
}

// podAnswer is a rule's reply for one pod. The zero podAnswer is "clear".
type podAnswer struct {
	finding     *Finding
	isUndecided bool
	gap         podGap
}

// podGap is something that is not known of a pod. Its what has a %s for the number of such pods.
type podGap struct{ what, why string }

// PodJudgement is what the rules that go pod by pod make of one subject.
type PodJudgement struct {
	Subject string
	Judgement
}

// Judge returns the judgement of the node as a whole, and one for each pod that has
// changed since the last call. Their findings are shown through a Wording.
func (m *Memo) Judge(n *node.Node) (Judgement, []PodJudgement) {
	j := judgeNode(n, m.Ignores)
	var pods []PodJudgement
	for _, name := range m.update(n) {
		pods = append(pods, m.judgeSubject(name))
	}
	byText := func(a, b podGap) int { return cmp.Or(strings.Compare(a.what, b.what), strings.Compare(a.why, b.why)) }
	for _, gap := range slices.SortedFunc(maps.Keys(m.unknowns), byText) {
		what := fmt.Sprintf(gap.what, count(m.unknowns[gap], "pod"))
		j.Gaps = append(j.Gaps, node.Gap{What: what, Why: gap.why, Blocking: true, Area: node.SwapArea})
	}
	return j, pods
}

// update takes the node's pods and policy, and returns the subjects that must be judged again.
func (m *Memo) update(n *node.Node) (changed []string) {
	if m.subjects == nil {
		m.subjects = map[string]*subject{}
		m.unknowns = map[podGap]int{}
	}
	var notable []*node.Pod
	if n.Kubelet.Found && n.System.Swap.On() {
		notable = n.Tree.Notable
	}
	if len(notable) > 0 {
		if policy := swappolicy.Of(n); m.policy == nil || !m.policy.Equal(&policy) {
			m.policy = &policy
			changed = slices.Collect(maps.Keys(m.subjects))
		}
	}
	gone, added := difference(m.notable, notable)
	m.notable = notable
	for _, pod := range gone {
		s := m.subjects[pod.Subject()]
		s.pods = slices.DeleteFunc(s.pods, func(other *node.Pod) bool { return other == pod })
		changed = append(changed, pod.Subject())
	}
	for _, pod := range added {
		name := pod.Subject()
		if m.subjects[name] == nil {
			m.subjects[name] = &subject{}
		}
		m.subjects[name].pods = append(m.subjects[name].pods, pod)
		changed = append(changed, name)
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// difference compares two lists of pods that are ordered by cgroup.
func difference(before, after []*node.Pod) (gone, added []*node.Pod) {
	for len(before) > 0 && len(after) > 0 {
		switch {
		case before[0] == after[0]:
			before = before[1:]
			after = after[1:]
		case before[0].Cgroup <= after[0].Cgroup:
			gone = append(gone, before[0])
			before = before[1:]
		default:
			added = append(added, after[0])
			after = after[1:]
		}
	}
	return append(gone, before...), append(added, after...)
}

func (m *Memo) judgeSubject(name string) PodJudgement {
	s := m.subjects[name]
	for _, gap := range s.gaps {
		m.unknowns[gap]--
		if m.unknowns[gap] == 0 {
			delete(m.unknowns, gap)
		}
	}
	s.gaps = nil
	if len(s.pods) == 0 {
		delete(m.subjects, name)
	}

	j := Judgement{undecided: map[Key]bool{}}
	active := map[Key]Finding{}
	for _, r := range ordered {
		if r.checkPod == nil {
			continue
		}
		for _, pod := range s.pods {
			reply := r.checkPod(m.policy, pod)
			if reply.finding != nil {
				r.add(*reply.finding, active)
			}
			if reply.isUndecided {
				j.undecided[Key{r.ID, name}] = true
			}
			if reply.gap != (podGap{}) && !slices.Contains(s.gaps, reply.gap) {
				s.gaps = append(s.gaps, reply.gap)
				m.unknowns[reply.gap]++
			}
		}
	}
	j.conclude(active, m.Ignores)
	return PodJudgement{name, j}
}

// Wording completes findings for display on one node. It is for one goroutine.
type Wording struct {
	node *node.Node
	// fixes share what takes a look at every pod.
	fixes map[*swappolicy.Policy]*limitFix
}

// NewWording returns the Wording for a node.
func NewWording(n *node.Node) *Wording { return &Wording{node: n} }

// Of returns a finding with its evidence and plan.
func (w *Wording) Of(f Finding) Finding {
	if describe := f.describe; describe != nil {
		f.describe = nil
		describe(w, &f)
	}
	return f
}

// All is Of for several findings.
func (w *Wording) All(findings []Finding) []Finding {
	worded := make([]Finding, len(findings))
	for i, f := range findings {
		worded[i] = w.Of(f)
	}
	return worded
}

func (w *Wording) fix(policy *swappolicy.Policy) *limitFix {
	if w.fixes == nil {
		w.fixes = map[*swappolicy.Policy]*limitFix{}
	}
	if w.fixes[policy] == nil {
		w.fixes[policy] = newLimitFix(w.node, *policy)
	}
	return w.fixes[policy]
}
