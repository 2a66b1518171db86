// Package view turns a judged node into the report's types. It is the edge at
// which evidence and plans become prose.
package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// Report describes a node with its judgement.
func Report(n *node.Node, judgement rules.Judgement) report.Report {
	r := report.Report{
		SchemaVersion: report.SchemaVersion, Verdict: judgement.Verdict(), Distribution: n.Distribution,
		Cgroup:  report.Cgroup{Mode: n.System.Mode, PodRoot: n.PodRoot},
		Kubelet: program(n.Kubelet.Program), Runtime: program(n.Runtime.Program),
		Swap:     Swap(n),
		Pods:     make([]report.Pod, len(n.Tree.Pods)),
		Findings: make([]report.Finding, len(judgement.Findings)),
		Unknown:  Gaps(judgement.Gaps), Assumptions: n.Assumptions,
	}
	r.Node = report.Node{Hostname: n.System.Hostname, Kernel: n.Identity.Kernel, OS: n.Identity.OS}
	r.Time, r.UpgradeTo = cmp.Or(n.Identity.Recorded, time.Now()).UTC().Truncate(time.Second), n.Identity.UpgradeTo
	r.Archive, r.Runtime.Name = n.Identity.Archive, string(n.Runtime.Name)
	for i, p := range n.Tree.Pods {
		r.Pods[i] = pod(n, p)
	}
	for i, f := range judgement.Findings {
		r.Findings[i] = Finding(n, f)
	}
	r.NestedNodes = slices.Clone(n.Nested)
	return r
}

// Finding spells out a finding's evidence, and its plan as steps on this node.
func Finding(n *node.Node, f rules.Finding) report.Finding {
	spelled := report.Finding{
		ID: f.ID, Subject: f.Subject, Severity: f.Severity, Summary: f.Summary, Ignored: f.Ignored,
		Area: string(f.Area), BlocksStart: f.BlocksStart(), Pod: f.Pod, Cgroup: f.Cgroup, Unit: f.Unit,
	}
	for _, evidence := range f.Evidence {
		spelled.Evidence = append(spelled.Evidence, evidence.Label+": "+evidence.Text)
	}
	steps := f.Plan.Steps(n)
	for _, step := range steps {
		spelled.Fix = append(spelled.Fix, step.String())
	}
	if f.Severity != report.SeverityInfo {
		spelled.Steps = Steps(steps)
		spelled.FixSummary = f.Plan.Summary(steps)
	}
	if len(spelled.Fix) == 0 {
		kind, _ := rules.Lookup(f.ID)
		spelled.Fix = []string{kind.Fix}
	}
	return spelled
}

// Steps never returns nil, which JSON would show as null.
func Steps(steps []plan.Step) []report.FixStep {
	shown := make([]report.FixStep, len(steps))
	for i, step := range steps {
		shown[i] = fixStep(step)
	}
	return shown
}

func fixStep(step plan.Step) report.FixStep {
	shown := report.FixStep{Text: step.Text, Kind: step.Kind}
	if step.Command == nil {
		return shown
	}
	shown.Where = report.OnNode
	if step.InCluster {
		shown.Where = report.InCluster
	}
	if step.Kind == plan.Action {
		shown.Command = step.Command.String()
	} else {
		shown.OptionalCommand = step.Command.String()
	}
	return shown
}

// FindingKind describes a kind of finding.
func FindingKind(kind rules.Kind) report.FindingKind {
	return report.FindingKind{
		ID: kind.ID, Area: string(kind.Area), MessageID: kind.MessageID,
		Severity: kind.Severity, Meaning: kind.Meaning, Fix: kind.Fix,
	}
}

// Gaps never returns nil, which JSON would show as null.
func Gaps(gaps []node.Gap) []report.Gap {
	shown := make([]report.Gap, len(gaps))
	for i, gap := range gaps {
		shown[i] = report.Gap{What: gap.What, Why: gap.Why, Blocking: gap.Blocking, Area: string(gap.Area)}
	}
	return shown
}

// Swap describes a node's swap.
func Swap(n *node.Node) report.Swap {
	k := n.Kubelet
	swap := report.Swap{FailSwapOn: Value(k.Next.FailSwapOn), Policy: Value(node.Loaded(k.Program, k.Current.SwapPolicy))}
	if !n.System.Swap.Known {
		return swap
	}
	swap.Devices = make([]report.SwapDevice, len(n.System.Swap.Devices))
	for i, device := range n.System.Swap.Devices {
		swap.Devices[i] = report.SwapDevice{Path: device.Path, SizeBytes: device.SizeBytes, UsedBytes: device.UsedBytes}
	}
	return swap
}

func program(p node.Program) report.Program {
	shown := report.Program{
		Running: p.Running, PID: p.PID, Version: p.Version.String(), Unit: p.Unit.Name,
		Driver: Value(p.Driver), NextDriver: Value(p.NextDriver), ObservedDriver: Value(p.Observed),
	}
	if p.NextVersion != p.Version {
		shown.NextVersion = p.NextVersion.String()
	}
	return shown
}

// Value returns nil for a setting that is not known.
func Value[T any](s node.Setting[T]) *report.Value {
	if !s.Known() {
		return nil
	}
	return &report.Value{Value: s.String(), From: s.From, Path: s.Place.Path, Line: s.Place.Line, Note: s.Note}
}

// Source says in a few words where a value comes from.
func Source(v report.Value) string {
	return node.Setting[string]{From: v.From, Place: node.Place{Path: v.Path, Line: v.Line}, Note: v.Note}.Source()
}

func pod(n *node.Node, p *node.Pod) report.Pod {
	owner := n.UnitOf(p.Cgroup)
	shown := report.Pod{
		UID: p.UID, Namespace: p.Namespace, Name: p.Name, QoS: p.QoS,
		Cgroup: p.Cgroup, Unit: owner.Unit, SystemdOwned: SystemdOwned(owner),
	}
	if swap, known := p.Swap.Get(); known {
		shown.SwapBytes = &swap
	}
	if n.System.Swap.On() {
		shown.SwapLimitBytes = swapLimit(p)
	}
	return shown
}

func swapLimit(p *node.Pod) (sum *uint64) {
	for _, c := range p.Containers {
		limit := c.SwapLimit.Or(node.NoLimit)
		switch {
		case !c.IsRunningApp():
		case limit == node.NoLimit:
			return nil
		case sum == nil:
			sum = &limit
		default:
			*sum += limit
		}
	}
	return sum
}

// SystemdOwned says whether a cgroup is a unit's own, or nil if that is not known.
func SystemdOwned(owner node.UnitOwner) *bool {
	if owner.Own && !owner.Confirmed {
		return nil // it is named like a unit, which proves nothing
	}
	return &owner.Own
}
