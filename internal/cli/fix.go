package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/fix"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

func fixCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "fix", Short: "Print a patch and the steps that fix the findings", Args: noArguments,
		Long: `Print a patch on standard output, and the steps to take after it on standard
error. cgdoctor checks the node again with the patch, and offers it only if the
finding is gone and no new one appears. Do the steps in order, and stop at the
first that fails. The last lines say how to undo the change. Nothing is written
or restarted.

The exit status is 0 if the node is healthy or the patch and steps make it so,
1 if a finding needs a manual fix, and 2 when there is no verdict.`,
		Example: "  sudo cgdoctor fix >fix.patch\n  sudo " + fix.ApplyCommand + "\n  sudo cgdoctor fix --to driver=systemd",
	}
	format := cmdline.AddOutput(command)
	socket := addSocket(command)
	flags := addTarget(command)
	flags.addIgnores(command)
	flags.addExpect(command)
	to := &cmdline.Choice{}
	for _, migration := range rules.Migrations {
		to.Allowed = append(to.Allowed, string(migration))
	}
	to.AddTo(command, "to", "", "also plan the migration to this `GOAL`: "+strings.Join(to.Allowed, ", "))
	flags.addUpgrade(command, "prepare the files for these `CHANGES`, such as kubelet=1.35")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if rules.Migration(to.Value) == rules.ToLimitedSwap && command.Flags().Changed("expect") {
			return errors.New("--to swap=limited does not go with --expect: put its settings in that file instead")
		}
		opened, err := flags.open(command)
		if err != nil {
			return err
		}
		request := fix.Request{Ignores: opened.Ignores, To: rules.Migration(to.Value)}
		result := fix.Prepare(command.Context(), opened.Files, opened.Asker, opened.Options, request)
		opened.Close() // before the output: a closed pipe ends the process
		fix.NoteWriters(&result, recordedChanges(command, *socket))
		if err := cmdline.Show(command, format, result, func(f report.Fix, _ render.Style) string { return f.Patch }); err != nil {
			return err
		}
		if !format.IsJSON() {
			style := render.StyleFor(command.ErrOrStderr())
			style.FixCommand = flags.fixCommand()
			if to.Value != "" {
				style.FixCommand = flags.fixCommand("--to", to.Value)
			}
			if _, err := io.WriteString(command.ErrOrStderr(), fix.Text(result, style)); err != nil {
				return err
			}
		}
		flags.suggestSudoForGaps(command, result.Unknown)
		return cmdline.ExitStatus(result.ExitStatus())
	}
	return command
}
