package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/finding"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

type driverSetting = node.Setting[node.Driver]

func differ(a, b driverSetting) bool { return a.Known() && b.Known() && a.Value != b.Value }

// drivers raises at most one finding about the two drivers: the cause, not its consequences.
func (j *judge) drivers() {
	j.noteUnknownDrivers("the kubelet", j.Kubelet.Program)
	j.noteUnknownDrivers(j.runtimeName(), j.Runtime.Program)
	if !j.Tree.Known {
		j.cannotDecide(finding.DriverMismatch)
	}
	if j.criDisabled() || j.driverNeedsSystemd() {
		return
	}
	if !j.mismatch() {
		j.mismatchOnRestart()
		j.handlers()
	}
	j.driverAdvice()
}

func (j *judge) noteUnknownDrivers(name string, program node.Program) {
	if !program.Driver.Known() {
		j.cannotDecide(finding.DriverMismatch, finding.DriverNotRecommended, finding.DriverNeedsSystemd)
		j.gap(finding.DriverArea, name+"'s cgroup driver", program.Driver.Note, true)
	} else if !program.NextDriver.Known() {
		j.gap(finding.DriverArea, name+"'s cgroup driver at its next start", program.NextDriver.Note, true)
	}
	if !program.Driver.Known() || !program.NextDriver.Known() {
		j.cannotDecide(finding.DriverMismatchOnRestart, finding.HandlerDriverDiffers, finding.DriverFallbackDeprecated)
	}
}

func (j *judge) preferredDriver() node.Driver {
	if j.System.Systemd {
		return node.Systemd
	}
	return node.Cgroupfs
}

// alignDrivers plans for both programs, and every runc handler, to have one driver.
func (j *judge) alignDrivers(target node.Driver) finding.Plan {
	k, r := j.Kubelet, j.Runtime
	plan := finding.Plan{RestartRuntime: r.Driver.Value != target, RestartKubelet: k.Driver.Value != target || !k.Up()}
	plan.RecreatePods = plan.RestartRuntime || k.Driver.Value != target
	add := func(name string, next driverSetting, remedies map[node.Driver]node.Remedy) {
		if remedy, ok := remedies[target]; ok {
			plan.Remedies = append(plan.Remedies, remedy)
		} else if next.Value != target {
			plan.Remedies = append(plan.Remedies, advice("give %s the %s cgroup driver", name, target))
		}
	}
	next := cmp.Or(j.NextRuntime, &r).Next
	add(j.runtimeName(), next.Driver, next.SetDriver)
	for _, handler := range next.Handlers {
		if handler.Extra() && handler.Driver.Known() && handler.Driver.Value != target {
			plan.Remedies = append(plan.Remedies, handler.SwitchDriver)
		}
	}
	if k.NextDriver.From != node.FromRuntime && k.Next.Driver.Value != target {
		add("the kubelet", k.Next.Driver, k.Next.SetDriver)
	}
	return plan
}

// driverEvidence shows a driver with the best source that there is for it.
func driverEvidence(name string, driver, next driverSetting) string {
	if !driver.Known() {
		return evidence(name, "%-8s  %s", "unknown", driver.Note)
	}
	if driver.Value == next.Value && driver.Place.Path == "" && (driver.From == node.FromObserved || driver.Note == "") {
		driver = next
	}
	return evidence(name, "%-8s  %s", driver.Value, driver.Source())
}

// bothDrivers is the evidence that every driver finding starts with.
func (j *judge) bothDrivers() []string {
	k, r := j.Kubelet, j.Runtime
	return []string{driverEvidence("kubelet", k.Driver, k.NextDriver), driverEvidence(string(cmp.Or(r.Name, "runtime")), r.Driver, r.NextDriver)}
}

// whyNotInEffect lists the places where someone did ask for the target driver.
func (j *judge) whyNotInEffect(target node.Driver) []string {
	var lines []string
	for _, program := range []node.Program{j.Kubelet.Program, j.Runtime.Program} {
		for _, ignored := range program.NextDriver.Overridden() {
			if ignored.Value == string(target) {
				lines = append(lines, evidence("ignored", "%s", ignored))
			}
		}
		if program.Unloaded != nil {
			lines = append(lines, evidence("ignored", "%s", program.Unloaded))
		}
	}
	return lines
}

func (j *judge) driverNeedsSystemd() bool {
	k, r := j.Kubelet, j.Runtime
	if j.System.Systemd || !slices.Contains([]node.Driver{k.Driver.Value, k.NextDriver.Value, r.Driver.Value, r.NextDriver.Value}, node.Systemd) {
		return false
	}
	if k.Driver.Value != node.Systemd && r.Driver.Value != node.Systemd {
		return false // it comes with a restart, and is reported so
	}
	j.raise(finding.Finding{
		ID: finding.DriverNeedsSystemd, Severity: finding.Critical,
		Summary:  "the systemd cgroup driver is set, but this host does not run systemd",
		Evidence: append(j.bothDrivers(), evidence("host", "/run/systemd/system does not exist")),
		Plan:     j.alignDrivers(node.Cgroupfs),
	})
	return true
}

// strays are the live containers that one driver made in the other's pod.
type strays struct {
	count, outside, of int
	pod                *node.Pod // of the newest
	container          node.Container
}

func (j *judge) findStrays(counts func(node.Container) bool) strays {
	var s strays
	for _, pod := range j.Tree.Pods {
		for _, c := range pod.Containers {
			if c.Alive {
				s.of++
			}
			if !pod.Stray(c) || !counts(c) {
				continue
			}
			if s.count++; pod.Outside(c) {
				s.outside++
			}
			if s.pod == nil || c.Started > s.container.Started {
				s.pod, s.container = pod, c
			}
		}
	}
	return s
}

func (j *judge) addProof(f *finding.Finding, s strays) {
	if s.pod == nil {
		return
	}
	how := "run outside their pod's cgroup"
	if s.outside == 0 {
		how = fmt.Sprintf("have a %s cgroup inside a %s pod", s.container.Driver, s.pod.Root.Driver)
	}
	f.Pod, f.Cgroup = s.pod.Subject(), s.container.Cgroup
	f.Evidence = append(f.Evidence,
		evidence("proof", "%d of %d containers %s, such as %s", s.count, s.of, how, f.Pod),
		evidence("cgroup", "%s", f.Cgroup))
	if owner := j.UnitOf(f.Cgroup); owner.Unit != "" && !owner.Own {
		f.Evidence = append(f.Evidence, evidence("owner", "made behind systemd's back, inside %s", owner.Unit))
	}
}

// byOtherHandler reports whether a stray is explained by a handler besides the default one.
func (j *judge) byOtherHandler(c node.Container) bool {
	r := j.Runtime
	handlers := r.Handlers
	if handlers == nil {
		handlers = r.Next.Handlers
	}
	if c.Started < r.Started { // no handler without a driver of its own explains an old one: its shim would have shown
		handlers = slices.DeleteFunc(slices.Clone(handlers), func(h node.Handler) bool { return !h.Driver.Known() })
	}
	return r.Driver.Value == c.Driver.Other() && node.OtherHandlerGives(handlers, c.Driver)
}

func (j *judge) mismatch() bool {
	k, r := j.Kubelet, j.Runtime
	found := j.findStrays(func(c node.Container) bool { return !j.byOtherHandler(c) })
	disagree := differ(k.Driver, r.Driver)
	if !disagree && found.count == 0 {
		return false
	}
	f := finding.Finding{ID: finding.DriverMismatch, Severity: finding.Critical, Unit: r.Unit.Name, Evidence: j.bothDrivers()}
	target := j.preferredDriver()
	if !differ(k.NextDriver, r.NextDriver) && k.NextDriver.Known() && r.NextDriver.Known() && (k.NextDriver.From != node.FromRuntime || !disagree) {
		target = k.NextDriver.Value // the files agree already
	}
	f.Plan = j.alignDrivers(target)

	containersStart := !disagree || k.Driver.Value == node.Systemd && r.Name != node.CRIO && !k.Current.Dockershim.Value
	if containersStart && j.System.NextMode != cgroupfs.V2 && j.System.NextMode != "" {
		f.Severity = finding.Warning
	}
	f.Summary = "kubelet and " + j.runtimeName() + " use different cgroup drivers, so "
	switch {
	case !disagree:
		f.Summary = "pods still run from a time when kubelet and " + j.runtimeName() + " used different cgroup drivers"
		f.Plan.RecreatePods = true
		if !r.Driver.Known() {
			f.Plan = finding.Plan{RecreatePods: true, Notes: []string{"first make sure that " + j.runtimeName() + " has the " + string(target) + " driver"}}
		}
	case k.Current.Dockershim.Value:
		f.Summary += "the kubelet cannot start"
	case !containersStart:
		f.Summary += "no pod can start"
	case f.Severity == finding.Warning:
		f.Summary += "containers escape their pod's limits"
	default:
		f.Summary += "pods will keep restarting"
	}
	f.Evidence = append(f.Evidence, j.whyNotInEffect(target)...)
	j.addProof(&f, found)
	j.raise(f)
	return true
}

// mismatchOnRestart tries each way of restarting: the runtime, the kubelet, and both.
func (j *judge) mismatchOnRestart() {
	k, r := j.Kubelet, j.Runtime
	name, runtimeNext := j.runtimeName(), r.NextDriver
	kubeletAlone := k.Next.DriverGiven(r.Answer, r.Driver.Value, r.Name)
	var breaking string
	switch {
	case j.NextRuntime != nil:
		name, runtimeNext = string(j.NextRuntime.Name), j.NextRuntime.Next.Driver
		if differ(k.NextDriver, runtimeNext) {
			breaking = "restarting the kubelet, which then moves to " + name + ","
		}
	case j.System.Mode != j.System.NextMode:
		if differ(k.NextDriver, runtimeNext) {
			breaking = "the move to cgroup v2"
		}
	case differ(k.Driver, runtimeNext) && differ(kubeletAlone, r.Driver) && !differ(k.NextDriver, runtimeNext):
		breaking = "restarting only one of them"
	case differ(k.Driver, runtimeNext):
		breaking = "restarting " + name
	case differ(kubeletAlone, r.Driver):
		breaking = "restarting the kubelet"
	case differ(k.NextDriver, runtimeNext):
		breaking = "restarting both"
	}
	if breaking == "" {
		return
	}
	f := finding.Finding{
		ID: finding.DriverMismatchOnRestart, Severity: finding.Warning, Unit: r.Unit.Name,
		Summary: fmt.Sprintf("%s will leave kubelet and %s with different cgroup drivers", breaking, name),
	}
	change := func(label string, now, next driverSetting) string {
		return evidence(label, "%s now, %s at its next start (%s)", cmp.Or(now.Value, "unknown"), cmp.Or(next.Value, "unknown"), next.Source())
	}
	f.Evidence = []string{change("kubelet", k.Driver, k.NextDriver), change(name, r.Driver, runtimeNext)}

	// Keep what works, unless both files have been moved to the other driver on purpose.
	target := cmp.Or(k.Driver.Value, r.Driver.Value, j.preferredDriver())
	if bothMoved := k.NextDriver.Value == runtimeNext.Value && k.NextDriver.From != node.FromRuntime; bothMoved {
		target = runtimeNext.Value
	} else if j.NextRuntime != nil || j.System.Mode != j.System.NextMode {
		target = j.preferredDriver()
	}
	if k.Driver.Value != k.NextDriver.Value && r.Driver.Value == runtimeNext.Value {
		f.Unit = k.Unit.Name
	}
	f.Plan = j.alignDrivers(target)
	f.Evidence = append(f.Evidence, j.whyNotInEffect(target)...)
	j.raise(f)
}

// handlers raises the runc-type handlers that differ from a default one which is right.
func (j *judge) handlers() {
	r := j.Runtime
	check := func(handlers []node.Handler, defaultDriver, kubelet driverSetting, onDisk bool) {
		for _, handler := range handlers {
			if !handler.Extra() || !differ(handler.Driver, defaultDriver) || handler.Driver.Value == kubelet.Value {
				continue
			}
			if !onDisk && slices.ContainsFunc(j.Findings, func(f finding.Finding) bool {
				return f.Key() == finding.Key{ID: finding.HandlerDriverDiffers, Subject: handler.Name}
			}) {
				continue
			}
			f := finding.Finding{
				ID: finding.HandlerDriverDiffers, Subject: handler.Name, Severity: finding.Warning, Unit: r.Unit.Name,
				Summary: fmt.Sprintf("containerd's handler %s has the %s cgroup driver, so its pods suffer a mismatch", handler.Name, handler.Driver.Value),
				Evidence: []string{
					driverEvidence("default", defaultDriver, r.NextDriver),
					evidence("handler", "%-8s  %s: %s", handler.Driver.Value, handler.Name, handler.Driver.Source()),
				},
				Plan: finding.Plan{RestartRuntime: true},
			}
			if onDisk {
				f.Plan.Remedies = []node.Remedy{handler.SwitchDriver}
			}
			found := j.findStrays(j.byOtherHandler)
			f.Plan.RecreatePods = found.count > 0
			j.addProof(&f, found)
			j.raise(f)
		}
	}
	check(r.Next.Handlers, r.NextDriver, j.Kubelet.Driver, true)
	check(r.Handlers, r.Driver, j.Kubelet.Driver, false)
}

// driverAdvice raises what works today and is worth changing.
func (j *judge) driverAdvice() {
	k, r := j.Kubelet, j.Runtime
	if j.System.Systemd && k.Driver.Value == node.Cgroupfs && r.Driver.Value == node.Cgroupfs {
		j.raise(finding.Finding{
			ID: finding.DriverNotRecommended, Severity: finding.Info, Evidence: j.bothDrivers(), Plan: j.alignDrivers(node.Systemd),
			Summary: "kubelet and " + j.runtimeName() + " both use cgroupfs on a host that runs systemd",
		})
	}
	if answer := r.Next.Answer; k.Next.AsksRuntime.Value && answer.Known() && answer.Value == "" {
		j.raise(finding.Finding{
			ID: finding.DriverFallbackDeprecated, Severity: finding.Info,
			Summary:  j.runtimeName() + " cannot tell the kubelet its cgroup driver, which a later kubelet will require",
			Evidence: []string{evidence(j.runtimeName(), "%s lacks the CRI call RuntimeConfig", cmp.Or(r.NextVersion.String(), "this version"))},
		})
	}
}
