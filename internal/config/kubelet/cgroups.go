package kubelet

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/nearmiss"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// The minor versions at which the checks of cgroup settings changed.
const (
	reservedCgroupRequired = 20
	quotaPeriodGated       = 20
	enforcementsUnique     = 31 // and "none" no longer needs cgroupsPerQOS
	compressibleArrives    = 32
)

func (r *resolver) resolveDriver(config *node.KubeletConfig) {
	driver := r.setting(cgroupDriver)
	config.Driver = r.driverOf(driver, config.Dockershim.Is(true))
	config.SetDriver = map[node.Driver]node.Remedy{}
	for _, want := range []node.Driver{node.Systemd, node.Cgroupfs} {
		if !config.Driver.Is(want) {
			config.SetDriver[want] = r.change(driver, string(want))
		}
	}
}

// driverOf turns the written name into the driver that it acts as. The kubelet
// does not check the name: all but "systemd" is cgroupfs.
func (r *resolver) driverOf(o outcome, dockershim bool) node.Setting[node.Driver] {
	written := settingOf[string](o)
	driver := node.Setting[node.Driver]{From: written.From, Place: written.Place, Note: written.Note,
		Ignored: written.Ignored}
	switch name := node.Driver(written.Or("")); {
	case !written.Known():
	case name == node.Systemd || name == node.Cgroupfs:
		driver = driver.With(name)
	case name == "":
		driver = driver.With(node.Cgroupfs)
	default:
		driver = driver.With(node.Cgroupfs)
		driver.Ignored = append(driver.Ignored,
			o.winner.ignored(o.field, `the kubelet takes anything but exactly "systemd" for cgroupfs`))
		if dockershim {
			r.refuse(o.place(), "dockershim needs the cgroup driver spelled as Docker does: systemd or cgroupfs").
				Remedy = r.change(o, string(meantDriver(string(name))))
		}
	}
	for i := range driver.Ignored {
		driver.Ignored[i].Value = string(meantDriver(driver.Ignored[i].Value))
	}
	return driver
}

func meantDriver(written string) node.Driver {
	if name := nearmiss.Fold(written); strings.Contains(name, "system") || nearmiss.Of(name, string(node.Systemd)) {
		return node.Systemd
	}
	return node.Cgroupfs
}

// resolveCgroups fills in where the pods' cgroups go, and what is enforced.
func (r *resolver) resolveCgroups(config *node.KubeletConfig) {
	root := r.setting(cgroupRoot)
	if config.CgroupRoot = settingOf[string](root); root.value() == "" {
		config.CgroupRoot = config.CgroupRoot.With("/")
	}
	config.CgroupsPerQOS = settingOf[bool](r.setting("cgroupsPerQOS"))
	config.KubeReservedCgroup = settingOf[string](r.setting(reservedCgroups["kube-reserved"]))
	config.SystemReservedCgroup = settingOf[string](r.setting(reservedCgroups["system-reserved"]))
	config.EnforceNodeAllocatable = settingOf[[]string](r.setting("enforceNodeAllocatable"))
	config.FailCgroupV1 = settingOf[bool](r.setting("failCgroupV1"))

	switch system, name, isSet := r.writtenText("systemCgroups"); {
	case isSet && root.value() == "":
		r.refuse(system.place(), "systemCgroups is set, and cgroupRoot is not").Remedy = r.change(root, "/")
	case name == "/":
		r.reject(system, "and may not be the root cgroup")
	}
	if kill := r.setting("singleProcessOOMKill"); kill.written() && kill.value() == false && !r.platform.CgroupV2 {
		r.refuse(kill.place(), "singleProcessOOMKill may not be false on cgroup v1, which kills one process at a time").
			Remedy = r.change(kill, true)
	}
	r.checkCPUs(config.KubeReservedCgroup.IsNot("") || config.SystemReservedCgroup.IsNot(""))
	r.checkEnforcement(config.EnforceNodeAllocatable.Or(nil))
}

func (r *resolver) checkCPUs(hasReservedCgroup bool) {
	cpus, list, isSet := r.writtenText(reservedCPUs)
	switch _, parses := parseCPUs(list); {
	case isSet && hasReservedCgroup:
		r.refuse(cpus.place(), "reservedSystemCPUs cannot go together with kubeReservedCgroup or systemReservedCgroup").
			Remedy.Advice = "remove either the reserved CPUs" + at(cpus.place()) + " or the reserved cgroups"
	case isSet && !parses && !strings.Contains(list, " "): // the kubelet allows some blanks
		r.reject(cpus, `which is not a list of CPUs such as "0-1,8"`)
	}
	reservesNone := cpus.value() == "" && r.entry("kubeReserved", "cpu").value() == "" &&
		r.entry("systemReserved", "cpu").value() == ""
	if policy := r.setting("cpuManagerPolicy"); policy.value() == "static" && reservesNone {
		r.reject(policy, "which needs some CPU in kubeReserved, systemReserved or reservedSystemCPUs")
	}
	period := r.setting("cpuCFSQuotaPeriod")
	if !period.written() || period.value() == period.field.Default || r.minor < quotaPeriodGated {
		return
	}
	if r.gate("CustomCPUCFSQuotaPeriod").Is(false) {
		r.reject(period, "which needs the feature gate CustomCPUCFSQuotaPeriod")
	} else if period.number() > 1 || period.number() <= 0 {
		r.reject(period, "and must be above zero and at most 1s")
	}
}

// reservedCgroups gives the key of the cgroup that each enforcement needs.
var reservedCgroups = map[string]string{"kube-reserved": "kubeReservedCgroup",
	"system-reserved": "systemReservedCgroup"}

const compressibleSuffix = "-compressible"

func (r *resolver) checkEnforcement(enforced []string) {
	perQOS, place := r.setting("cgroupsPerQOS"), r.setting("enforceNodeAllocatable").place()
	onlyNone := r.minor >= enforcementsUnique && slices.Equal(enforced, []string{"none"})
	if perQOS.value() == false && len(enforced) > 0 && !onlyNone {
		r.refuse(perQOS.place(), "cgroupsPerQOS is false, and enforceNodeAllocatable is %s", show(enforced)).
			Remedy.Advice = "set cgroupsPerQOS to true" + at(perQOS.place()) + `, or pass --enforce-node-allocatable=""`
	}
	for i := range enforced {
		if fault := r.enforcementFault(enforced, i); fault != "" {
			r.refuse(place, "enforceNodeAllocatable has %q, %s", show(enforced[i]), fault).
				Remedy.Advice = "correct enforceNodeAllocatable" + at(place)
			return
		}
	}
}

func (r *resolver) enforcementFault(enforced []string, i int) string {
	item := enforced[i]
	base, compressible := strings.CutSuffix(item, compressibleSuffix)
	cgroup, isReserved := reservedCgroups[base]
	isKnown := item == "none" || item == "pods" || isReserved
	switch {
	case item == "none" && len(enforced) > 1:
		return "which must be the only entry"
	case !isKnown, compressible && r.minor < compressibleArrives:
		return "which " + r.name() + " does not know"
	case r.minor >= enforcementsUnique && slices.Contains(enforced[:i], item):
		return "twice"
	case compressible && slices.Contains(enforced, base):
		return "which cannot go together with " + base
	case isReserved && r.setting(cgroup).value() == "" && r.minor >= reservedCgroupRequired:
		return "and " + cgroup + " is not set"
	}
	return ""
}
