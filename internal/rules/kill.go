package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// KillContext is what is known around a kill, besides its record.
type KillContext struct {
	Node *node.Node
	// Memory is read at the kill, for one that the machine caused.
	Memory node.MemoryBudget
	// PodCgroup is the victim's, or "".
	PodCgroup string
	// LimitAt is the line of a unit's file that sets the limit, if one does.
	LimitAt node.Place
}

// SetBy names the setting behind the limit of a kill.
func (c KillContext) SetBy(k *report.Kill) string {
	if k.Limit.Cgroup == "" {
		return "the container around this node, on the outer host"
	}
	hit := node.LimitHit{Resource: node.Memory, Cgroup: k.Limit.Cgroup, SetAt: c.LimitAt}
	if c.isPodsOwn(k) {
		hit.Pod = &node.Pod{}
	}
	return limitSetter(c.Node, hit)
}

// isPodsOwn also holds for the limit of a container that lies outside its pod's cgroup.
func (c KillContext) isPodsOwn(k *report.Kill) bool {
	return k.Pod != "" && (node.IsWithin(k.Limit.Cgroup, c.PodCgroup) || k.Limit.Cgroup == k.Cgroup)
}

// Word fills in a kill's summary, evidence and fix from its other fields.
func (c KillContext) Word(k *report.Kill) {
	var facts []Evidence
	switch k.Cause {
	case report.KilledAtLimit:
		facts = c.wordLimitKill(k)
	case report.KilledByMachine:
		facts = c.wordMachineKill(k)
	case report.Evicted:
		facts = wordEviction(k)
	case report.KilledBySignal:
		facts = wordSignalKill(k)
	}
	if k.Note != "" {
		facts = append(facts, Evidence{"note", k.Note})
	}
	for _, fact := range facts {
		k.Evidence = append(k.Evidence, fact.Label+": "+fact.Text)
	}
}

func victimOf(k *report.Kill) string {
	switch {
	case k.Container != "":
		return "container " + k.Container + " of " + k.Pod
	case k.Pod != "":
		return "a process of pod " + k.Pod
	}
	return "a process of " + k.Subject()
}

// victimFacts are those that any kill may have.
func victimFacts(k *report.Kill) (facts []Evidence) {
	if k.Victim != nil {
		text := fmt.Sprintf("%s (pid %d)", k.Victim.Name, k.Victim.PID)
		if k.WholeCgroup {
			text += ", with every other process in its cgroup"
		}
		facts = append(facts, Evidence{"victim", text})
	}
	isOwnLimit := k.Limit != nil && k.Limit.Cgroup == k.Cgroup
	switch {
	case !k.UsedBytes.Known(), isOwnLimit:
	case k.OwnLimitBytes.Is(node.NoLimit):
		facts = append(facts, evidence("used", "%s, with no limit of its own", k.UsedBytes))
	default:
		facts = append(facts, evidence("used", "%s of its own %s limit", k.UsedBytes, k.OwnLimitBytes))
	}
	if k.Memory != nil {
		facts = append(facts, Evidence{"memory", describeParts(k.Memory)})
	}
	if k.Trigger != nil && (k.Victim == nil || k.Trigger.PID != k.Victim.PID) {
		facts = append(facts, evidence("trigger", "%s, asked for the memory", k.Trigger))
	}
	if k.Grew != nil {
		facts = append(facts, Evidence{"grew", describeGrowth(k.Grew)})
	}
	return facts
}

func (c KillContext) wordLimitKill(k *report.Kill) []Evidence {
	limit := k.Limit
	amount := "memory"
	if limit.Bytes.Known() {
		amount = limit.Bytes.String()
	}
	var where string
	switch {
	case limit.Cgroup == c.PodCgroup && k.Pod != "":
		where = "its pod's " + amount + " limit"
	case c.isPodsOwn(k), limit.Cgroup == k.Cgroup:
		where = "its " + amount + " limit"
	case limit.Cgroup == "", limit.Cgroup == "/":
		where = "the " + amount + " limit of the container around this node"
	case limit.Cgroup == c.Node.PodRoot:
		where = "the " + amount + " limit on all pods together"
	default:
		where = "the " + amount + " limit of " + limit.Cgroup
	}
	k.Summary = victimOf(k) + " was OOM-killed at " + where
	facts := append(victimFacts(k), Evidence{"set by", limit.SetBy})
	if change := limit.Change; change != nil {
		facts = append(facts, evidence("changed", "%s at %s %s", change.What(), change.Time.Format(time.DateTime), change.Who()))
	}
	switch {
	case isMostlyTmpfs(k.Memory) && k.Pod != "":
		k.Summary += tmpfsCause(k.Memory)
		k.Fix = []string{tmpfsAdvice}
	case k.Grew != nil && k.Grew.Subject != k.Subject():
		k.Fix = []string{limitAdvice(k.Grew.Subject)}
	case limit.Cgroup == c.Node.PodRoot:
		k.Fix = []string{"give the node's pods memory requests and limits that match what they use"}
	default:
		k.Fix = []string{"raise the limit, or make " + k.Subject() + " use less memory"}
	}
	return facts
}

func (c KillContext) wordMachineKill(k *report.Kill) []Evidence {
	k.Summary = victimOf(k) + " was OOM-killed because the node ran out of memory"
	facts := victimFacts(k)
	if k.Grew != nil {
		k.Fix = []string{limitAdvice(k.Grew.Subject)}
	}
	if !c.Memory.Known {
		return facts
	}
	for _, reason := range whyNoEviction(c.Node, &c.Memory) {
		facts = append(facts, Evidence{evictionLabel, reason})
	}
	if !c.Memory.EvictsInTime() {
		k.Fix = append(k.Fix, `raise systemReserved.memory, so that the kubelet evicts pods in time; "cgdoctor fix" works out the amount`)
	}
	return facts
}

func wordEviction(k *report.Kill) []Evidence {
	e := k.Eviction
	if e.Resource == "" {
		k.Summary = "the kubelet evicted pod " + k.Pod
		k.Fix = []string{`see "kubectl describe pod" for the reason, which is often the pod's own limit of ephemeral storage`}
		return nil
	}
	k.Summary = "the kubelet evicted pod " + k.Pod + " because the node was low on " + e.Resource
	var facts []Evidence
	if e.Signal != "" {
		facts = append(facts, Evidence{"signal", e.Signal})
	}
	for _, key := range slices.Sorted(maps.Keys(e.Thresholds)) {
		v := e.Thresholds[key]
		source := node.Setting[string]{From: v.From, Place: node.Place{Path: v.Path, Line: v.Line}, Note: v.Note}.Source()
		facts = append(facts, evidence("threshold", "%s is %s: %s", key, v.Value, source))
	}
	if k.Grew != nil {
		k.Fix = []string{limitAdvice(k.Grew.Subject)}
	}
	return append(facts, victimFacts(k)...)
}

func wordSignalKill(k *report.Kill) []Evidence {
	k.Summary = victimOf(k) + " was killed by " + k.Killer.Comm + ", through " + k.Signal
	if k.Grew != nil {
		k.Fix = []string{limitAdvice(k.Grew.Subject)}
	}
	return append([]Evidence{{"killer", k.Killer.String()}}, victimFacts(k)...)
}

const tmpfsAdvice = "recreate the pod, since files in tmpfs survive a restart of the container; then give the volume a sizeLimit well below the memory limit, or put it on disk"

func isMostlyTmpfs(parts *report.MemoryParts) bool {
	return parts != nil && parts.TmpfsBytes > parts.AnonymousBytes+parts.KernelBytes
}

// tmpfsCause ends a summary.
func tmpfsCause(parts *report.MemoryParts) string {
	return ": " + size(parts.TmpfsBytes) + " is " + describeTmpfs(parts)
}

func describeTmpfs(parts *report.MemoryParts) string {
	if len(parts.Volumes) == 0 {
		return "tmpfs or shared memory"
	}
	return "tmpfs (volume " + strings.Join(parts.Volumes, " or ") + ")"
}

// describeParts lists the parts that are worth naming, the largest first.
func describeParts(p *report.MemoryParts) string {
	type part struct {
		bytes uint64
		name  string
	}
	parts := []part{{p.AnonymousBytes, "anonymous"}, {p.TmpfsBytes, describeTmpfs(p)}, {p.CacheBytes, "page cache"}, {p.KernelBytes, "kernel"}}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.bytes, a.bytes) })
	var named []string
	for _, it := range parts {
		if it.bytes >= parts[0].bytes/50 && it.bytes > 0 {
			named = append(named, size(it.bytes)+" "+it.name)
		}
	}
	return cmp.Or(strings.Join(named, ", "), "none")
}

func describeGrowth(g *report.Growth) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	peak := max(slices.Max(g.Bytes), 1)
	var line strings.Builder
	for _, amount := range g.Bytes {
		line.WriteRune(bars[amount*uint64(len(bars)-1)/peak])
	}
	return fmt.Sprintf("%s %s %s -> %s in %s (%s)",
		g.Subject, &line, size(g.Bytes[0]), size(g.Bytes[len(g.Bytes)-1]), duration(time.Duration(g.Seconds)*time.Second), g.Kind)
}

func duration(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.0f h", d.Hours())
}

// evidenceLabelled returns the texts of the lines that have one label.
func evidenceLabelled(lines []string, label string) (texts []string) {
	for _, line := range lines {
		if text, has := strings.CutPrefix(line, label+": "); has {
			texts = append(texts, text)
		}
	}
	return texts
}

// atPlace is "" for the zero Place.
func atPlace(place node.Place) string {
	if place.Path == "" {
		return ""
	}
	return " (" + place.String() + ")"
}
