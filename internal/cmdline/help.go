package cmdline

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

const helpWidth = 80

// writeUsage is cobra's usage text, with the flags wrapped. A usage template would link
// text/template, for which the linker keeps every method of every type: 3 MiB of the daemon's memory.
func writeUsage(command *cobra.Command) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n", command.UseLine())
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s [command]\n", command.CommandPath())
	}
	if command.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", command.Example)
	}
	if command.HasAvailableSubCommands() {
		text.WriteString("\nAvailable Commands:\n")
	}
	for _, sub := range command.Commands() {
		if sub.IsAvailableCommand() || sub.Name() == "help" {
			fmt.Fprintf(&text, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	if command.HasAvailableLocalFlags() {
		fmt.Fprintf(&text, "\nFlags:\n%s", command.LocalFlags().FlagUsagesWrapped(helpWidth))
	}
	if command.HasAvailableInheritedFlags() {
		fmt.Fprintf(&text, "\nGlobal Flags:\n%s", command.InheritedFlags().FlagUsagesWrapped(helpWidth))
	}
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\nUse \"%s [command] --help\" for more information about a command.\n", command.CommandPath())
	}
	_, err := io.WriteString(command.OutOrStderr(), text.String())
	return err
}
