package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Judgement is what the rules make of a node.
type Judgement struct {
	// Findings are in the order of a report. Those of a Memo leave out what it judges pod by pod.
	Findings []Finding
	// Explained are the findings that are active too, but only as consequences of those.
	Explained []Finding
	// Gaps are all that could not be read or decided.
	Gaps []node.Gap

	undecided map[Key]bool
}

// Undecided reports whether the absence of a finding, or a milder severity,
// proves nothing: what it depends on could not be read, or another explains it.
func (j Judgement) Undecided(key Key) bool {
	return j.undecided[key] || j.undecided[Key{key.ID, everySubject}]
}

// Verdict never says "healthy" of what could not be read.
func (j Judgement) Verdict() report.Verdict {
	has := func(severity report.Severity) bool {
		return slices.ContainsFunc(j.Findings, func(f Finding) bool { return f.Severity == severity && !f.Ignored })
	}
	switch {
	case has(critical):
		return report.Critical
	case has(warning):
		return report.Warning
	case slices.ContainsFunc(j.Gaps, func(gap node.Gap) bool { return gap.Blocking }):
		return report.Unknown
	}
	return report.Healthy
}

// Judge applies every rule, marks the findings that are ignored, and words them all.
func Judge(n *node.Node, ignores ...Ignore) Judgement {
	j, pods := (&Memo{Ignores: ignores}).Judge(n)
	wording := NewWording(n)
	for _, pod := range pods {
		j.Findings = append(j.Findings, wording.All(pod.Findings)...)
		j.Explained = append(j.Explained, wording.All(pod.Explained)...)
		maps.Copy(j.undecided, pod.undecided)
	}
	slices.SortFunc(j.Findings, Compare)
	slices.SortFunc(j.Explained, Compare)
	return j
}

// judgeNode applies the rules to the node as a whole.
func judgeNode(n *node.Node, ignores Ignores) Judgement {
	j := Judgement{Gaps: n.AllGaps(), undecided: map[Key]bool{}}
	if !n.Kubelet.Found {
		// One gap says that there is no kubelet. With more, it may only be out of sight.
		for _, r := range ordered {
			j.undecided[Key{r.ID, everySubject}] = len(j.Gaps) > 1
		}
		return j
	}
	active := map[Key]Finding{}
	for _, r := range ordered {
		j.apply(r, n, active)
	}
	j.conclude(active, ignores)
	return j
}

// conclude sorts the raised findings into those to report and those that another explains.
func (j *Judgement) conclude(active map[Key]Finding, ignores Ignores) {
	for key, f := range active {
		if ignores.Match(key) {
			f.Ignored = true
			active[key] = f
		}
	}
	j.explainOutages(active)
	j.separateConsequences(active)
	slices.SortFunc(j.Findings, Compare)
	slices.SortFunc(j.Explained, Compare)
}

// AlsoIgnoring returns a judgement of n, which was made with some ignores, as it is with more of
// them. It adds the findings that the newly ignored ones had hidden or lowered.
func (j Judgement) AlsoIgnoring(n *node.Node, ignores, more Ignores) Judgement {
	findings := map[Key]Finding{}
	for _, f := range j.Findings {
		f.Ignored = f.Ignored || more.Match(f.Key())
		findings[f.Key()] = f
	}
	before := map[Key]report.Severity{}
	for _, f := range Judge(n, ignores...).Findings {
		before[f.Key()] = f.Severity
	}
	for _, f := range Judge(n, slices.Concat(ignores, more)...).Findings {
		if before[f.Key()] != f.Severity {
			findings[f.Key()] = f
		}
	}
	j.Findings = slices.SortedFunc(maps.Values(findings), Compare)
	return j
}

func (j *Judgement) apply(r *rule, n *node.Node, active map[Key]Finding) {
	reply := r.check(n)
	for _, f := range reply.findings {
		r.add(f, active)
	}
	for _, gap := range reply.gaps {
		gap.Area = r.Area
		if !slices.Contains(j.Gaps, gap) {
			j.Gaps = append(j.Gaps, gap)
		}
	}
	for _, subject := range reply.undecided {
		j.undecided[Key{r.ID, subject}] = true
	}
	if slices.ContainsFunc(j.Gaps, func(gap node.Gap) bool { return slices.Contains(r.dependsOn, gap.Topic) }) {
		j.undecided[Key{r.ID, everySubject}] = true
	}
}

// add completes one of a rule's findings, and joins it to any other of its key.
func (r *rule) add(f Finding, active map[Key]Finding) {
	f.ID = r.ID
	f.Subject = cmp.Or(f.Subject, NodeSubject)
	f.Area = cmp.Or(f.Area, r.Area)
	if earlier, ok := active[f.Key()]; ok {
		f = merged(earlier, f)
	}
	active[f.Key()] = f
}

// separateConsequences reports each cause once. A finding about one pod explains
// only what is said of that pod, and an ignored finding explains nothing.
func (j *Judgement) separateConsequences(active map[Key]Finding) {
	causes := map[string][]Finding{} // by pod, or "" for those that affect all
	for _, f := range active {
		if len(byID[f.ID].explains) > 0 && !f.Ignored {
			causes[podOf(f)] = append(causes[podOf(f)], f)
		}
	}
	for key, f := range active {
		explains := func(cause Finding) bool {
			holds, declared := byID[cause.ID].explains[f.ID]
			return declared && !Milder(cause.Severity, f.Severity) && holds(cause, f)
		}
		if slices.ContainsFunc(causes[""], explains) || slices.ContainsFunc(causes[podOf(f)], explains) {
			j.Explained = append(j.Explained, f)
			j.undecided[key] = true
		} else {
			j.Findings = append(j.Findings, f)
		}
	}
}

// podOf returns the pod that is a finding's subject, or "".
func podOf(f Finding) string {
	if f.Pod != f.Subject {
		return ""
	}
	return f.Pod
}
