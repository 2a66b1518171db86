package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/bundle"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/target"
)

// standardOutput is the FILE that is not a file.
const standardOutput = "-"

func bundleCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "bundle FILE", Short: "Write the node's evidence, without secrets, to a .tar.gz",
		Args: cmdline.Needs(cobra.ExactArgs(1), "one file to write", "node.tar.gz"),
		Long: `Write the node's evidence to a new .tar.gz. Every word is masked that is not
known to be harmless. On any machine, --root FILE reads it back to the same
report. With - as FILE, the bundle goes to standard output, and the summary to
standard error.

The exit status is 0 once it is written, 1 if it is written but its report
differs from the node's, and 2 if it is not written.`,
		Example: "  sudo cgdoctor bundle node7.tar.gz\n  cgdoctor check --root node7.tar.gz",
	}
	format := cmdline.AddOutput(command)
	flags := addTarget(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		name, stdout := args[0], command.OutOrStdout()
		if name == "" {
			return errors.New("a bundle needs the name of a file, such as node.tar.gz")
		}
		if name == standardOutput && render.StyleFor(stdout).Width > 0 {
			return errors.New("a bundle is not written to a terminal; redirect it, or name a file")
		}
		opened, err := flags.open(command)
		if err != nil {
			return err
		}
		defer opened.Close()
		if kind := opened.Options.Archive.Kind; kind != "" {
			return fmt.Errorf("--root is %s, and a bundle of it would not say what that lacks: make one on the node", kind)
		}
		var summary report.BundleSummary
		if name == standardOutput {
			command.SetOut(command.ErrOrStderr())
			summary, err = streamBundle(command.Context(), stdout, opened)
		} else {
			summary, err = bundle.Write(command.Context(), name, opened.Files, opened.Asker, opened.Options)
		}
		if err != nil {
			return err
		}
		if err := cmdline.Show(command, format, summary, render.Bundle); err != nil {
			return err
		}
		return cmdline.ExitStatus(summary.ExitStatus())
	}
	return command
}

// streamBundle goes through a temporary file, as a bundle is read back before it is handed out.
func streamBundle(ctx context.Context, out io.Writer, node *target.Target) (report.BundleSummary, error) {
	dir, err := os.MkdirTemp("", "cgdoctor-")
	if err != nil {
		return report.BundleSummary{}, fmt.Errorf("a bundle needs a temporary directory, which TMPDIR can name: %w", err)
	}
	name := filepath.Join(dir, "bundle.tar.gz")
	var content []byte
	summary, err := bundle.Write(ctx, name, node.Files, node.Asker, node.Options)
	if err == nil {
		content, err = os.ReadFile(name)
	}
	// Not deferred: a write to a closed pipe ends the process.
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		return report.BundleSummary{}, err
	}
	summary.Path = standardOutput
	_, err = out.Write(content)
	return summary, err
}
