package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/output/survey"
)

func topCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "top", Short: "Show the node's memory, and the pods and services in trouble", Args: noArguments,
		Long: `Show the node's available memory as the kubelet and the kernel count it, the
distance to each eviction threshold, and what is used outside the pods. Below
that, list the pods and services, with the worst problems first.`,
	}
	format := cmdline.AddOutput(command)
	remote := func(daemon client.Client, ctx context.Context, _ string) (report.Top, error) { return daemon.Top(ctx) }
	local := func(s *survey.Survey, _ string) (report.Top, error) { return s.Top(command.Context()), nil }
	s := addSurveyor(command, remote, local)
	watch := command.Flags().Bool("watch", false, "draw it again every two seconds; with --output json, print one line each time")

	command.RunE = func(command *cobra.Command, _ []string) error {
		for {
			top, err := s.read("")
			switch {
			case *watch && command.Context().Err() != nil:
				return nil
			case err != nil:
				return err
			case !*watch:
				return cmdline.Show(command, format, top, render.Top)
			case s.isCopy:
				return errWatchOfCopy
			}
			if err := showFrame(command.OutOrStdout(), format, top, render.Top); err != nil {
				return err
			}
			select {
			case <-command.Context().Done():
				return nil
			case <-time.After(watchInterval):
			}
		}
	}
	return command
}
