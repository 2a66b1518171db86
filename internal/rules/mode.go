package rules

import (
	"cmp"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// This file holds what the rules about the cgroup mode share.

// willRunV1 reports whether the node is known to have v1 or hybrid at the start that is being judged.
func willRunV1(n *node.Node) bool { return n.System.NextMode != "" && n.System.NextMode != cgroupfs.V2 }

// changesMode reports whether a move to cgroup v2 is being judged.
func changesMode(n *node.Node) bool { return n.System.Mode != n.System.NextMode }

// leaveV1 says why the node runs cgroup v1, and plans its move to v2.
func leaveV1(n *node.Node) (Evidence, plan.Plan) {
	const unified = "systemd.unified_cgroup_hierarchy"
	why := evidence("cgroups", "%s, by default on this system", n.System.Mode)
	arg := cmp.Or(n.System.BootArgs.Last(unified), n.System.BootArgs.Last("systemd.legacy_systemd_cgroup_controller"))
	move := addBootArg(n, unified+"=1", arg)
	switch {
	case n.System.WSL: // it mounts the v1 hierarchies before any init system runs
		move = addBootArg(n, "cgroup_no_v1=all", "")
	case n.System.Nested:
		why = evidence("cgroups", "%s, as on the outer host", n.System.Mode)
		move = advice("move the outer host to cgroup v2")
	case !n.System.Systemd:
		move = withReboot(advice(`make the init system mount cgroup v2 (under OpenRC, rc_cgroup_mode="unified" in /etc/rc.conf)`))
	case arg != "":
		why = evidence("cgroups", "%s, because the kernel was booted with %s", n.System.Mode, arg)
	}
	preview := node.Remedy{Advice: "check what cgroup v2 would break", Command: node.Command{"cgdoctor", "check", "--upgrade-to", "cgroup=v2"}}
	return why, plan.Plan{Remedies: []node.Remedy{preview, move}}
}
