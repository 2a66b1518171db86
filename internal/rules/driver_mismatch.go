package rules

import (
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.DriverMismatch, Area: node.DriverArea, MessageID: "ffb62fa53d844bec9c965bf6fdc4178f",
		Severity: "critical; warning on v1 and hybrid while containers still start",
		Meaning: "The kubelet and the runtime use different cgroup drivers, or did when some running pods were started. " +
			"Either no container starts, or containers run outside their pod's cgroup: the pod's limits then miss " +
			"them, and the kubelet keeps replacing them.",
		Fix: "Give both the same driver (systemd, if the host runs it). Drain the node, restart what changed and " +
			"recreate the pods.",
	},
	order: 10,
	explains: map[ID]condition{
		report.DriverMismatchOnRestart: always, report.HandlerDriverDiffers: always,
	},
	dependsOn: []node.Topic{node.Containers},
	check:     checkDriverMismatch,
})

func checkDriverMismatch(n *node.Node) answer {
	k, r := &n.Kubelet, &n.Runtime
	reply := clearIf(n.Tree.Known).and(driverKnown("the kubelet", k.Program)).and(driverKnown(runtimeName(n), r.Program))
	found := findStrays(n, func(c node.Container) bool { return !byOtherHandler(&n.Runtime, c) })
	if slices.ContainsFunc(r.Handlers, func(h node.Handler) bool { return h.Driver.From == node.FromObserved }) {
		reply = reply.and(unknown(blocking("which handler created the containers outside their pods", r.Stale)))
	}
	if !differ(k.Driver, r.Driver) && found.count == 0 {
		return reply
	}
	target := mismatchTarget(n)
	f := Finding{Severity: critical, Unit: r.Unit.Name, Plan: alignDrivers(n, target)}
	if containersStart(n) && willRunV1(n) {
		f.Severity = warning
	}
	f.HarmsAtStart = differ(k.Driver, r.Driver)
	f.Summary = "kubelet and " + runtimeName(n) + " use different cgroup drivers, so "
	switch {
	case !differ(k.Driver, r.Driver):
		f.Summary = "some pods were started while kubelet and " + runtimeName(n) + " used different cgroup drivers"
		if !r.Driver.Known() {
			f.Plan = plan.Plan{Cautions: []string{fmt.Sprintf("first make sure that %s has the %s driver", runtimeName(n), target)}}
		}
		f.Plan.RecreatePods = true
	case k.Current.Dockershim.Is(true):
		f.Summary += "the kubelet cannot start"
		f.StopsKubelet = true
	case !containersStart(n):
		f.Summary += "no pod can start"
	case f.Severity == warning:
		f.Summary += "containers escape their pod's limits"
	default:
		f.Summary += "pods will keep restarting"
	}
	f.Evidence = append(bothDrivers(n), whyNotInEffect(n, target)...)
	found.prove(n, &f)
	return reply.and(raised(f))
}

func driverKnown(name string, program node.Program) answer {
	if program.Driver.Known() {
		return answer{}
	}
	return unknown(blocking(name+"'s cgroup driver", program.Driver.Note))
}

// mismatchTarget is the driver that both files give, if they agree already.
func mismatchTarget(n *node.Node) node.Driver {
	k, r := &n.Kubelet, &n.Runtime
	// A kubelet that asks its runtime always agrees with it on disk, which shows no intent.
	merelyFollows := k.NextDriver.From == node.FromRuntime && differ(k.Driver, r.Driver)
	if driver, known := k.NextDriver.Get(); known && r.NextDriver.Is(driver) && !merelyFollows {
		return driver
	}
	return preferredDriver(n)
}

// containersStart reports whether the runtime takes the cgroup names that the kubelet gives it.
func containersStart(n *node.Node) bool {
	k, r := &n.Kubelet, &n.Runtime
	if !differ(k.Driver, r.Driver) {
		return true
	}
	return k.Driver.Is(node.Systemd) && !r.RefusesOtherDriver && !k.Current.Dockershim.Is(true)
}
