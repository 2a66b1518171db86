package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/compare"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

func diffCommand(global *globalFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "diff [NODE...]", Short: "Show where nodes differ, outliers first",
		Long: `Compare the versions, cgroup mode, drivers, swap, settings and findings of
every Linux node, or of those that you name. Nodes that are alike form a group,
and the smallest groups come first.

The exit status is 0 if they are alike, 1 if not, and 2 if one gave no answer.
It is also 2 if no difference is found while a part of a node was not read.`,
		Example: "  kubectl cgdoctor diff -l pool=batch\n  kubectl cgdoctor diff web-1 web-3",
	}
	selector := addSelector(command)
	timeout := addTimeout(command, execTimeout)
	all := command.Flags().Bool("all", false, "also compare what always differs, such as host names and addresses")

	command.RunE = func(command *cobra.Command, names []string) error {
		c, err := global.connect(command, *timeout)
		if err != nil {
			return err
		}
		nodes, _, err := c.selectNodes(command.Context(), names, *selector)
		if err != nil {
			return err
		}
		if len(nodes) < 2 {
			return errors.New("diff needs at least two nodes, and has only " + nodes[0].name)
		}
		answers, err := askAll(command.Context(), c, nodes, func(ctx context.Context, pod string) (*compare.Profile, error) {
			out, err := c.exec(ctx, pod, []string{"profile", "--all=" + strconv.FormatBool(*all)}, nil)
			if err != nil {
				return nil, err
			}
			profile := new(compare.Profile)
			if err := json.Unmarshal(out.stdout, profile); err != nil {
				return nil, unreadable(err)
			}
			return profile, nil
		})
		if err != nil {
			return err
		}
		comparison := compareNodes(nodes, answers)
		if err := cmdline.Show(command, global.format, comparison, render.ClusterComparison); err != nil {
			return err
		}
		return cmdline.ExitStatus(comparison.ExitStatus())
	}
	return command
}

func compareNodes(nodes []node, answers []answer[*compare.Profile]) report.ClusterComparison {
	var compared []compare.Node
	unanswered := []report.ClusterNode{}
	for i, a := range answers {
		n := compare.Node{Name: nodes[i].name, Profile: a.value}
		if a.noAnswer != nil {
			n.Err = errors.New(a.noAnswer.Reason)
			unanswered = append(unanswered, report.ClusterNode{Name: n.Name, Verdict: report.Unknown, NoAnswer: a.noAnswer})
		}
		compared = append(compared, n)
	}
	return report.ClusterComparison{Comparison: compare.Compare(compared), Unanswered: unanswered}
}
