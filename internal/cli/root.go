// Package cli is cgdoctor's command line: flags and wiring.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

// noVerdict is the exit status of every failure. 1 is kept for findings, as
// node-problem-detector would take it for one.
const noVerdict = 2

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Run executes one command line, without the program's name, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := NewCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for "use os.Args"
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	if usage, ok := errors.AsType[usageError](err); ok {
		text := render.Paragraph("cgdoctor:", usage.problem+":", render.StyleFor(stderr))
		_, _ = fmt.Fprintf(stderr, "%s  %s\n", text, printable.Line(usage.command))
		return noVerdict
	}
	for line := range strings.Lines(err.Error()) {
		_, _ = fmt.Fprintln(stderr, "cgdoctor:", printable.Line(strings.TrimSpace(line)))
	}
	suggestSudo(stderr, err)
	return noVerdict
}

// NewCommand returns the tree of commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "cgdoctor",
		Short: "Find cgroup driver, swap and memory faults on a Kubernetes node",
		Long: `cgdoctor finds cgroup driver, swap and memory faults on a Kubernetes node, and
names the cause to the file and line. It never changes the node. Start with:

  sudo cgdoctor check`,
		Args: knownCommand, SuggestionsMinimumDistance: 2,
		Version: buildinfo.Version(), SilenceUsage: true, SilenceErrors: true,
		RunE: func(command *cobra.Command, _ []string) error {
			command.SetOut(command.ErrOrStderr())
			_ = command.Help()
			return exitStatus(noVerdict)
		},
	}
	root.SetFlagErrorFunc(badFlag)
	root.SetUsageFunc(writeUsage)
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
