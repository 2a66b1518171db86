package cli

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

func eventsCommand() *cobra.Command {
	return historyCommand(&cobra.Command{
		Use: "events", Short: "List findings raised and cleared since the daemon started", Args: noArguments,
		Long: "List findings raised and cleared since the daemon started. JSON comes as one\nobject per line.",
	}, client.Client.Events, client.Client.FollowEvents, render.Event)
}

func changesCommand() *cobra.Command {
	return historyCommand(&cobra.Command{
		Use: "changes", Short: "List who changed a config file, swap or a pod's limit", Args: noArguments,
		Long: `List the changes to config files, swap and pods' limits since the daemon
started, each with its old and new values and the process, script and unit that
made it. JSON comes as one object per line. "cgdoctor why" has earlier ones.`,
		Example: `  cgdoctor changes --follow
  journalctl CGDOCTOR_CHANGE=file CGDOCTOR_CHANGE=swap CGDOCTOR_CHANGE=limit`,
	}, client.Client.Changes, client.Client.FollowChanges, render.Change)
}

func killsCommand() *cobra.Command {
	return historyCommand(&cobra.Command{
		Use: "kills", Short: "List the kills in pods and services since the daemon started", Args: noArguments,
		Long: `List the OOM kills, evictions and kills by a signal since the daemon started,
each with its cause. JSON comes as one object per line. "cgdoctor why" has
earlier ones.`,
	}, client.Client.Kills, client.Client.FollowKills, render.Kill)
}

// historyMethod is a method of the client that yields the entries after a cursor.
type historyMethod[T any] func(daemon client.Client, ctx context.Context, after string) iter.Seq2[T, error]

// historyCommand makes a command print the daemon's entries: soFar's, or with --follow, following's.
func historyCommand[T any](
	command *cobra.Command, soFar, following historyMethod[T], text func(T, render.Style) string,
) *cobra.Command {
	format := cmdline.AddOutput(command)
	socket := addSocket(command)
	follow := command.Flags().BoolP("follow", "f", false, "keep printing "+command.Name()+" as they happen")
	after := command.Flags().String("after", "", "print only the entries after this `CURSOR`; each entry's JSON has one")

	write := func(entry T) error {
		if format.IsJSON() {
			return printable.WriteJSON(command.OutOrStdout(), entry, "")
		}
		return cmdline.Show(command, format, entry, text)
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		read := soFar
		if *follow {
			read = following
		}
		daemon := client.Client{Socket: *socket, Timeout: daemonTimeout}
		if !format.IsJSON() && *after == "" {
			overview, err := daemon.Overview(ctx)
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(command.ErrOrStderr(), "The daemon's record begins at %s. For earlier entries, run:\n  cgdoctor why\n",
				overview.WatchedSince.Local().Format(time.DateTime))
		}
		for entry, err := range read(daemon, ctx, *after) {
			if ctx.Err() != nil { // Ctrl-C is the usual way to stop following
				return nil
			}
			if err != nil {
				return err
			}
			if err := write(entry); err != nil {
				return err
			}
		}
		return nil
	}
	return command
}
