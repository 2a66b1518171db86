package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// usageError is a mistake in the command line, with a command to type instead.
type usageError struct{ problem, command string }

func (e usageError) Error() string { return e.problem + ": " + e.command }

// noArguments is cobra.NoArgs with advice. For a command with --root, an argument is most likely the node.
func noArguments(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case command.Flags().Lookup("root") == nil:
		return usageError{command.Name() + " takes no argument; run", command.CommandPath()}
	}
	return usageError{
		command.Name() + " takes no argument; to read a bundle or a directory, run",
		command.CommandPath() + " " + node.Command{"--root", args[0]}.String(),
	}
}

// needs checks a command's arguments. If they are wrong, it asks for what, and shows an example of them.
func needs(check cobra.PositionalArgs, what, example string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if check(command, args) == nil {
			return nil
		}
		return usageError{"name " + what + ", such as", command.CommandPath() + " " + example}
	}
}

func badFlag(command *cobra.Command, err error) error {
	return usageError{fmt.Sprintf("%v; to list the flags, run", err), command.CommandPath() + " --help"}
}

// knownCommand is the root's check of its arguments: any is a command that does not exist.
func knownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	problem := fmt.Sprintf("there is no command %q", args[0])
	if meant := root.SuggestionsFor(args[0]); len(meant) > 0 {
		return usageError{problem + "; you may mean", root.Name() + " " + meant[0]}
	}
	return usageError{problem + "; to list the commands, run", root.Name() + " --help"}
}
