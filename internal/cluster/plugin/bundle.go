package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

// nodeBundle is a whole bundle, in memory.
type nodeBundle struct {
	content []byte
	summary report.BundleSummary
}

func bundleCommand(global *globalFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "bundle NODE [FILE]", Short: "Save a node's evidence, without secrets, to a local .tar.gz",
		Args: cmdline.Needs(cobra.RangeArgs(1, 2), "one node", "gpu-7"),
		Long: `Run "cgdoctor bundle" on a node, and save the result as a new local file,
NODE.tar.gz by default. "cgdoctor check --root FILE" reads it on any Linux
machine.

The exit status is 0 once it is saved, 1 if it is saved but its report differs
from the node's, and 2 if it is not saved.`,
		Example: "  kubectl cgdoctor bundle gpu-7\n  kubectl cgdoctor bundle gpu-7 before-upgrade.tar.gz",
	}
	timeout := addTimeout(command, 3*time.Minute)

	command.RunE = func(command *cobra.Command, args []string) error {
		file := args[0] + ".tar.gz"
		if len(args) == 2 {
			file = args[1]
		}
		if file == "" || file == "-" {
			return errors.New("a bundle needs the name of a file, such as node.tar.gz")
		}
		if _, err := os.Lstat(file); err == nil { // before the node does the work
			return fmt.Errorf("%s exists already, and is not overwritten", file)
		}
		c, err := global.connect(command, *timeout)
		if err != nil {
			return err
		}
		nodes, err := c.namedNodes(command.Context(), args[:1])
		if err != nil {
			return err
		}
		answers, err := askAll(command.Context(), c, nodes, c.bundle)
		if err != nil {
			return err
		}
		if none := answers[0].noAnswer; none != nil {
			return fmt.Errorf("no bundle from %s: %w", args[0], failure{reason: none.Reason, detail: none.Detail})
		}
		bundle := answers[0].value
		if err := writeNew(file, bundle.content); err != nil {
			return err
		}
		bundle.summary.Path = file
		if err := cmdline.Show(command, global.format, bundle.summary, render.Bundle); err != nil {
			return err
		}
		return cmdline.ExitStatus(bundle.summary.ExitStatus())
	}
	return command
}

func (c *cluster) bundle(ctx context.Context, pod string) (nodeBundle, error) {
	out, err := c.exec(ctx, pod, []string{"bundle", "-", "--output=json"}, nil)
	if err != nil {
		return nodeBundle{}, err
	}
	// The summary is written last, so a broken connection leaves none.
	bundle := nodeBundle{content: out.stdout}
	err = json.Unmarshal(out.stderr, &bundle.summary)
	if err != nil || bundle.summary.SizeBytes != int64(len(bundle.content)) {
		return nodeBundle{}, unreadable(fmt.Errorf("the bundle was cut short after %d bytes", len(bundle.content)))
	}
	return bundle, checkSchema(bundle.summary.SchemaVersion)
}

// writeNew writes a file that does not exist yet, for this user alone. A failure leaves no file.
func writeNew(name string, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}
