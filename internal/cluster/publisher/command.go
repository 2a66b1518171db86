package publisher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

// Main runs the command line, and returns its exit status: 0, or 2 for an error.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	command := NewCommand()
	command.SetArgs(args)
	command.SetOut(stdout)
	command.SetErr(stderr)
	if err := command.ExecuteContext(ctx); err != nil {
		_, _ = fmt.Fprintln(stderr, "cgdoctor-publisher:", printable.Line(err.Error()))
		return 2
	}
	return 0
}

// target holds the flags that say which cluster and node to write to.
type target struct {
	kubeconfig string
	node       string
}

// nodeName defaults as the kubelet does.
func (t *target) nodeName() (string, error) {
	name := t.node
	if name == "" {
		hostname, err := os.Hostname()
		if err != nil {
			return "", err
		}
		name = strings.ToLower(hostname)
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf(`%q is not a node name: give --node as "kubectl get nodes" shows it`, name)
	}
	return name, nil
}

// NewCommand returns the root command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cgdoctor-publisher",
		Short: "Publish cgdoctor's findings as Kubernetes Events and node conditions",
		Long: `Follow this node's cgdoctor daemon, and publish its findings and kills as
Kubernetes Events and as these node conditions:

  ` + strings.Join(conditionTypes(), ", ") + `

The conditions become Unknown when the daemon or this program stops.`,
		Version:           buildinfo.Version(),
		Args:              cobra.NoArgs,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	var to target
	command.PersistentFlags().StringVar(&to.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: the pod's service account)")
	command.PersistentFlags().StringVar(&to.node, "node", "", "this node's `name` (default: the host name)")
	socket := command.Flags().String("socket", client.DefaultSocket, "daemon's `path`")
	command.AddCommand(removeCommand(&to))

	command.RunE = func(command *cobra.Command, _ []string) error {
		node, err := to.nodeName()
		if err != nil {
			return err
		}
		server, err := connect(to.kubeconfig)
		if err != nil {
			return err
		}
		logger := log.New(command.ErrOrStderr(), "", 0)
		return newPublisher(node, client.Client{Socket: *socket}, server, logger).run(command.Context())
	}
	return command
}

func removeCommand(to *target) *cobra.Command {
	command := &cobra.Command{
		Use:   "remove-conditions",
		Short: "Remove cgdoctor's conditions from this node, or from all",
		Long: `Remove cgdoctor's conditions from this node, or from all nodes.
Stop the publishers first, or they will write them again.`,
		Args: cobra.NoArgs,
	}
	all := command.Flags().Bool("all-nodes", false, "remove them from every node in the cluster")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if *all && to.node != "" {
			return errors.New("give --node or --all-nodes, not both")
		}
		server, err := connect(to.kubeconfig)
		if err != nil {
			return err
		}
		nodes := make([]string, 1)
		if *all {
			nodes, err = server.nodesWithConditions(command.Context())
		} else {
			nodes[0], err = to.nodeName()
		}
		if err != nil {
			return err
		}
		return removeFrom(command, server, nodes)
	}
	return command
}

// removeFrom goes on after an error, so that one node does not hold up the rest.
func removeFrom(command *cobra.Command, server *apiServer, nodes []string) error {
	failed := 0
	for _, node := range nodes {
		if err := command.Context().Err(); err != nil {
			return err
		}
		if err := server.removeConditions(command.Context(), node); err != nil {
			failed++
			command.PrintErrf("%s: %s\n", node, printable.Line(err.Error()))
			continue
		}
		_, _ = fmt.Fprintf(command.OutOrStdout(), "%s: conditions removed\n", node)
	}
	if failed > 0 {
		return fmt.Errorf("could not remove the conditions from %d of %d nodes", failed, len(nodes))
	}
	return nil
}
