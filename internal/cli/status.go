package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/collector/report"
)

const (
	// daemonTimeout is generous: a daemon that is starting answers once it has read the node.
	daemonTimeout = 30 * time.Second
	// briefTimeout leaves room for a slow start within the 15 s that node-problem-detector allows.
	briefTimeout = 10 * time.Second
)

// needsDaemon reports whether "cgdoctor fix" may miss an alarm, as it knows neither the daemon's --expect nor its past events.
func needsDaemon(f report.Finding) bool {
	ids := []report.FindingID{report.SettingDiffers, report.LimitHit, report.MemoryExhausted, report.EvictionPremature}
	return f.Alarming() && slices.Contains(ids, f.ID)
}

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show the daemon's current report", Args: noArguments,
		Long: "Show the daemon's current report, and how its sources are doing.\n\n" + exitStatusHelp,
	}
	presentation := addReportFlags(command)
	socket := addSocket(command)
	flags := newTargetFlags(command)
	flags.addIgnores(command)

	command.RunE = func(command *cobra.Command, _ []string) error {
		timeout := daemonTimeout
		if presentation.brief {
			timeout = briefTimeout
		}
		// The client's own limit ends with the answer's first line.
		ctx, cancel := context.WithTimeoutCause(command.Context(), timeout, fmt.Errorf("it was silent for %s", timeout))
		defer cancel()
		return presentation.present(command, "the cgdoctor daemon does not answer", func() (report.Overview, error) {
			daemon := client.Client{Socket: *socket}
			if !presentation.format.IsJSON() {
				overview, err := daemon.Overview(ctx, flags.options.Ignore...)
				if !slices.ContainsFunc(overview.Findings, needsDaemon) {
					presentation.fixCommand = flags.fixCommand()
				}
				return overview, err
			}
			r, err := daemon.Report(ctx, flags.options.Ignore...)
			return report.Overview{Report: r, PodCount: len(r.Pods)}, err
		})
	}
	return command
}
