package cli

import (
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/target"
)

// targetFlags say which node to read, and how to judge it.
type targetFlags struct {
	options target.Options
}

// newTargetFlags adds no flag yet. It makes the command validate the flags before it runs.
func newTargetFlags(command *cobra.Command) *targetFlags {
	t := &targetFlags{options: target.Options{Root: "/"}}
	command.PreRunE = func(*cobra.Command, []string) error { return t.options.Validate() }
	return t
}

func addTarget(command *cobra.Command) *targetFlags {
	t := newTargetFlags(command)
	command.Flags().Var(&rootFlag{root: &t.options.Root}, "root",
		"read the node from this directory (such as /host), bundle or support archive")
	t.addVersions(command)
	return t
}

func (t *targetFlags) addVersions(command *cobra.Command) {
	add := func(program string, version *string) {
		flag := textFlag{form: "VERSION", keep: func(text string) { *version = text }}
		command.Flags().Var(flag, program+"-version", "the "+program+"'s version, for when it cannot be read")
	}
	add("kubelet", &t.options.KubeletVersion)
	add("runtime", &t.options.RuntimeVersion)
}

func (t *targetFlags) addExpect(command *cobra.Command) {
	command.Flags().StringVar(&t.options.Expect, "expect", "",
		"raise setting-differs where the kubelet differs from the KubeletConfiguration in this `FILE`")
}

func (t *targetFlags) addIgnores(command *cobra.Command) {
	keep := func(text string) { t.options.Ignore = append(t.options.Ignore, text) }
	command.Flags().Var(textFlag{form: "ID[:GLOB]", keep: keep}, "ignore",
		"keep a finding out of the verdict and the alerts; the glob matches its subject (repeatable)")
}

// addUpgrade adds --upgrade-to. If it is repeated, the changes add up.
func (t *targetFlags) addUpgrade(command *cobra.Command, usage string) {
	keep := func(text string) {
		if t.options.UpgradeTo != "" {
			t.options.UpgradeTo += ","
		}
		t.options.UpgradeTo += text
	}
	command.Flags().Var(textFlag{form: "NAME=VERSION,...", keep: keep}, "upgrade-to", usage)
}

// describesNode reports whether the flags name a node, or say something about it that a daemon would not know.
func describesNode(command *cobra.Command) bool {
	return slices.ContainsFunc([]string{"root", "kubelet-version", "runtime-version"}, command.Flags().Changed)
}

func (t *targetFlags) open(command *cobra.Command) (*target.Target, error) {
	access := target.Access{Timeout: target.OneShotTimeout, Progress: archiveProgress(command.ErrOrStderr())}
	return target.Open(command.Context(), t.options, access)
}

// inspect reads the node once.
func (t *targetFlags) inspect(command *cobra.Command) (*node.Node, error) {
	opened, err := t.open(command)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return opened.Inspect(command.Context()), nil
}

// oneLookGCPercent lets the check of a typical node end before Go's first collection, at 16 MB.
const oneLookGCPercent = 400

// check reads the node once and judges it.
func (t *targetFlags) check(command *cobra.Command) (report.Report, error) {
	if t.options.Root == "" || t.options.Root == "/" { // an archive can need far more memory
		debug.SetGCPercent(oneLookGCPercent)
	}
	if progress := archiveProgress(command.ErrOrStderr()); progress != nil { // the library has no option for this
		return target.Check(command.Context(), t.options, progress)
	}
	return collector.Inspect(command.Context(), collector.Options(t.options))
}
