package plugin

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cmdline"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/since"
)

func whyCommand(global *globalFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "why [POD]", Short: "Show what happened to a pod on its node, in order",
		Long: `Show a pod's kills, evictions, findings and changed limits, from its node's
journal. The pod's Events tell which nodes it ran on, so a pod that has gone is
found while they last, usually for an hour. After that, name its node.

The exit status is 0, or 2 if a node gave no answer.`,
		Example: `  kubectl cgdoctor why -n shop web-6d4cf56db6-x7k2p
  kubectl cgdoctor why shop/web --node batch-12
  kubectl cgdoctor why --node batch-12 --since 2h`,
	}
	nodeName := command.Flags().String("node", "", "ask this `NODE`; without a pod, show all that happened on it")
	sinceText := command.Flags().String("since", since.Default, since.Usage)
	timeout := addTimeout(command, time.Minute)

	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 1 || (len(args) == 0 && *nodeName == "") {
			return cmdline.UsageError{Problem: "name one pod, such as", Command: command.CommandPath() + " -n shop web"}
		}
		start, err := since.Parse(*sinceText, time.Now())
		if err != nil {
			return err
		}
		c, err := global.connect(command, *timeout)
		if err != nil {
			return err
		}
		var pod podHistory
		if len(args) == 1 {
			if pod.namespace, pod.name, err = global.parsePod(args[0]); err != nil {
				return err
			}
		}
		if *nodeName != "" {
			pod.nodes = []string{*nodeName}
		} else if err := c.findPod(command.Context(), &pod); err != nil {
			return err
		}
		timeline, err := c.timelineOf(command.Context(), pod, start)
		if err != nil {
			return err
		}
		if err := cmdline.Show(command, global.format, timeline, render.ClusterTimeline); err != nil {
			return err
		}
		for _, n := range timeline.Nodes {
			if n.NoAnswer != nil {
				return cmdline.NoVerdict
			}
		}
		return nil
	}
	return command
}

// parsePod takes NAME, NAMESPACE/NAME as cgdoctor prints it, and pod/NAME as kubectl does.
func (g *globalFlags) parsePod(text string) (namespace, name string, err error) {
	chosen, isExplicit, err := g.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return "", "", err
	}
	namespace, name, hasNamespace := strings.Cut(text, "/")
	switch {
	case !hasNamespace:
		namespace, name = chosen, text
	case namespace == "pod" || namespace == "pods":
		namespace = chosen
	case isExplicit && namespace != chosen:
		return "", "", fmt.Errorf("%s is not in the namespace %s, which --namespace names", text, chosen)
	}
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		return "", "", fmt.Errorf("%q is not the name of a pod, such as web or shop/web", text)
	}
	return namespace, name, nil
}

// timelineOf asks each node that the pod ran on.
func (c *cluster) timelineOf(ctx context.Context, pod podHistory, start time.Time) (report.ClusterTimeline, error) {
	t := report.ClusterTimeline{SchemaVersion: report.SchemaVersion, Pod: pod.fullName()}
	nodes, err := c.namedNodes(ctx, pod.nodes)
	if err != nil {
		return t, err
	}
	query := url.Values{"q": {t.Pod}, "since": {start.Format(time.RFC3339)}}
	answers, err := askAll(ctx, c, nodes, func(ctx context.Context, daemonPod string) (*report.Timeline, error) {
		timeline := new(report.Timeline)
		if err := c.get(ctx, daemonPod, "/v1/why", query, timeline); err != nil {
			return nil, err
		}
		return timeline, checkSchema(timeline.SchemaVersion)
	})
	for i, a := range answers {
		n := report.NodeTimeline{Name: nodes[i].name, Timeline: a.value, NoAnswer: a.noAnswer}
		if n.NoAnswer != nil {
			n.Events = pod.published[n.Name]
		}
		t.Nodes = append(t.Nodes, n)
	}
	return t, err
}
