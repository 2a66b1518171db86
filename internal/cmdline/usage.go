package cmdline

import (
	"fmt"

	"github.com/spf13/cobra"
)

// UsageError is a mistake in the command line, with a command to type instead.
type UsageError struct{ Problem, Command string }

func (e UsageError) Error() string { return e.Problem + ": " + e.Command }

// Needs checks a command's arguments. If they are wrong, it asks for what, and shows an example of them.
func Needs(check cobra.PositionalArgs, what, example string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if check(command, args) == nil {
			return nil
		}
		return UsageError{"name " + what + ", such as", command.CommandPath() + " " + example}
	}
}

func badFlag(command *cobra.Command, err error) error {
	return UsageError{fmt.Sprintf("%v; to list the flags, run", err), command.CommandPath() + " --help"}
}

// knownCommand is the root's check of its arguments: any is a command that does not exist.
func knownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	problem := fmt.Sprintf("there is no command %q", args[0])
	if meant := root.SuggestionsFor(args[0]); len(meant) > 0 {
		return UsageError{problem + "; you may mean", root.CommandPath() + " " + meant[0]}
	}
	return UsageError{problem + "; to list the commands, run", root.CommandPath() + " --help"}
}
