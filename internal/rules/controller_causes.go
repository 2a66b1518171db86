package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// This file holds the reasons for which a controller is missing, each with its fix.

// whyDropped explains a controller that the root has, and that stops at some level.
func whyDropped(n *node.Node, missing node.MissingController) (cause string, fix node.Remedy) {
	name, at := missing.Name, missing.DroppedAt
	control := path.Join("/sys/fs/cgroup", at, "cgroup.subtree_control")
	withheld := "it is not enabled in " + control
	switch {
	case len(missing.Occupants) > 0:
		return "this node's root cgroup cannot enable it while its cgroup.procs holds " + processList(missing.Occupants),
			advice("as the container starts, move every process from /sys/fs/cgroup/cgroup.procs into a child such as " +
				"/sys/fs/cgroup/init, and then write the controllers to /sys/fs/cgroup/cgroup.subtree_control")
	case len(missing.RealTime) > 0:
		return "a kernel with CONFIG_RT_GROUP_SCHED cannot enable it while there are real-time threads in " +
				processList(missing.RealTime),
			advice("stop %s and keep it from starting, or run it without real-time priority; "+
				"or boot a kernel without CONFIG_RT_GROUP_SCHED", processList(missing.RealTime))
	case missing.Undelegated:
		return "systemd removes it from the root's cgroup.subtree_control, because no running unit has Delegate=",
			addToKubeletUnit(n, "Delegate=yes")
	case missing.NeededBy == "":
		return withheld, node.Remedy{
			Advice:  "enable " + name + " in " + control,
			Command: node.Command{"sh", "-c", plan.Write{Line: "+" + name, File: control}.String()},
			Lasting: "if the unit of the cgroup " + at + " has DisableControllers=, remove that, or systemd will undo the change",
		}
	}
	cause = "the kubelet needs it in its " + missing.NeededBy + ", but " + withheld
	if name == "hugetlb" && n.System.Systemd {
		cause += ", and systemd never enables this one"
	}
	return cause, beforeKubelet(n, passDown(at, missing.NeededIn, name))
}

// passDown returns the shell line that enables controllers at each level, from one cgroup down to another.
func passDown(from, to string, controllers ...string) string {
	var writes []string
	for level := to; level != from && level != "/"; {
		level = path.Dir(level)
		file := path.Join("/sys/fs/cgroup", level, "cgroup.subtree_control")
		line := node.Command{"echo"}
		for _, name := range controllers {
			line = append(line, "+"+name)
		}
		writes = slices.Insert(writes, 0, line.String()+" > "+node.Command{file}.String())
	}
	return strings.Join(writes, " && ")
}

func processList(processes []node.Process) string {
	names := make([]string, len(processes))
	for i, p := range processes {
		names[i] = fmt.Sprintf("%s (PID %d)", cmp.Or(p.Name, "a process"), p.PID)
		if p.Cgroup != "/" {
			names[i] += " in " + p.Cgroup
		}
	}
	return strings.Join(names, ", ")
}

func addToKubeletUnit(n *node.Node, line string) node.Remedy {
	unit := n.Kubelet.Unit.Name
	if unit == "" {
		return advice("add %s to the unit that runs the kubelet", line)
	}
	dropIn := "/etc/systemd/system/" + unit + ".d/cgroups.conf"
	return editAt(node.Place{Path: dropIn}, "add %s under [Service] in %s", line, dropIn)
}

// beforeKubelet returns the fix that runs a line of shell before each start. Run once by hand, it is lost at a reboot.
func beforeKubelet(n *node.Node, shell string) node.Remedy {
	if !n.System.Systemd {
		return advice("before each start of the kubelet, run %s", node.Command{"sh", "-c", shell})
	}
	return addToKubeletUnit(n, "ExecStartPre="+node.Command{"/bin/sh", "-c", shell}.String())
}

// whyNotOffered explains a controller that the whole hierarchy lacks.
func whyNotOffered(n *node.Node, missing node.MissingController) (cause string, fix node.Remedy) {
	name, arg, s := missing.Name, disablingArg(n, missing.Name), n.System
	// A Raspberry Pi's firmware adds the argument by itself, and its older kernels need none.
	const enableMemory = "cgroup_enable=memory"
	isDisabled := missing.Disabled || strings.HasPrefix(arg, "cgroup_disable")
	switch {
	case name == "memory" && isDisabled && arg == "":
		return "this kernel turns it off unless it is booted with " + enableMemory, addBootArg(n, enableMemory, "")
	case name == "memory" && isDisabled && s.CmdlineFile != "":
		return "the kernel was booted with " + arg, addBootArg(n, enableMemory, "")
	case arg != "":
		fix = changeCommandLine(n, "remove "+arg+" from")
		if name == "memory" && isDisabled && !s.WSL {
			fix.Advice += "; on a Raspberry Pi, whose firmware adds it, append " + enableMemory + " to cmdline.txt instead"
		}
		return "the kernel was booted with " + arg, fix
	case missing.HeldByV1 != "":
		return "the cgroup v1 mount at " + missing.HeldByV1 + " keeps it from v2",
			withReboot(advice("remove whatever mounts %s at boot", missing.HeldByV1))
	case s.Nested && s.Mode == cgroupfs.V2:
		return "the outer host does not delegate it to this node's cgroup",
			advice("on the outer host, delegate %s to the unit that runs this node (Delegate=yes)", name)
	case s.Nested && missing.Unmounted:
		return "the outer host gives this node no cgroup v1 hierarchy for it",
			advice("on the outer host, mount the %s hierarchy under /sys/fs/cgroup, and start this node again", name)
	case missing.Unmounted:
		return "the kernel has it, but no cgroup v1 hierarchy is mounted for it",
			advice("boot the node with cgroup v2, or mount the %s hierarchy under /sys/fs/cgroup", name)
	}
	return "this kernel does not offer it on cgroup " + string(s.Mode), bootKernelWith(n, "the "+name+" controller")
}

// disablingArg returns the boot argument that turns a controller off, or "".
func disablingArg(n *node.Node, controller string) string {
	for _, arg := range slices.Backward(n.System.BootArgs) {
		name, value, _ := strings.Cut(arg, "=")
		listed := strings.Split(value, ",")
		named, v1Off := slices.Contains(listed, controller), name == "cgroup_no_v1" && n.System.Mode != cgroupfs.V2
		switch {
		case name == "cgroup_disable" && named, v1Off && named, v1Off && slices.Contains(listed, "all"):
			return arg
		}
	}
	return ""
}
