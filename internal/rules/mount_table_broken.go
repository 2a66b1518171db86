package rules

import (
	"cmp"
	"path"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.MountTableBroken, Area: node.CgroupArea, MessageID: "7a03bba2c34c4abcaafc27308ec1f35c",
		Severity: "warning",
		Meaning: "A mount can stop the kubelet at its next start. Either the kubelet cannot parse its line in the mount " +
			"table, or it is a container's cgroup mount that has leaked to where the kubelet or its cAdvisor mistakes " +
			"it for the node's own.",
		Fix: "Unmount it. For a leak, first stop the pod that mounts /sys with Bidirectional propagation.",
	},
	order: 100,
	check: checkMountTableBroken,
})

func unmount(mount node.BadMount) plan.Step {
	switch {
	case !path.IsAbs(mount.Point):
		return plan.Step{Text: "unmount what " + mountLine(mount).String() + " lists"}
	case mount.Leaked == "":
		return plan.Run("unmount "+mount.Point, "umount", mount.Point)
	}
	// umount removes the topmost mount at a path, and the node's own cgroups may lie below the leaked one.
	isTopmost := plan.Pipeline{
		{"findmnt", "-n", "-r", "-o", "FSROOT", "-M", mount.Point}, {"tail", "-n", "1"}, {"grep", "-F", "-e", path.Base(mount.Leaked)},
	}
	return plan.Step{
		Text:    "unmount the leaked cgroup at " + mount.Point + "; the command leaves any other mount there alone",
		Command: plan.Chain{isTopmost, node.Command{"umount", mount.Point}},
	}
}

func mountLine(mount node.BadMount) node.Place {
	return node.Place{Path: "/proc/1/mountinfo", Line: mount.Line}
}

func checkMountTableBroken(n *node.Node) answer {
	const shown = 5
	// An old kubelet takes a controller's last mount.
	version := n.Kubelet.NextVersion
	takesLast := version.Known() && !version.AtLeast(1, 20)
	isHarmless := func(m node.BadMount) bool { return m.OnlyLast && !takesLast }
	bad := slices.DeleteFunc(slices.Clone(n.System.BadMounts), isHarmless)
	if len(bad) == 0 {
		return clearIf(n.System.Mode != "")
	}
	f := Finding{Severity: warning, Summary: "a mount can stop the kubelet at its next start"}
	for _, mount := range bad[:min(shown, len(bad))] {
		place, point := mountLine(mount), cmp.Or(mount.Point, "that mount")
		if mount.Leaked != "" {
			f.Evidence = append(f.Evidence, evidence("leaked",
				"%s mounts the container cgroup %s at %s", place, mount.Leaked, point))
			f.Plan.Cautions = []string{"first stop the pod that mounts /sys with Bidirectional propagation, or the mount comes back"}
		} else {
			f.Evidence = append(f.Evidence, evidence("bad line",
				"%s, for %s, has the wrong number of fields, as when an option contains a space", place, point))
		}
		f.Plan.Actions = append(f.Plan.Actions, unmount(mount))
	}
	if more := len(bad) - shown; more > 0 {
		f.Evidence = append(f.Evidence, evidence("more", "%s like those", count(more, "line")))
	}
	return raised(f)
}
