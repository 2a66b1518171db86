package cmdline

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

// Choice is a flag that takes one of a few words.
type Choice struct {
	Value   string
	Allowed []string
}

// Set implements pflag.Value.
func (c *Choice) Set(text string) error {
	if !slices.Contains(c.Allowed, text) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.Allowed, ", "))
	}
	c.Value = text
	return nil
}

func (c *Choice) String() string { return c.Value }

// Type names the value in help.
func (c *Choice) Type() string { return strings.Join(c.Allowed, "|") }

// AddTo gives the flag to a command, with shell completion.
func (c *Choice) AddTo(command *cobra.Command, name, short, usage string) {
	command.Flags().VarP(c, name, short, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.Allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// Output is the --output flag.
type Output struct{ choice Choice }

// AddOutput gives that flag to a command.
func AddOutput(command *cobra.Command) *Output {
	o := &Output{Choice{Value: "text", Allowed: []string{"text", "json"}}}
	o.choice.AddTo(command, "output", "o", "output format")
	return o
}

// IsJSON reports whether JSON was asked for.
func (o *Output) IsJSON() bool { return o.choice.Value == "json" }

// Show writes a value in the chosen format.
func Show[T any](command *cobra.Command, o *Output, value T, text func(T, render.Style) string) error {
	out := command.OutOrStdout()
	if o.IsJSON() {
		return printable.WriteJSON(out, value, "  ")
	}
	_, err := io.WriteString(out, text(value, render.StyleFor(out)))
	return err
}
