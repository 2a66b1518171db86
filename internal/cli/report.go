package cli

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
)

// reportFlags say how check and status present a report, and what their exit status means.
type reportFlags struct {
	format         *cmdline.Output
	brief, verbose bool
	only, failOn   cmdline.Choice
	// fixCommand prints the fix for the same node. It is "" where no command does.
	fixCommand string
}

func addReportFlags(command *cobra.Command) *reportFlags {
	f := &reportFlags{
		format: cmdline.AddOutput(command),
		only: cmdline.Choice{Allowed: []string{
			string(node.DriverArea), string(node.SwapArea), string(node.CgroupArea), string(node.MemoryArea), string(node.WorkloadArea),
		}},
		failOn: cmdline.Choice{
			Value: string(report.Warning), Allowed: []string{string(report.Warning), string(report.Critical)},
		},
	}
	command.Flags().BoolVar(&f.brief, "brief", false, "print one line of at most 80 ASCII bytes")
	command.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "show everything: all findings, evidence and steps, with full paths")
	f.only.AddTo(command, "only", "", "report only on this `AREA`: "+strings.Join(f.only.Allowed, ", "))
	f.failOn.AddTo(command, "fail-on", "", "the lowest `SEVERITY` that exits with 1: warning or critical")
	return f
}

// present gets a report and prints it. failure is the brief line for getting none.
// Text needs only the count of the pods, and JSON only their list.
func (f *reportFlags) present(command *cobra.Command, failure string, get func() (report.Overview, error)) error {
	if f.brief && f.format.IsJSON() {
		return errors.New("--brief prints one line of text, so it does not go with --output json; drop one")
	}
	if f.brief && f.verbose {
		return errors.New("--brief prints one line of text, so it does not go with --verbose; drop one")
	}
	overview, err := get()
	if err != nil {
		if f.brief { // node-problem-detector shows standard output alone
			_, _ = io.WriteString(command.OutOrStdout(), "unknown: "+failure+"\n")
		}
		return err
	}
	r := overview.Report
	if f.only.Value != "" {
		r = view.Only(r, node.Area(f.only.Value))
	}
	status := f.exitStatus(r)
	if f.failOn.Value == string(report.Critical) && runsInUnit(r.Kubelet.Unit) {
		// This is the gate before the kubelet's start. Other faults may need that kubelet for their fix.
		blockers := view.StartBlockers(r)
		status = f.exitStatus(blockers)
		if blockers.Verdict == report.Critical {
			r = blockers
		}
	}
	text := func(r report.Report, style render.Style) string { return f.text(r, overview.PodCount, style) }
	if err := cmdline.Show(command, f.format, r, text); err != nil {
		return err
	}
	return cmdline.ExitStatus(status)
}

func (f *reportFlags) text(r report.Report, podCount int, style render.Style) string {
	if f.brief {
		return render.Brief(r)
	}
	style.Verbose = f.verbose
	style.FixCommand = f.fixCommand
	return render.Report(report.Overview{Report: r, PodCount: podCount}, style)
}

func (f *reportFlags) exitStatus(r report.Report) int {
	if r.Verdict != report.Warning || f.failOn.Value == string(report.Warning) {
		return r.Verdict.ExitStatus()
	}
	// What could not be read may hold a critical finding, so it must not pass the gate.
	if slices.ContainsFunc(r.Unknown, func(gap report.Gap) bool { return gap.Blocking }) {
		return report.Unknown.ExitStatus()
	}
	return report.Healthy.ExitStatus()
}

// runsInUnit reports whether systemd started this process as one of a unit's commands.
func runsInUnit(unit string) bool {
	cgroups, _ := os.ReadFile("/proc/self/cgroup") // without cgroups there are no units
	parts := strings.FieldsFunc(string(cgroups), func(r rune) bool { return r == '/' || r == '\n' })
	return slices.Contains(parts, unit)
}
