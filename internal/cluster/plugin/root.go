// Package plugin is "kubectl cgdoctor". It asks the daemons of a cluster through
// the API server. It also runs on macOS and Windows, so it imports nothing that reads a node.
package plugin

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/cgdoctor/cgdoctor/internal/cmdline"
)

// Run executes one command line, without the program's name, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	status, _ := cmdline.Run(ctx, NewCommand(), args, stdout, stderr)
	return status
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
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	cmdline.SetUpRoot(root)
	global := &globalFlags{kube: genericclioptions.NewConfigFlags(true), format: cmdline.AddOutput(root)}
	root.PersistentFlags().AddFlag(root.Flags().Lookup("output"))
	global.addTo(root.PersistentFlags())
	root.AddCommand(statusCommand(global), whyCommand(global), checkCommand(global), diffCommand(global), bundleCommand(global))
	return root
}
