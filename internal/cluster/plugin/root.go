// Package plugin is "kubectl cgdoctor". It asks the daemons of a cluster through
// the API server. It also runs on macOS and Windows, so it imports nothing that reads a node.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

// noVerdict is the exit status of every failure, as in cgdoctor.
const noVerdict = 2

// exitStatus ends a command that has printed all that it has to.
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
	for line := range strings.Lines(err.Error()) {
		_, _ = fmt.Fprintln(stderr, "kubectl cgdoctor:", printable.Line(strings.TrimRight(line, "\n")))
	}
	return noVerdict
}

// NewCommand returns the tree of commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-cgdoctor",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl cgdoctor"},
		Short:       "Find cgroup, swap and memory faults on every node of a cluster",
		Long: `Ask cgdoctor's DaemonSet about cgroup, swap and memory faults on every node.
Start with "kubectl cgdoctor status".

status and why need the right to port-forward to cgdoctor's pods. check, diff
and bundle need the right to exec in them, which amounts to root on the nodes.`,
		Version: buildinfo.Version(), SilenceUsage: true, SilenceErrors: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(command *cobra.Command, _ []string) error {
			command.SetOut(command.ErrOrStderr())
			_ = command.Help()
			return exitStatus(noVerdict)
		},
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, command.CommandPath())
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	global := &globalFlags{kube: genericclioptions.NewConfigFlags(true), format: textFormat}
	global.addTo(root.PersistentFlags())
	root.AddCommand(statusCommand(global), whyCommand(global), checkCommand(global), diffCommand(global), bundleCommand(global))
	return root
}
