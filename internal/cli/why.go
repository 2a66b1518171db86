package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/internal/audit/timeline"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/since"
)

func whyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "why [POD|UNIT]", Short: "Show what happened to the node, a pod or a unit, in order",
		Args: cmdline.Needs(cobra.MaximumNArgs(1), "at most one pod or unit", "shop/web"),
		Long: `Show the kills, evictions, findings, changes, restarts and boots, in order. It
reads the journal, so it works after the daemon or the pod has gone, and after a
reboot. You may leave out a pod's namespace, and the ending that a Deployment
adds to its name.`,
		Example: "  sudo cgdoctor why shop/web\n  sudo cgdoctor why kubelet --since 2h\n  cgdoctor why --root node7.tar.gz",
	}
	format := cmdline.AddOutput(command)
	socket := addSocket(command)
	flags := addTarget(command)
	sinceText := command.Flags().String("since", since.Default, since.Usage)

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		opened, err := flags.open(command)
		if err != nil {
			return err
		}
		defer opened.Close()
		now := time.Now()
		if recorded := opened.Asker.Recorded(); !recorded.IsZero() {
			now = recorded
		}
		query := timeline.Query{Subject: append(args, "")[0]}
		if query.Since, err = since.Parse(*sinceText, now); err != nil {
			return err
		}
		if query.Subject == "" && opened.Files.Live() {
			config := facts.ReadConfiguration(ctx, opened.Files, opened.Asker, opened.Options)
			query.Units = []string{config.Kubelet.Unit.Name, config.Runtime.Unit.Name}
		}
		t, err := timeline.Read(ctx, opened.Files, opened.Asker, query)
		if errors.Is(err, timeline.ErrNoJournal) {
			// A user who may not read the journal may still be allowed to ask the daemon.
			daemon := client.Client{Socket: *socket, Timeout: daemonTimeout}
			if t, err = daemon.Why(ctx, query.Subject, query.Since); err != nil {
				return errors.Join(timeline.ErrNoJournal, err)
			}
		}
		if err != nil {
			return err
		}
		return cmdline.Show(command, format, t, render.Timeline)
	}
	return command
}
