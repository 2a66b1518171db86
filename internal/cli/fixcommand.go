package cli

import (
	"os"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// fixCommand returns the "cgdoctor fix" that reads the node as these flags do, with any further arguments.
func (t *targetFlags) fixCommand(more ...string) string {
	command := node.Command{"cgdoctor", "fix"}
	add := func(flag, value string) {
		if value != "" {
			command = append(command, flag, value)
		}
	}
	options := t.options
	switch {
	case options.Root != "/":
		add("--root", options.Root)
	case os.Geteuid() != 0 || os.Getenv("SUDO_USER") != "": // the user's own shell is not root's
		command = append(node.Command{"sudo"}, command...)
	}
	add("--kubelet-version", options.KubeletVersion)
	add("--runtime-version", options.RuntimeVersion)
	add("--expect", options.Expect)
	add("--upgrade-to", options.UpgradeTo)
	for _, ignore := range options.Ignore {
		add("--ignore", ignore)
	}
	return append(command, more...).String()
}
