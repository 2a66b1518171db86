package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.VersionsIncompatible, Area: node.DriverArea, MessageID: "fb21700b63964bd5b44e53c7c8939329",
		Severity: "critical; warning for an upgrade",
		Meaning: "These versions of the kubelet and the runtime cannot work together, or on this cgroup mode. They share " +
			"no version of CRI, one of them predates cgroup v2, or the kubelet is 1.38 and the runtime cannot tell it " +
			"the driver.",
		Fix: "Upgrade the program that the finding names.",
	},
	order: 45,
	check: checkVersionsIncompatible,
})

// milestones are the releases in which a program's abilities changed. A zero version means that the change has not happened.
type milestones struct {
	addsCRIv1, dropsCRIv1alpha2, addsCgroupV2 node.Version
}

func release(major, minor int) node.Version { return node.Version{Major: major, Minor: minor} }

var (
	kubeletNeedsAnswer = release(1, 38)
	kubeletMilestones  = milestones{release(1, 23), release(1, 26), release(1, 19)}
	runtimeMilestones  = map[node.RuntimeName]milestones{
		node.Containerd: {release(1, 6), release(2, 0), release(1, 4)},
		node.CRIO:       {addsCRIv1: release(1, 20), dropsCRIv1alpha2: release(1, 26)},
		// Docker's CRI is dockershim's or cri-dockerd's, whose version is not Docker's.
		node.Docker: {addsCgroupV2: release(20, 10)},
	}
)

// versioned is one program at one release.
type versioned struct {
	name    string
	version node.Version
	milestones
}

func (v versioned) String() string { return v.name + " " + v.version.String() }

func (v versioned) before(milestone node.Version) bool {
	return v.version.Known() && v.version.Compare(milestone) < 0
}

func (v versioned) since(milestone node.Version) bool {
	return milestone.Known() && v.version.Compare(milestone) >= 0
}

func (v versioned) upgrade(to node.Version) node.Remedy {
	return advice("upgrade %s to %d.%d or later", v.name, to.Major, to.Minor)
}

func checkVersionsIncompatible(n *node.Node) answer {
	k, r, next := &n.Kubelet, &n.Runtime, cmp.Or(n.NextRuntime, &n.Runtime)
	kubelet := func(version node.Version) versioned { return versioned{"kubelet", version, kubeletMilestones} }
	runtime := func(name node.RuntimeName, version node.Version) versioned {
		return versioned{string(name), version, runtimeMilestones[name]}
	}
	reply := clearIf(k.Version.Known() && r.Version.Known() && n.System.Mode != "")
	// Pods that run disprove it: vendors port features back to old releases.
	works := k.Up() && r.Observed.Known()
	now := conflicts(kubelet(k.Version), runtime(r.Name, r.Version), n.System.Mode)
	for _, f := range now {
		if !works {
			f.Severity = critical
			f.StopsKubelet = true
			reply = reply.and(raised(f))
		}
	}
	for _, f := range conflicts(kubelet(k.NextVersion), runtime(next.Name, next.NextVersion), modeAhead(n)) {
		if !slices.ContainsFunc(now, func(present Finding) bool { return slices.Equal(present.Evidence, f.Evidence) }) {
			f.Severity, f.Summary = warning, "at the next start, "+f.Summary
			reply = reply.and(raised(f))
		}
	}
	// A kubelet that already runs pods beside such a runtime still has the fallback.
	isDisproved := works && k.Version.Compare(kubeletNeedsAnswer) >= 0
	if k.NextVersion.Compare(kubeletNeedsAnswer) >= 0 && next.Next.Answer.Is("") && !isDisproved {
		reply = reply.and(raised(Finding{
			Severity: warning,
			Summary:  fmt.Sprintf("%s will need the runtime to tell it the cgroup driver, which %s cannot do", kubelet(k.NextVersion), runtime(next.Name, next.NextVersion)),
			Evidence: []Evidence{evidence("kubelet", "%s is announced as the first without the fallback to cgroupDriver", kubeletNeedsAnswer)},
			Plan:     plan.Plan{Remedies: []node.Remedy{advice("upgrade the runtime first: to containerd 2.0, CRI-O 1.28 or cri-dockerd 0.3.17, or later")}},
		}))
	}
	return reply
}

func conflicts(kubelet, runtime versioned, mode cgroupfs.Mode) []Finding {
	var found []Finding
	for _, pair := range [][2]versioned{{kubelet, runtime}, {runtime, kubelet}} {
		older, newer := pair[0], pair[1]
		if older.before(older.addsCRIv1) && newer.since(newer.dropsCRIv1alpha2) {
			found = append(found, Finding{
				Summary: fmt.Sprintf("%s and %s have no version of CRI in common", kubelet, runtime),
				Evidence: []Evidence{
					evidence(older.name, "%s has only CRI v1alpha2; v1 was added in %s", older.version, older.addsCRIv1),
					evidence(newer.name, "%s has only CRI v1; v1alpha2 was removed in %s", newer.version, newer.dropsCRIv1alpha2),
				},
				Plan: plan.Plan{Remedies: []node.Remedy{older.upgrade(older.addsCRIv1)}},
			})
		}
		if mode == cgroupfs.V2 && older.before(older.addsCgroupV2) {
			found = append(found, Finding{
				Summary:  fmt.Sprintf("%s cannot run on cgroup v2", older),
				Evidence: []Evidence{evidence(older.name, "%s predates cgroup v2, which needs %s", older.version, older.addsCgroupV2)},
				Plan:     plan.Plan{Remedies: []node.Remedy{older.upgrade(older.addsCgroupV2)}},
			})
		}
	}
	return found
}
