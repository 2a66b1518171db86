package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.SettingDiffers, Area: node.DriverArea, MessageID: "0f0a50637dd54b61aed56f917ef8adf4",
		Severity: "warning",
		Meaning: "A kubelet setting, now or at the next start, differs from the file given to --expect. The subject is its " +
			"key.",
		Fix: "Change the line that sets it, or whatever writes that line, and restart the kubelet.",
	},
	order: 165,
	check: checkSettingDiffers,
})

func checkSettingDiffers(n *node.Node) answer {
	k := &n.Kubelet
	if len(k.Next.Settings) == 0 || k.NotJoined {
		return unknown()
	}
	var reply answer
	for _, next := range k.Next.Expected {
		if next.Proposed {
			continue
		}
		now := node.Expected{Actual: node.Unknown[string]("the running kubelet's configuration could not be read")}
		if i := slices.IndexFunc(k.Current.Expected, func(e node.Expected) bool { return e.Key == next.Key && !e.Proposed }); i >= 0 {
			now = k.Current.Expected[i]
			now.Actual = node.Loaded(k.Program, now.Actual)
		}
		// A kubelet that takes its driver from the runtime still shows its default, cgroupfs, in its config and /configz.
		isUnusedDefault := k.NextDriver.From == node.FromRuntime && next.Value == string(node.Cgroupfs) && !next.Differs
		if next.Key == "cgroupDriver" && !isUnusedDefault {
			now, next = withDriver(next, k.Driver), withDriver(next, k.NextDriver)
		}
		reply = reply.and(compareSetting(k, now, next))
	}
	return reply
}

func withDriver(expected node.Expected, driver node.Setting[node.Driver]) node.Expected {
	expected.Actual, expected.Differs = driver.Shown(), driver.IsNot(node.Driver(expected.Value))
	if driver.From == node.FromRuntime {
		expected.Remedy = advice("give the runtime the %s driver, since the kubelet takes its own from there",
			expected.Value)
	}
	return expected
}

func compareSetting(k *node.Kubelet, now, next node.Expected) answer {
	differsNow := k.Running && now.Actual.Known() && now.Differs
	if !differsNow && !next.Differs {
		return whetherAsExpected(k, now, next)
	}
	value := func(e node.Expected) string { return cmp.Or(e.Actual.String(), "not set") }
	wanted := cmp.Or(next.Value, "not set")
	f := Finding{
		Subject: next.Key, Severity: warning, Unit: k.Unit.Name, Plan: plan.Plan{RestartKubelet: true},
		Evidence: []Evidence{evidence("expected", "%s: %s", wanted, next.Place)},
	}
	if k.Running && now.Actual.String() != next.Actual.String() {
		f.Evidence = append(f.Evidence, evidence("running", "%s: %s", value(now), now.Actual.Source()))
	}
	f.Evidence = append(f.Evidence, evidence("on disk", "%s: %s", value(next), next.Actual.Source()))
	for _, lost := range next.Actual.Overridden() {
		f.Evidence = append(f.Evidence, evidence("ignored", "%s", lost))
	}
	switch {
	case !next.Differs:
		f.Summary = fmt.Sprintf("in the running kubelet, %s is still %s; expected %s", next.Key, value(now), wanted)
		return raised(f)
	case next.Value == node.Hidden && next.Actual.Is(node.Hidden):
		f.Summary = "the kubelet's " + next.Key + " is not the one that is expected"
	case k.Running && !differsNow:
		f.Summary = fmt.Sprintf("the kubelet's %s will be %s at its next start; expected %s", next.Key, value(next), wanted)
	default:
		f.Summary = fmt.Sprintf("the kubelet's %s is %s; expected %s", next.Key, value(next), wanted)
	}
	f.Plan.Remedies = []node.Remedy{next.Remedy}
	return raised(f)
}

// whetherAsExpected answers for a setting that is not known to differ.
func whetherAsExpected(k *node.Kubelet, now, next node.Expected) answer {
	what := "whether " + next.Key + " is as expected"
	switch {
	case !next.Actual.Known():
		return answer{undecided: []string{next.Key}, gaps: []node.Gap{blocking(what, next.Actual.Note)}}
	case k.Running && !now.Actual.Known():
		// Automation rewrites files unchanged all the time, so this leaves the verdict alone.
		gap := node.Gap{What: "whether the running kubelet has the expected settings", Why: now.Actual.Note}
		return answer{undecided: []string{next.Key}, gaps: []node.Gap{gap}}
	}
	return answer{}
}
