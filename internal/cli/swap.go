package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/output/survey"
)

const (
	// firstSample is the time over which one table's rates are measured.
	firstSample   = time.Second
	watchInterval = 2 * time.Second
)

var errWatchOfCopy = errors.New("--watch needs a running node, and --root is a copy of one")

func swapCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "swap", Short: "List each pod's swap, its limits, and how much it stalls", Args: noArguments,
	}
	format := cmdline.AddOutput(command)
	remote := func(daemon client.Client, ctx context.Context, _ string) (report.SwapUsage, error) {
		return daemon.Swap(ctx)
	}
	local := func(s *survey.Survey, _ string) (report.SwapUsage, error) { return s.Swap(), nil }
	s := addSurveyor(command, remote, local)
	watch := command.Flags().Bool("watch", false, "draw the table again every two seconds; with --output json, print one line each time")

	command.RunE = func(command *cobra.Command, _ []string) error {
		table, err := s.read("")
		needsNoRates := s.isCopy || len(table.Devices) == 0
		switch {
		case err != nil:
			return err
		case *watch && s.isCopy:
			return errWatchOfCopy
		case !*watch && needsNoRates:
			return cmdline.Show(command, format, table, render.Swap)
		}
		for wait := firstSample; ; wait = watchInterval {
			earlier := table
			since := time.Now()
			select {
			case <-command.Context().Done():
				return nil
			case <-time.After(wait):
			}
			if table, err = s.read(""); err != nil {
				return err
			}
			survey.AddRates(&table, earlier, time.Since(since))
			if !*watch {
				return cmdline.Show(command, format, table, render.Swap)
			}
			if err := showFrame(command.OutOrStdout(), format, table, render.Swap); err != nil {
				return err
			}
		}
	}
	return command
}

func showFrame[T any](out io.Writer, format *cmdline.Output, table T, text func(T, render.Style) string) error {
	if format.IsJSON() {
		return printable.WriteJSON(out, table, "")
	}
	style := render.StyleFor(out)
	before := "\n"
	if style.Width > 0 { // a terminal
		before = "\x1b[H\x1b[2J"
	}
	_, err := io.WriteString(out, before+text(table, style))
	return err
}
