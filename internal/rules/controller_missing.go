package rules

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.ControllerMissing, Area: node.CgroupArea, MessageID: "cb59e3b1701240329a753e16a919f71f",
		Severity: "critical; warning for the next boot",
		Meaning: "A cgroup controller that the kubelet needs is not available to pods. That is cpu, cpuset, memory or " +
			"pids, or one that it checks in a cgroup that its settings name. Either the kubelet does not start, or " +
			"containers fail or run without limits.",
		Fix: "Remove the boot argument, mount, process or cgroup setting that the finding names.",
	},
	order:     70,
	dependsOn: []node.Topic{node.Controllers, node.BootMenu},
	check:     checkControllerMissing,
})

func checkControllerMissing(n *node.Node) answer {
	if n.System.NoCgroupMount {
		return raised(noCgroupMount(n))
	}
	var names []string
	f := Finding{Severity: critical}
	for _, missing := range n.System.MissingControllers {
		if !isNeeded(n, missing) {
			continue
		}
		why := whyNotOffered
		if missing.DroppedAt != "" {
			why, f.Cgroup = whyDropped, missing.DroppedAt
		}
		cause, fix := why(n, missing)
		names = append(names, missing.Name)
		// Controllers that are lost together share a line.
		if same := slices.IndexFunc(f.Evidence, func(e Evidence) bool { return e.Text == cause }); same >= 0 {
			f.Evidence[same].Label += ", " + missing.Name
		} else {
			f.Evidence = append(f.Evidence, Evidence{missing.Name, cause})
		}
		needsStart := missing.Undelegated || missing.NeededBy != "" || len(missing.RealTime) > 0
		// The kubelet checks the root's controllers, and fails if it cannot pass one on to its pods.
		if needsStart || missing.DroppedAt == "" || len(missing.Occupants) > 0 {
			f.StopsKubelet = true
		}
		f.Plan.Merge(plan.Plan{Remedies: []node.Remedy{fix}, RestartKubelet: needsStart})
	}
	if len(names) == 0 {
		if later, isLost := controllersLostAtBoot(n); isLost {
			return raised(later)
		}
		return clearIf(n.System.Mode != "" && n.Kubelet.NextDriver.Known() && n.Kubelet.Next.CgroupRoot.Known())
	}
	f.Summary = "pods lack these cgroup controllers: " + strings.Join(names, ", ")
	return raised(f)
}

func isNeeded(n *node.Node, missing node.MissingController) bool {
	if changesMode(n) { // only what the kernel has turned off is missing on v2 as well
		return missing.Disabled || strings.HasPrefix(disablingArg(n, missing.Name), "cgroup_disable")
	}
	// Before 1.20 a gate lets the kubelet do without pids.
	k := &n.Kubelet
	hasGate := k.NextVersion.Known() && !k.NextVersion.AtLeast(1, 20)
	return missing.Name != "pids" || !hasGate || !k.Next.Settings.Get("featureGates.SupportPodPidsLimit").Is("false")
}

func noCgroupMount(n *node.Node) Finding {
	fix := plan.Plan{RestartKubelet: true}
	if n.System.Nested {
		fix.Remedies = []node.Remedy{advice("on the outer host, start this node's container with /sys/fs/cgroup mounted")}
	} else {
		fix.Remedies = []node.Remedy{editAt(node.Place{Path: "/etc/fstab"}, `add the line "cgroup2 /sys/fs/cgroup cgroup2 defaults 0 0" to /etc/fstab`)}
		fix.Actions = []plan.Step{plan.Run("mount cgroup v2", "mount", "/sys/fs/cgroup")}
		fix.Alternatives = []plan.Alternative{{Purpose: "under OpenRC", Safer: true, Remedy: node.Remedy{
			Advice:  "enable and start its cgroups service",
			Command: node.Command{"sh", "-c", "rc-update add cgroups boot && rc-service cgroups start"},
		}}}
	}
	return Finding{
		Severity: critical, StopsKubelet: true, Summary: "no cgroups are mounted, so the kubelet cannot start",
		Evidence: []Evidence{evidence("mounts", "/proc/1/mountinfo lists no cgroup or cgroup2 mount")},
		Plan:     fix,
	}
}
