package manual_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/cluster/plugin"
	"github.com/cgdoctor/cgdoctor/internal/cluster/publisher"
	"github.com/cgdoctor/cgdoctor/internal/manual"
)

const commandsPage = "docs/commands.md"

func TestManualListsCommandsAndFlags(t *testing.T) {
	cgdoctor := cli.NewCommand()
	manual.ExpectSection(t, commandsPage, "cgdoctor", commandTable(cgdoctor).String())
	manual.ExpectSection(t, commandsPage, "cgdoctor flags", flagTable(cgdoctor).String())

	kubectl := plugin.NewCommand()
	hideKubectlFlags(kubectl)
	manual.ExpectSection(t, commandsPage, "plugin", commandTable(kubectl).String())
	manual.ExpectSection(t, commandsPage, "plugin flags", flagTable(kubectl).String())

	manual.ExpectSection(t, commandsPage, "publisher flags", flagTable(publisher.NewCommand()).String())
}

// hideKubectlFlags hides the flags that every kubectl command has.
func hideKubectlFlags(root *cobra.Command) {
	usual := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	genericclioptions.NewConfigFlags(true).AddFlags(usual)
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = usual.Lookup(flag.Name) != nil
	})
}

func subcommands(root *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(root.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

func commandTable(root *cobra.Command) table {
	rows := table{{"Command", "What it does"}}
	for _, command := range subcommands(root) {
		rows = append(rows, []string{code(command.Use), prose(command.Short)})
	}
	return rows
}

// flagRow describes a flag. Commands whose flags have equal rows share one.
type flagRow struct{ name, syntax, meaning string }

func describeFlag(flag *pflag.Flag) flagRow {
	value, meaning := pflag.UnquoteUsage(flag)
	syntax := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		syntax = "-" + flag.Shorthand + ", " + syntax
	}
	meaning = prose(meaning)
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		meaning += " (default " + code(flag.DefValue) + ")"
	}
	return flagRow{name: flag.Name, syntax: code(syntax), meaning: meaning}
}

func flagTable(root *cobra.Command) table {
	commandsOf := map[flagRow][]string{}
	add := func(flags *pflag.FlagSet, command string) {
		flags.VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				row := describeFlag(flag)
				commandsOf[row] = append(commandsOf[row], command)
			}
		})
	}
	add(root.PersistentFlags(), "all")
	add(root.LocalNonPersistentFlags(), "no command")
	for _, command := range subcommands(root) {
		add(command.LocalFlags(), command.Name())
	}
	byName := func(a, b flagRow) int {
		return cmp.Or(cmp.Compare(a.name, b.name), slices.Compare(commandsOf[a], commandsOf[b]))
	}
	rows := table{{"Flag", "Commands", "Meaning"}}
	for _, row := range slices.SortedFunc(maps.Keys(commandsOf), byName) {
		rows = append(rows, []string{row.syntax, nameCommands(root, commandsOf[row]), row.meaning})
	}
	return rows
}

// nameCommands lists some of a program's commands, or the others if that is shorter.
func nameCommands(root *cobra.Command, names []string) string {
	var others []string
	for _, command := range subcommands(root) {
		if !slices.Contains(names, command.Name()) {
			others = append(others, command.Name())
		}
	}
	if len(others) > 0 && len(others) < len(names)/2 {
		return "all except " + strings.Join(others, ", ")
	}
	return strings.Join(names, ", ")
}
