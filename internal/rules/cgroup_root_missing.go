package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CgroupRootMissing, Area: node.CgroupArea, MessageID: "6032470336ce4af1abc07e34e332cb84",
		Severity: "critical",
		Meaning: "The kubelet's cgroupRoot, or a reserved cgroup that it enforces, does not exist. With the systemd driver " +
			"the kubelet adds .slice to the name itself.",
		Fix: "Correct the name, or create the cgroup before the kubelet starts.",
	},
	order:     80,
	dependsOn: []node.Topic{node.RequiredCgroups},
	check:     checkCgroupRootMissing,
})

func checkCgroupRootMissing(n *node.Node) answer {
	k := &n.Kubelet
	driver, known := k.NextDriver.Get()
	reply := clearIf(known && k.Next.CgroupRoot.Known() && n.System.Mode != "")
	for _, missing := range n.System.MissingCgroups {
		f := Finding{
			Severity: critical, Cgroup: missing.Path, Unit: k.Unit.Name, StopsKubelet: true,
			Summary: fmt.Sprintf("the kubelet's %s does not exist, so it cannot start", missing.Key),
			Evidence: []Evidence{
				evidence("setting", "%s is %s (%s)", missing.Key, missing.Setting, missing.Setting.Source()),
				evidence("missing", "with the %s driver that means %s, which is not in %s",
					driver, missing.Path, strings.Join(missing.Mounts, " or ")),
			},
			Plan: plan.Plan{RestartKubelet: !k.Up(), Remedies: []node.Remedy{provideCgroup(n, missing, driver)}},
		}
		if missing.Instead != "" {
			f.Evidence = append(f.Evidence, evidence("exists", "%s", missing.Instead))
		}
		reply = reply.and(raised(f))
	}
	return reply
}

func provideCgroup(n *node.Node, missing node.MissingCgroup, driver node.Driver) node.Remedy {
	place, source := missing.Setting.Place, missing.Setting.Source()
	plain := strings.TrimSuffix(missing.Setting.String(), ".slice")
	mkdir := node.Command{"mkdir", "-p"}
	for _, mount := range missing.Mounts {
		mkdir = append(mkdir, path.Join(mount, missing.Path))
	}
	switch {
	case missing.Partial: // on v1 systemd leaves cpuset and hugetlb alone
		return beforeKubelet(n, mkdir.String())
	case driver == node.Cgroupfs && missing.Instead != "":
		return editAt(place, "change %s to %s in %s", missing.Key, missing.Instead, source)
	case driver == node.Cgroupfs && len(missing.Controllers) > 0:
		return beforeKubelet(n, mkdir.String()+" && "+passDown("/", missing.Path, missing.Controllers...))
	case driver == node.Cgroupfs:
		return beforeKubelet(n, mkdir.String())
	case cgroupfs.Systemd.Path(plain) == missing.Instead:
		return editAt(place, "change %s to %s in %s: the kubelet adds .slice itself", missing.Key, plain, source)
	case missing.Instead != "" && missing.Key != "cgroupRoot":
		return editAt(place, "name a slice as %s in %s, and move the services into it with Slice=", missing.Key, source)
	}
	fix := editAt(place, "start the kubelet after the unit %s, with a service in that slice; or correct %s",
		path.Base(missing.Path), source)
	if slices.Contains(missing.Controllers, "hugetlb") && missing.Key == "cgroupRoot" {
		fix.Advice += "; systemd never gives a slice hugetlb, so also " +
			beforeKubelet(n, passDown("/", missing.Path, "hugetlb")).Advice
	}
	return fix
}
