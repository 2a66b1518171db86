package plugin

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/cgdoctor/cgdoctor/internal/cmdline"
)

// globalFlags are those of every command.
type globalFlags struct {
	kube *genericclioptions.ConfigFlags
	// daemonNamespace is the only place where cgdoctor's pods are looked for.
	// Anyone can label a pod, and a tenant's must never answer for a node.
	daemonNamespace string
	format          *cmdline.Output
}

func (g *globalFlags) addTo(flags *pflag.FlagSet) {
	g.kube.CacheDir = nil // nothing is cached
	g.kube.AddFlags(flags)
	flags.Lookup("namespace").Usage = `the namespace of the pod that "why" is asked about`
	flags.Lookup("request-timeout").Usage = "how long the API server may take to list nodes, pods or Events; 0 means 1m"
	flags.StringVar(&g.daemonNamespace, "cgdoctor-namespace", "cgdoctor", "the `NAMESPACE` that cgdoctor's DaemonSet runs in")
}

func addSelector(command *cobra.Command) *string {
	return command.Flags().StringP("selector", "l", "", "ask only the nodes that match this label `SELECTOR`, such as pool=batch")
}

func addTimeout(command *cobra.Command, usual time.Duration) *time.Duration {
	return command.Flags().Duration("timeout", usual, "how long each node may take to answer")
}

func addIgnores(command *cobra.Command) *[]string {
	return command.Flags().StringArray("ignore", nil, "keep the finding `ID[:GLOB]` out of the verdict; the glob matches its subject (repeatable)")
}
