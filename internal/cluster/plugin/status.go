package plugin

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

const exitStatusHelp = `The exit status is 0 if every node is healthy, 1 if any has a warning or
critical finding, and otherwise 2 if any gave no answer or has no verdict.`

func statusCommand(global *globalFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "status [NODE...]", Short: "Show every daemon's current report, grouped by finding",
		Long: `Show the current report of the daemon on every Linux node, grouped by finding.
Nodes that you name are shown in full, with their evidence and fixes.

` + exitStatusHelp,
		Example: "  kubectl cgdoctor status\n  kubectl cgdoctor status -l pool=batch\n  kubectl cgdoctor status gpu-7",
	}
	selector := addSelector(command)
	timeout := addTimeout(command, 10*time.Second)
	ignores := addIgnores(command)

	command.RunE = func(command *cobra.Command, names []string) error {
		c, err := global.connect(command, *timeout)
		if err != nil {
			return err
		}
		query := url.Values{"pods": {"count"}, "ignore": *ignores}
		return c.showReports(command, global.format, names, *selector, func(ctx context.Context, pod string) (*report.Overview, error) {
			overview := new(report.Overview)
			if err := c.get(ctx, pod, "/v1/report", query, overview); err != nil {
				return nil, err
			}
			return overview, checkSchema(overview.SchemaVersion)
		})
	}
	return command
}

// showReports gets each node's report, prints them, and returns the exit status.
func (c *cluster) showReports(command *cobra.Command, format *cmdline.Output, names []string, selector string, ask question[*report.Overview]) error {
	nodes, notLinux, err := c.selectNodes(command.Context(), names, selector)
	if err != nil {
		return err
	}
	answers, err := askAll(command.Context(), c, nodes, ask)
	if err != nil {
		return err
	}
	summary := summarize(nodes, answers)
	summary.NotLinux = notLinux
	text := render.ClusterReports
	if len(names) == 0 {
		text = func(summary report.Cluster, style render.Style) string {
			return render.Cluster(summary, repeatCommand(command), style)
		}
	}
	if err := cmdline.Show(command, format, summary, text); err != nil {
		return err
	}
	return cmdline.ExitStatus(summary.Verdict.ExitStatus())
}

// checkSchema keeps JSON that is not cgdoctor's, or whose fields have changed their meaning, from passing for an answer.
func checkSchema(version int) error {
	if version != report.SchemaVersion {
		return unreadable(fmt.Errorf("its schemaVersion is %d, and this plugin reads %d", version, report.SchemaVersion))
	}
	return nil
}
