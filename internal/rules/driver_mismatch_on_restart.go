package rules

import (
	"fmt"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.DriverMismatchOnRestart, Area: node.DriverArea, MessageID: "dc676e9877094794bdab4ff2ba023001",
		Severity: "warning",
		Meaning: "A config file has changed, so a restart will leave the kubelet and the runtime with different cgroup " +
			"drivers. They agree for now.",
		Fix: "Undo the edit. Or change both, drain the node and restart them together.",
	},
	order: 20,
	check: checkDriverMismatchOnRestart,
})

func checkDriverMismatchOnRestart(n *node.Node) answer {
	k, r := &n.Kubelet, &n.Runtime
	reply := nextDriverKnown("the kubelet", k.Program).and(nextDriverKnown(runtimeName(n), r.Program))
	for i := range reply.gaps {
		reply.gaps[i].Blocking = n.Identity.Archive == "" // a collector leaves out files that are there
	}
	name, runtimeNext := runtimeName(n), r.NextDriver
	if next := n.NextRuntime; next != nil {
		if name, runtimeNext = string(next.Name), next.Next.Driver; !runtimeNext.Known() {
			reply = reply.and(unknown(blocking("the cgroup driver of the runtime that the kubelet moves to", runtimeNext.Note)))
		}
	}
	if differ(k.Driver, r.Driver) {
		// Once no edit waits, the warning has come true. Until then, the mismatch's fix says what a restart does.
		return reply.and(clearIf(agree(k.Driver, k.NextDriver) && agree(r.Driver, runtimeNext)))
	}
	breaking := breakingRestart(n, name, runtimeNext)
	if breaking == "" {
		return reply
	}
	change := func(label string, now, next driverSetting) Evidence {
		return evidence(label, "%s now, %s at its next start (%s)", now, next, next.Source())
	}
	target := restartTarget(n, runtimeNext)
	f := Finding{
		Severity: warning, Unit: r.Unit.Name, Plan: alignDrivers(n, target),
		Summary:  fmt.Sprintf("%s will leave kubelet and %s with different cgroup drivers", breaking, name),
		Evidence: []Evidence{change("kubelet", k.Driver, k.NextDriver), change(name, r.Driver, runtimeNext)},
	}
	f.Evidence = append(f.Evidence, whyNotInEffect(n, target)...)
	if !agree(k.Driver, k.NextDriver) && agree(r.Driver, runtimeNext) {
		f.Unit = k.Unit.Name
	}
	if r.Version.Known() && r.Version.Major != r.NextVersion.Major && n.NextRuntime == nil {
		f.Plan.Cautions = []string{fmt.Sprintf("this is for %s %s: make the change as part of the upgrade from %s",
			name, r.NextVersion, r.Version)}
	}
	return reply.and(raised(f))
}

// nextDriverKnown leaves it to driver-mismatch to say that the present driver is not known.
func nextDriverKnown(name string, program node.Program) answer {
	if program.Driver.Known() && !program.NextDriver.Known() {
		return unknown(blocking(name+"'s cgroup driver at its next start", program.NextDriver.Note))
	}
	return clearIf(program.Driver.Known())
}

// breakingRestart tries each way of restarting: the runtime, the kubelet, and
// both. It names the one that ends in a mismatch, or returns "".
func breakingRestart(n *node.Node, name string, runtimeNext driverSetting) string {
	k, r := &n.Kubelet, &n.Runtime
	moves := n.NextRuntime != nil || changesMode(n)
	byRuntime := differ(k.Driver, runtimeNext)
	byKubelet := differ(k.Next.DriverGiven(r.Answer, r.Driver.Or(""), r.Name), r.Driver)
	byBoth := differ(k.NextDriver, runtimeNext)
	switch {
	case moves && !byBoth:
		return ""
	case n.NextRuntime != nil:
		return "restarting the kubelet, which then moves to " + name + ","
	case changesMode(n):
		return "the move to cgroup v2"
	case byRuntime && byKubelet && !byBoth:
		return "restarting only one of them"
	case byRuntime:
		return "restarting " + name
	case byKubelet:
		return "restarting the kubelet"
	case byBoth:
		return "restarting both"
	}
	return ""
}

// restartTarget keeps what works, unless both files have been moved to the other driver on purpose.
func restartTarget(n *node.Node, runtimeNext driverSetting) node.Driver {
	k := &n.Kubelet
	next, known := runtimeNext.Get()
	bothMoved := known && k.NextDriver.Is(next) && k.NextDriver.From != node.FromRuntime
	switch {
	case bothMoved && n.System.Systemd:
		return next
	case n.NextRuntime != nil, changesMode(n):
		return preferredDriver(n)
	}
	return k.Driver.Or(n.Runtime.Driver.Or(preferredDriver(n)))
}
