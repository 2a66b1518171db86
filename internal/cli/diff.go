package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/compare"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/target"
)

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "diff NODE NODE...", Short: "Show where nodes differ, outliers first",
		Long: `Compare the versions, cgroup mode, drivers, swap, settings and findings of
nodes. A node is anything that --root takes: a bundle, a directory, or / for
this machine. Nodes that are alike form a group, and the smallest come first.

The exit status is 0 if they are alike, 1 if not, and 2 if one cannot be read.
It is also 2 if no difference is found, but a file could not be read.`,
		Example: "  cgdoctor diff good.tar.gz bad.tar.gz\n  cgdoctor diff bundles/*.tar.gz",
		Args:    cmdline.Needs(cobra.MinimumNArgs(2), "two or more bundles or directories", "good.tar.gz bad.tar.gz"),
	}
	flags := newTargetFlags(command)
	format := cmdline.AddOutput(command)
	flags.addVersions(command)
	all := command.Flags().Bool("all", false, "also compare what always differs, such as host names and addresses")

	command.RunE = func(command *cobra.Command, names []string) error {
		progress := io.Discard
		if stderr := command.ErrOrStderr(); render.StyleFor(stderr).Width > 0 {
			progress = stderr
		}
		ctx := command.Context()
		nodes := readAll(ctx, names, progress, func(name string) (*compare.Profile, error) {
			options := flags.options
			options.Root = name
			return readProfile(ctx, options, *all)
		})
		if command.Context().Err() != nil {
			return context.Cause(command.Context())
		}
		comparison := compare.Compare(nodes)
		if err := cmdline.Show(command, format, comparison, render.Comparison); err != nil {
			return err
		}
		return cmdline.ExitStatus(comparison.ExitStatus())
	}
	return command
}

func readProfile(ctx context.Context, options target.Options, all bool) (*compare.Profile, error) {
	if options.Root == "" { // as from a variable that is not set; target would read this machine
		return nil, errors.New("a node needs the name of a directory or a bundle")
	}
	opened, err := target.Open(ctx, options, target.Access{Timeout: target.OneShotTimeout})
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // without the name of a flag that diff does not have
	}
	defer opened.Close()
	n := opened.Inspect(ctx)
	if !n.Kubelet.Found {
		return nil, errors.New("no kubelet process or service was found")
	}
	return compare.ProfileOf(n, rules.Judge(n), all), nil
}

// readAll keeps as many nodes open as there are cores, however many it is given.
func readAll(
	ctx context.Context, names []string, progress io.Writer, read func(name string) (*compare.Profile, error),
) []compare.Node {
	nodes, queue := make([]compare.Node, len(names)), make(chan int)
	var workers sync.WaitGroup
	var mu sync.Mutex
	done := 0
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := range queue {
				profile, err := read(names[i])
				nodes[i] = compare.Node{Name: names[i], Profile: profile, Err: err}
				mu.Lock()
				done++
				_, _ = fmt.Fprintf(progress, "\rread %d of %d nodes", done, len(names))
				mu.Unlock()
			}
		})
	}
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		queue <- i
	}
	close(queue)
	workers.Wait()
	_, _ = io.WriteString(progress, "\r\x1b[K")
	return nodes
}
