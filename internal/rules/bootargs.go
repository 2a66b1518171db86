package rules

import (
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// This file holds the fixes that change the kernel or its arguments, which not every node owns.

// addBootArg returns the fix that gives the kernel an argument, in place of old if that is not "".
func addBootArg(n *node.Node, arg, old string) node.Remedy {
	if old == "" {
		return changeCommandLine(n, "add "+arg+" to")
	}
	return changeCommandLine(n, "replace "+old+" with "+arg+" in")
}

// changeCommandLine completes a change such as "remove X from" with where this node keeps its boot arguments.
func changeCommandLine(n *node.Node, change string) node.Remedy {
	switch s := n.System; {
	case s.WSL:
		return advice("%s kernelCommandLine %s", change, inWSLConfig)
	case s.Nested:
		return advice("%s the kernel's command line of the outer host, then drain the nodes on that host and reboot it", change)
	case s.CmdlineFile != "":
		return withReboot(editAt(node.Place{Path: s.CmdlineFile}, "%s the one line of %s", change, s.CmdlineFile))
	}
	return withReboot(advice("%s the kernel's command line, in the boot loader's config", change))
}

func withReboot(remedy node.Remedy) node.Remedy {
	remedy.NeedsReboot = true
	return remedy
}

const inWSLConfig = `under [wsl2] in %UserProfile%\.wslconfig on Windows, and run "wsl --shutdown" there`

// bootKernelWith returns the fix for a kernel that was built without something.
func bootKernelWith(n *node.Node, what string) node.Remedy {
	if n.System.Nested {
		return advice("boot the outer host with a kernel that has %s", what)
	}
	return withReboot(advice("install a kernel that has %s", what))
}

// enableSwapAccounting says why the kernel keeps no swap figures, and what makes it.
func enableSwapAccounting(n *node.Node) (Evidence, node.Remedy) {
	const on = "swapaccount=1"
	switch arg := n.System.BootArgs.Last("swapaccount"); arg {
	case on:
		return evidence("kernel", "this kernel was built without CONFIG_MEMCG_SWAP"), bootKernelWith(n, "swap accounting")
	case "":
		return evidence("kernel", "this kernel does not count swap per cgroup unless it is booted with %s", on),
			addBootArg(n, on, "")
	default:
		return evidence("kernel", "the kernel was booted with %s", arg), addBootArg(n, on, arg)
	}
}
