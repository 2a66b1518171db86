package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/explain"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
)

func configCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "config", Short: "List the kubelet's settings, with where each comes from", Args: noArguments,
		Long: `List the kubelet's settings that are written in a file or a flag: as the running
kubelet has them, and as its next start will. It needs neither the kubelet nor
its /configz. "cgdoctor explain SETTING" says more about one.`,
		Example: "  sudo cgdoctor config\n  cgdoctor config --all --root node7.tar.gz -o json",
	}
	format := cmdline.AddOutput(command)
	flags := addTarget(command)
	socket := command.Flags().String("socket", "", "ask the daemon on this unix socket instead of reading the node; needs no root")
	all := command.Flags().Bool("all", false, "also list the settings and feature gates that have their default")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if *socket != "" && !describesNode(command) {
			return showDaemonsConfig(command, format, *socket, *all)
		}
		n, err := flags.inspect(command)
		if err != nil {
			return err
		}
		defer flags.suggestSudoForGaps(command, view.Gaps(n.AllGaps()))
		if err := cmdline.Show(command, format, explain.ConfigOf(n, *all), render.Config); err != nil || n.Kubelet.Found {
			return err
		}
		return cmdline.NoVerdict
	}
	return command
}

func showDaemonsConfig(command *cobra.Command, format *cmdline.Output, socket string, all bool) error {
	config, err := client.Client{Socket: socket, Timeout: daemonTimeout}.Config(command.Context(), all)
	if err != nil {
		return err
	}
	if err := cmdline.Show(command, format, config, render.Config); err != nil {
		return err
	}
	isKnown := func(setting report.ConfigSetting) bool { return setting.Value != nil || setting.NextValue != nil }
	if len(config.Unknown) > 0 && !slices.ContainsFunc(config.Settings, isKnown) {
		return cmdline.NoVerdict
	}
	return nil
}
