package rules

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// This file holds what the rules say of a boot menu that has changed since this boot.

// bootsIntoV1 reports whether a node on cgroup v2 will come back from a reboot on v1 or hybrid.
func bootsIntoV1(n *node.Node) bool {
	next := n.NextBoot
	return next != nil && next.LeavesV2
}

// modeAhead returns the cgroup mode after an upgrade, or after a boot that the menu moves to v2.
func modeAhead(n *node.Node) cgroupfs.Mode {
	if next := n.NextBoot; next != nil && next.Mode == cgroupfs.V2 {
		return cgroupfs.V2
	}
	return n.System.NextMode
}

// stayOnV2 says why the next boot selects cgroup v1, and plans to prevent that.
func stayOnV2(n *node.Node) (Evidence, plan.Plan) {
	const unified = "systemd.unified_cgroup_hierarchy"
	next := n.NextBoot
	if arg := next.Args.Last(unified); arg != "" {
		return evidence("next boot", "%s gives the kernel %s", next.Path, arg),
			changeMenu(next, "replace "+arg+" with "+unified+"=1 in")
	}
	return evidence("next boot", "%s no longer asks for cgroup v2, and this system's default is %s", next.Path, next.Mode),
		changeMenu(next, "add "+unified+"=1 to")
}

// changeMenu completes a change such as "remove X from" with the boot loader's file.
func changeMenu(next *node.NextBoot, change string) plan.Plan {
	remedy := editAt(node.Place{Path: next.Path}, "before the next reboot, %s the kernel's arguments in %s", change, next.Path)
	if !strings.HasSuffix(next.Path, "/cmdline.txt") {
		remedy.Advice += ", and in any file that it is generated from, such as /etc/default/grub"
	}
	return plan.Plan{Remedies: []node.Remedy{remedy}}
}

// controllersLostAtBoot returns the finding for the controllers that the next boot turns off, if there are any.
func controllersLostAtBoot(n *node.Node) (Finding, bool) {
	next := n.NextBoot
	if next == nil {
		return Finding{}, false
	}
	rebooted := *n
	rebooted.System.BootArgs = next.Args
	rebooted.System.Mode = next.Mode
	rebooted.System.NextMode = next.Mode
	f := Finding{Severity: warning}
	var names []string
	for _, missing := range next.MissingControllers {
		arg := disablingArg(&rebooted, missing.Name)
		// An argument that this boot had too, with no harm done, does none at the next.
		isHarmless := next.Mode == n.System.Mode && slices.Contains(n.System.BootArgs, arg) &&
			slices.Equal(next.Args.Values("cgroup_enable"), n.System.BootArgs.Values("cgroup_enable"))
		if isHarmless || !isNeeded(&rebooted, missing) {
			continue
		}
		names = append(names, missing.Name)
		if missing.Name == "memory" && strings.HasSuffix(next.Path, "/cmdline.txt") {
			f.Evidence = append(f.Evidence, evidence(missing.Name, "%s does not override %s", next.Path, arg))
			f.Plan.Merge(changeMenu(next, "add cgroup_enable=memory to"))
			continue
		}
		f.Evidence = append(f.Evidence, evidence(missing.Name, "%s gives the kernel %s", next.Path, arg))
		f.Plan.Merge(changeMenu(next, "remove "+arg+" from"))
	}
	f.Summary = "after the next boot, pods will lack these cgroup controllers: " + strings.Join(names, ", ")
	return f, len(names) > 0
}

// swapPolicyLostAtBoot raises the refusal of LimitedSwap that a boot into cgroup v1 will bring.
func swapPolicyLostAtBoot(n *node.Node) answer {
	k := &n.Kubelet
	policy := k.Next.SwapPolicy
	if !bootsIntoV1(n) || !policy.Is(node.LimitedSwap) || !k.NextVersion.AtLeast(1, 30) {
		return answer{}
	}
	why, fix := stayOnV2(n)
	return raised(Finding{
		Severity: warning, Unit: k.Unit.Name, Plan: fix,
		Summary:  "the next boot selects cgroup v1, where the kubelet will refuse LimitedSwap",
		Evidence: []Evidence{evidence("kubelet", "swapBehavior is LimitedSwap: %s", policy.Source()), why},
	})
}
