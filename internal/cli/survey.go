package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/output/survey"
)

func treeCommand() *cobra.Command {
	return surveyCommand(&cobra.Command{
		Use: "tree [CGROUP|UNIT|POD]", Args: cmdline.Needs(cobra.MaximumNArgs(1), "at most one cgroup, unit or pod", "shop/web"),
		Short: "Draw the cgroup hierarchy with its pods, units, memory and swap",
	}, client.Client.Tree, (*survey.Survey).Subtree, render.Tree)
}

func whoCommand() *cobra.Command {
	return surveyCommand(&cobra.Command{
		Use: "who PID|CGROUP|UNIT|CONTAINER|POD", Args: cmdline.Needs(cobra.ExactArgs(1), "one PID, cgroup, unit, container or pod", "shop/web"),
		Short: "Show the pod, unit, limits and usage of a process or cgroup",
		Example: "  cgdoctor who 4711\n  cgdoctor who /system.slice/containerd.service\n" +
			"  cgdoctor who 3aae797e563e\n  cgdoctor who shop/web/app",
	}, client.Client.Who, (*survey.Survey).Who, render.Who)
}

// remoteSurvey answers a query by asking the daemon.
type remoteSurvey[T any] func(daemon client.Client, ctx context.Context, query string) (T, error)

// localSurvey answers the same query from a node that this process has read.
type localSurvey[T any] func(s *survey.Survey, query string) (T, error)

func surveyCommand[T any](
	command *cobra.Command, remote remoteSurvey[T], local localSurvey[T], text func(T, render.Style) string,
) *cobra.Command {
	format := cmdline.AddOutput(command)
	s := addSurveyor(command, remote, local)
	command.RunE = func(command *cobra.Command, args []string) error {
		value, err := s.read(append(args, "")[0])
		if err != nil {
			return err
		}
		return cmdline.Show(command, format, value, text)
	}
	return command
}

// surveyor asks the daemon, since that needs no root. Without a daemon,
// or when flags describe the node, it reads the node itself.
type surveyor[T any] struct {
	command *cobra.Command
	socket  *string
	flags   *targetFlags
	remote  remoteSurvey[T]
	local   localSurvey[T]
	// isCopy is set once it has read a copy of a node, which stays as it is.
	isCopy bool
}

func addSurveyor[T any](command *cobra.Command, remote remoteSurvey[T], local localSurvey[T]) *surveyor[T] {
	return &surveyor[T]{command: command, socket: addSocket(command), flags: addTarget(command), remote: remote, local: local}
}

func (s *surveyor[T]) read(query string) (value T, err error) {
	ctx := s.command.Context()
	changed := s.command.Flags().Changed
	if !describesNode(s.command) {
		value, err := s.remote(client.Client{Socket: *s.socket, Timeout: daemonTimeout}, ctx, query)
		if !errors.Is(err, client.ErrNoDaemon) || changed("socket") {
			return value, err
		}
	}
	opened, err := s.flags.open(s.command)
	if err != nil {
		return value, err
	}
	defer opened.Close()
	s.isCopy = !opened.Files.Live()
	taken, err := survey.Take(opened.Files, facts.ReadConfiguration(ctx, opened.Files, opened.Asker, opened.Options))
	if err != nil {
		return value, err
	}
	return s.local(taken, query)
}
