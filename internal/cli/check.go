package cli

import (
	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

const exitStatusHelp = `The exit status is 0 for a healthy node, 1 for a warning or critical finding,
and 2 when there is no verdict.`

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check", Short: "Inspect the node once and report", Args: noArguments,
		Long: "Inspect the node once and report. It needs no daemon, kubelet, API server\nor network.\n\n" + exitStatusHelp,
		Example: `  sudo cgdoctor check
  cgdoctor check --root /host -o json
  sudo cgdoctor check --brief --fail-on critical
  sudo cgdoctor check --image --root /mnt/disk
  sudo cgdoctor check --upgrade-to kubelet=1.35,containerd=2.1,cgroup=v2`,
	}
	presentation := addReportFlags(command)
	flags := addTarget(command)
	flags.addIgnores(command)
	flags.addExpect(command)
	flags.addUpgrade(command, "check the next start as it would be after these `CHANGES`, such as kubelet=1.35,cgroup=v2")
	command.Flags().BoolVar(&flags.options.Image, "image", false,
		"check the first boot and join of a disk that is not booted, or of a node that has not joined")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if !flags.options.Image { // fix has no such flag
			presentation.fixCommand = flags.fixCommand()
		}
		var r report.Report
		err := presentation.present(command, "the check could not be run", func() (_ report.Overview, err error) {
			r, err = flags.check(command)
			return report.Overview{Report: r, PodCount: len(r.Pods)}, err
		})
		flags.suggestSudoForGaps(command, r.Unknown)
		return err
	}
	return command
}
