package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// execTimeout is the usual time for a command that reads the whole node.
const execTimeout = time.Minute

// expectedInPod is how a node knows the --expect file.
const expectedInPod = "/dev/stdin"

func checkCommand(global *globalFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "check [NODE...]", Short: "Inspect every node once, or test an upgrade or a config on it",
		Long: `Run "cgdoctor check" on every Linux node, and group the nodes by finding.
Nodes that you name are shown in full, with their evidence and fixes.

` + exitStatusHelp,
		Example: `  kubectl cgdoctor check --upgrade-to kubelet=1.35,containerd=2.1
  kubectl cgdoctor check --expect kubelet.yaml -l pool=batch`,
	}
	selector := addSelector(command)
	timeout := addTimeout(command, execTimeout)
	ignores := addIgnores(command)
	upgrades := command.Flags().StringArray("upgrade-to", nil,
		"check the next start as it would be after the changes `NAME=VERSION,...`")
	expect := command.Flags().String("expect", "",
		"raise setting-differs where a kubelet differs from the KubeletConfiguration in this local `FILE`")

	command.RunE = func(command *cobra.Command, names []string) error {
		args := []string{"check", "--output=json"}
		for _, upgrade := range *upgrades {
			args = append(args, "--upgrade-to="+upgrade)
		}
		for _, ignore := range *ignores {
			args = append(args, "--ignore="+ignore)
		}
		var stdin []byte
		if command.Flags().Changed("expect") {
			var err error
			if stdin, err = readExpected(*expect); err != nil {
				return fmt.Errorf("--expect: %w", err)
			}
			args = append(args, "--expect="+expectedInPod)
		}
		c, err := global.connect(command, *timeout)
		if err != nil {
			return err
		}
		return c.showReports(command, global.format, names, *selector, func(ctx context.Context, pod string) (*report.Overview, error) {
			out, err := c.exec(ctx, pod, args, stdin)
			if err != nil {
				return nil, err
			}
			return decodeReport(withLocalName(out.stdout, *expect))
		})
	}
	return command
}

func readExpected(name string) ([]byte, error) {
	content, err := os.ReadFile(name)
	if err == nil && len(content) == 0 {
		err = errors.New(name + " is empty")
	}
	return content, err
}

// withLocalName makes a report's JSON name the --expect file as the user did.
func withLocalName(text []byte, name string) []byte {
	if name == "" {
		return text
	}
	quoted, _ := json.Marshal(name) // a string always encodes
	return bytes.ReplaceAll(text, []byte(expectedInPod), quoted[1:len(quoted)-1])
}

// decodeReport keeps only the count of the pods, which are most of a report's size.
func decodeReport(text []byte) (*report.Overview, error) {
	overview := new(report.Overview)
	if err := json.Unmarshal(text, &overview.Report); err != nil {
		return nil, unreadable(err)
	}
	overview.PodCount = len(overview.Pods)
	overview.Pods = []report.Pod{}
	return overview, checkSchema(overview.SchemaVersion)
}
