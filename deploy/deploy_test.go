package deploy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/api"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	check(t, err)
	return content
}

// pluginFile is a config of node-problem-detector's custom plugin monitor.
type pluginFile struct {
	Plugin, Source string
	PluginConfig   struct {
		InvokeInterval    string `json:"invoke_interval"`
		Timeout           string
		MaxOutputLength   int `json:"max_output_length"`
		Concurrency       int
		UpdateMessages    bool `json:"enable_message_change_based_condition_update"`
		SkipInitialStatus bool `json:"skip_initial_status"`
	}
	Conditions []struct{ Type, Reason, Message string }
	Rules      []struct {
		Type, Condition, Reason, Path string
		Args                          []string
	}
}

func readPlugin(t *testing.T) (plugin pluginFile) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(read(t, "node-problem-detector/cgdoctor.json")))
	decoder.DisallowUnknownFields()
	check(t, decoder.Decode(&plugin))
	return plugin
}

func TestPluginFollowsTheProtocol(t *testing.T) {
	plugin := readPlugin(t)
	config := plugin.PluginConfig
	interval, err := time.ParseDuration(config.InvokeInterval)
	check(t, err)
	timeout, err := time.ParseDuration(config.Timeout)
	check(t, err)
	if plugin.Plugin != "custom" || plugin.Source == "" || timeout*time.Duration(len(plugin.Rules)) > interval*time.Duration(config.Concurrency) {
		t.Errorf("want a custom plugin with a source, whose rules fit their interval: %+v", plugin)
	}
	if !config.SkipInitialStatus || !config.UpdateMessages {
		t.Error("a condition must not be healthy before it is checked, nor keep an old finding's message")
	}
	// Two rules for a condition overwrite each other, and a temporary rule warns at every run.
	if len(plugin.Rules) != len(plugin.Conditions) {
		t.Fatal("want one rule for each condition")
	}
	for i, rule := range plugin.Rules {
		condition := plugin.Conditions[i]
		if rule.Type != "permanent" || rule.Condition != condition.Type || rule.Reason == condition.Reason || rule.Path != "/usr/bin/cgdoctor" {
			t.Errorf("the rule %+v does not suit the condition %+v", rule, condition)
		}
	}
}

// conditions runs each rule as node-problem-detector would, and returns the
// conditions that are not False.
func conditions(t *testing.T, socket string) (standing []string) {
	t.Helper()
	plugin := readPlugin(t)
	for _, rule := range plugin.Rules {
		var stdout strings.Builder
		status := cli.Run(t.Context(), append(rule.Args, "--socket", socket), &stdout, io.Discard)
		if message := stdout.String(); len(message) > plugin.PluginConfig.MaxOutputLength || !regexp.MustCompile(`^[ -~]+\n$`).MatchString(message) {
			t.Errorf("%s has the message %q", rule.Condition, message)
		}
		if status == 1 {
			standing = append(standing, rule.Condition+"=True")
		} else if status != 0 {
			standing = append(standing, rule.Condition+"=Unknown")
		}
	}
	return standing
}

// daemonReporting serves one report, and returns the socket.
func daemonReporting(t *testing.T, r report.Report) string {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := api.Listen(socket)
	check(t, err)
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(r) })
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return socket
}

func TestPluginConditions(t *testing.T) {
	expect := func(what, socket string, want ...string) {
		t.Helper()
		if got := conditions(t, socket); !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", what, got, want)
		}
	}
	byArea := map[node.Area]string{node.DriverArea: "CgroupDriverProblem", node.SwapArea: "SwapProblem", node.CgroupArea: "CgroupProblem", node.MemoryArea: "MemoryProblem"}
	for _, kind := range rules.Kinds() {
		f := report.Finding{ID: kind.ID, Area: string(kind.Area), Severity: report.SeverityWarning, Summary: strings.Repeat("größer\n", 20)}
		socket := daemonReporting(t, report.Report{Findings: []report.Finding{f}})
		if kind.Area == node.WorkloadArea {
			expect(string(kind.ID), socket) // one pod's own fault is no condition of the node
		} else {
			expect(string(kind.ID), socket, byArea[kind.Area]+"=True")
		}
	}
	expect("a healthy node", daemonReporting(t, report.Report{}))
	expect("unread swap", daemonReporting(t, report.Report{Unknown: []report.Gap{{What: "swap", Blocking: true, Area: "swap"}}}), "SwapProblem=Unknown")
	expect("no daemon", t.TempDir()+"/none", "CgroupDriverProblem=Unknown", "SwapProblem=Unknown", "CgroupProblem=Unknown", "MemoryProblem=Unknown")
}

// manifest decodes the object of one kind from the manifests that the chart generates.
func manifest(t *testing.T, kind string, object any) {
	t.Helper()
	for document := range bytes.SplitSeq(read(t, "kubernetes/cgdoctor.yaml"), []byte("\n---\n")) {
		if bytes.Contains(document, []byte("\nkind: "+kind+"\n")) {
			check(t, yaml.Unmarshal(document, object))
			return
		}
	}
	t.Fatalf("the manifests have no %s", kind)
}

func TestQuotaCoversTheDaemonSetsPriorityClass(t *testing.T) {
	var quota struct {
		Spec struct {
			Selector struct {
				Expressions []struct{ Values []string } `yaml:"matchExpressions"`
			} `yaml:"scopeSelector"`
		}
	}
	manifest(t, "ResourceQuota", &quota)
	class := "priorityClassName: " + quota.Spec.Selector.Expressions[0].Values[0] + "\n"
	if !bytes.Contains(read(t, "kubernetes/cgdoctor.yaml"), []byte(class)) {
		t.Errorf("the DaemonSet lacks %s", class)
	}
}

// A chart can read only its own files, and a symbolic link would not survive in a Go module.
func TestChartHasTheSameAlerts(t *testing.T) {
	if !bytes.Equal(read(t, "helm/cgdoctor/files/alerts.yaml"), read(t, "prometheus/alerts.yaml")) {
		t.Error("copy deploy/prometheus/alerts.yaml to deploy/helm/cgdoctor/files")
	}
}

func TestDaemonSetAgreesWithTheFlagsAndTheUnit(t *testing.T) {
	type container struct {
		Args  []string
		Ports []struct {
			Number int `yaml:"containerPort"`
		}
		Security struct {
			Privileged   bool
			Capabilities struct{ Add, Drop []string }
		} `yaml:"securityContext"`
	}
	var daemonSet struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	manifest(t, "DaemonSet", &daemonSet)
	c := daemonSet.Spec.Template.Spec.Containers[0]

	command, flags, err := cli.NewCommand().Find(c.Args)
	check(t, err)
	check(t, command.ParseFlags(flags))
	if address, _ := command.Flags().GetString("metrics-address"); address != ":"+strconv.Itoa(c.Ports[0].Number) {
		t.Errorf("the daemon listens on %q, and the pod declares %v", address, c.Ports)
	}
	dropsAll := slices.Equal(c.Security.Capabilities.Drop, []string{"ALL"})
	if c.Security.Privileged || !dropsAll || !unitKeepsOnly(t, c.Security.Capabilities.Add) {
		t.Errorf("the pod should have the unit's capabilities alone: %+v", c.Security)
	}
}

// unitKeepsOnly reports whether the unit denies every capability but these. It must
// not name them: an old systemd skips a name that it does not know, such as CAP_BPF.
func unitKeepsOnly(t *testing.T, kept []string) bool {
	t.Helper()
	unit := strings.ReplaceAll(string(read(t, "systemd/cgdoctor.service")), "\\\n", " ")
	_, rest, _ := strings.Cut(unit, "\nCapabilityBoundingSet=~")
	denied, _, _ := strings.Cut(rest, "\n")
	all := append(strings.Fields(strings.ReplaceAll(denied, "CAP_", "")), kept...)
	distinct := slices.Compact(slices.Sorted(slices.Values(all)))
	return len(all) == len(distinct) && len(all) == unix.CAP_LAST_CAP+1
}
