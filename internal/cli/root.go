// Package cli is cgdoctor's command line: flags and wiring.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Run executes one command line, without the program's name, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	status, err := cmdline.Run(ctx, NewCommand(), args, stdout, stderr)
	suggestSudo(stderr, err)
	return status
}

// NewCommand returns the tree of commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "cgdoctor",
		Short: "Find cgroup driver, swap and memory faults on a Kubernetes node",
		Long: `cgdoctor finds cgroup driver, swap and memory faults on a Kubernetes node, and
names the cause to the file and line. It never changes the node. Start with:

  sudo cgdoctor check`,
	}
	cmdline.SetUpRoot(root)
	root.AddCommand(checkCommand(), daemonCommand(), statusCommand(), eventsCommand(), changesCommand(), killsCommand(), whyCommand(),
		topCommand(), explainCommand(), configCommand(), treeCommand(), whoCommand(), swapCommand(), fixCommand(), bundleCommand(), diffCommand(), profileCommand(), versionCommand())
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print cgdoctor's version, as --version does", Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "cgdoctor version", buildinfo.Version())
			return err
		},
	}
}

// noArguments is cobra.NoArgs with advice. For a command with --root, an argument is most likely the node.
func noArguments(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case command.Flags().Lookup("root") == nil:
		return cmdline.UsageError{Problem: command.Name() + " takes no argument; run", Command: command.CommandPath()}
	}
	return cmdline.UsageError{
		Problem: command.Name() + " takes no argument; to read a bundle or a directory, run",
		Command: command.CommandPath() + " " + node.Command{"--root", args[0]}.String(),
	}
}
