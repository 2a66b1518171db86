// Package cmdline is what the command lines of cgdoctor and of its kubectl plugin
// have in common: exit statuses, errors, help and the output format.
package cmdline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

// ExitStatus ends a command that has printed all that it has to.
type ExitStatus int

// NoVerdict is the exit status of every failure. 1 is kept for findings, as
// node-problem-detector would take it for one.
const NoVerdict ExitStatus = 2

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// SetUpRoot gives a program's root command its version, its help and its usage errors.
func SetUpRoot(root *cobra.Command) {
	root.Version = buildinfo.Version()
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.SuggestionsMinimumDistance = 2
	root.Args = knownCommand
	root.RunE = func(command *cobra.Command, _ []string) error {
		command.SetOut(command.ErrOrStderr())
		_ = command.Help()
		return NoVerdict
	}
	root.SetFlagErrorFunc(badFlag)
	root.SetUsageFunc(writeUsage)
}

// Run executes one command line, without the program's name. It returns the
// exit status, and the error that it has printed, if there was one.
func Run(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) (status int, printed error) {
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for "use os.Args"
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[ExitStatus](err); ok || err == nil {
		return int(status), nil
	}
	printError(stderr, root.DisplayName()+":", err)
	return int(NoVerdict), err
}

func printError(stderr io.Writer, prefix string, err error) {
	if usage, ok := errors.AsType[UsageError](err); ok {
		text := render.Paragraph(prefix, usage.Problem+":", render.StyleFor(stderr))
		_, _ = fmt.Fprintf(stderr, "%s  %s\n", text, printable.Line(usage.Command))
		return
	}
	for line := range strings.Lines(err.Error()) {
		_, _ = fmt.Fprintln(stderr, prefix, printable.Line(strings.TrimRight(line, "\n")))
	}
}
