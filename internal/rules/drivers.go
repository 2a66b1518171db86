package rules

import (
	"cmp"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// This file holds what the rules about cgroup drivers share.

type driverSetting = node.Setting[node.Driver]

func differ(a, b driverSetting) bool {
	driver, known := a.Get()
	return known && b.IsNot(driver)
}

func agree(a, b driverSetting) bool {
	driver, known := a.Get()
	return known && b.Is(driver)
}

// driversKnown reports whether both programs' drivers are known, now and at their next start.
func driversKnown(n *node.Node) bool {
	k, r := &n.Kubelet, &n.Runtime
	return k.Driver.Known() && k.NextDriver.Known() && r.Driver.Known() && r.NextDriver.Known()
}

func runtimeName(n *node.Node) string { return string(cmp.Or(n.Runtime.Name, "the runtime")) }

func preferredDriver(n *node.Node) node.Driver {
	if n.System.Systemd {
		return node.Systemd
	}
	return node.Cgroupfs
}

// alignDrivers plans for both programs, and every runc handler, to have one driver.
func alignDrivers(n *node.Node, target node.Driver) plan.Plan {
	k, r := &n.Kubelet, &n.Runtime
	fix := plan.Plan{RestartRuntime: !r.Driver.Is(target), RestartKubelet: !k.Driver.Is(target) || !k.Up()}
	fix.RecreatePods = fix.RestartRuntime || !k.Driver.Is(target)
	add := func(name string, next driverSetting, remedies map[node.Driver]node.Remedy) {
		if remedy, ok := remedies[target]; ok {
			fix.Remedies = append(fix.Remedies, remedy)
		} else if !next.Is(target) {
			fix.Remedies = append(fix.Remedies, editAt(next.Place, "give %s the %s cgroup driver", name, target))
		}
	}
	next := cmp.Or(n.NextRuntime, r).Next
	add(runtimeName(n), next.Driver, next.SetDriver)
	for _, handler := range next.Handlers {
		if handler.Extra() && handler.Driver.IsNot(target) {
			fix.Remedies = append(fix.Remedies, handler.SwitchDriver)
		}
	}
	if k.NextDriver.From != node.FromRuntime && !k.Next.Driver.Is(target) {
		add("the kubelet", k.Next.Driver, k.Next.SetDriver)
	}
	return fix
}

// driverEvidence shows a driver with the best source that there is for it.
func driverEvidence(name string, driver, next driverSetting) Evidence {
	if !driver.Known() {
		return evidence(name, "%-8s  %s", driver, driver.Note)
	}
	explainsItself := driver.From != node.FromObserved && driver.Note != ""
	if agree(driver, next) && driver.Place.Path == "" && !explainsItself {
		driver = next
	}
	return evidence(name, "%-8s  %s", driver, driver.Source())
}

// bothDrivers is the evidence that every driver finding starts with.
func bothDrivers(n *node.Node) []Evidence {
	k, r := &n.Kubelet, &n.Runtime
	return []Evidence{
		driverEvidence("kubelet", k.Driver, k.NextDriver),
		driverEvidence(string(cmp.Or(r.Name, "runtime")), r.Driver, r.NextDriver),
	}
}

// whyNotInEffect lists the places where someone did ask for the target driver.
func whyNotInEffect(n *node.Node, target node.Driver) []Evidence {
	var facts []Evidence
	for _, program := range []node.Program{n.Kubelet.Program, n.Runtime.Program} {
		for _, ignored := range program.NextDriver.Overridden() {
			if ignored.Value == string(target) {
				facts = append(facts, evidence("ignored", "%s", ignored))
			}
		}
		if program.Unloaded != nil {
			facts = append(facts, evidence("ignored", "%s", program.Unloaded))
		}
	}
	return facts
}
