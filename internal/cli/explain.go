package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/explain"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

func explainCommand() *cobra.Command {
	all := report.Topics{Settings: explain.Names(), Symptoms: explain.SymptomWords()}
	for _, kind := range rules.Kinds() {
		all.Findings = append(all.Findings, kind.ID)
	}
	command := &cobra.Command{
		Use: "explain [SETTING|FINDING|ERROR]", Short: "Explain a setting, a finding, or an error that you have seen",
		Long: `For a setting, list every place that sets it, which wins and why, now and at the
next start. A setting is any key of the kubelet, with dots for a map's entry, a
feature gate, or the flag for a key.

For a finding, say what it means and how to fix it. For an error of the kubelet
or the runtime, or a symptom such as oom, evicted or 137, list the findings that
can cause it. With no argument, list all that can be explained.`,
		Example: "  sudo cgdoctor explain cgroupDriver\n  sudo cgdoctor explain kubeReserved.memory\n" +
			"  cgdoctor explain driver-mismatch\n  cgdoctor explain 'running with swap on is not supported'",
		Args: cobra.ArbitraryArgs, ValidArgs: slices.Concat(all.Settings, findingNames(), all.Symptoms),
	}
	format := cmdline.AddOutput(command)
	socket := addSocket(command)
	flags := addTarget(command)
	// The kubelet's flags may be asked about as they are written, dashes and all.
	for _, name := range explain.Flags() {
		command.Flags().String(name, "", "")
		flag := command.Flags().Lookup(name)
		flag.Hidden, flag.NoOptDefVal = true, name
	}

	command.RunE = func(command *cobra.Command, args []string) error {
		for _, name := range explain.Flags() {
			if command.Flags().Changed(name) {
				args = append(args, name)
			}
		}
		if len(args) == 0 {
			return cmdline.Show(command, format, all, render.Topics)
		}
		query := strings.Join(args, " ") // an error may be pasted without quotes
		if kind, ok := rules.Lookup(rules.ID(query)); ok {
			return cmdline.Show(command, format, view.FindingKind(kind), render.Kind)
		}
		describe, ok := explain.Lookup(query)
		if !ok || explain.IsSymptom(query) {
			return explainSymptom(command, format, query)
		}
		n, err := flags.inspect(command)
		if err != nil {
			return err
		}
		defer flags.suggestSudoForGaps(command, view.Gaps(n.AllGaps()))
		explained := describe(n)
		explained.Changes = changesOf(explained.Name, n, recordedChanges(command, *socket))
		if err := cmdline.Show(command, format, explained, render.Setting); err != nil || n.Kubelet.Found {
			return err
		}
		return cmdline.NoVerdict
	}
	return command
}

func explainSymptom(command *cobra.Command, format *cmdline.Output, query string) error {
	if diagnosis, found := explain.Diagnose(query); found {
		return cmdline.Show(command, format, diagnosis, render.Diagnosis)
	}
	if len(strings.Fields(query)) > 1 {
		return cmdline.UsageError{
			Problem: "that is not one setting, one finding or a known error; to look for faults, run on the node",
			Command: "sudo cgdoctor check",
		}
	}
	return fmt.Errorf("%q is not a setting, a finding or a known error; %s", query, explain.Suggest(query, command.ValidArgs))
}
