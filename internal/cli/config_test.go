package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func configOf(t *testing.T, output string) map[string]string {
	t.Helper()
	var config report.Config
	if err := json.Unmarshal([]byte(output), &config); err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	values := map[string]string{}
	for _, setting := range config.Settings {
		values[setting.Key] = "unknown"
		if setting.NextValue != nil {
			values[setting.Key] = setting.NextValue.Value
		}
	}
	return values
}

func TestConfigOfANodeAndOfItsBundle(t *testing.T) {
	n := testnode.Named(t, "kubelet-with-many-right-settings")
	run, bundle := onNode(t, n), bundleOf(t, n.Root(t), n.Flags()...)
	written, all := configOf(t, run("config", "-o", "json").stdout), configOf(t, run("config", "--all", "-o", "json").stdout)
	inBundle := configOf(t, cgdoctor(t, "config", "--all", "-o", "json", "--root", bundle).stdout)
	for key, want := range map[string][3]string{
		"maxPods":                       {"58", "58", "58"},
		"systemReserved.memory":         {"1024Mi", "1024Mi", "1024Mi"},
		"evictionSoft.memory.available": {"10%", "10%", "10%"},
		"syncFrequency":                 {"", "1m0s", "1m0s"},
		"featureGates.NodeSwap":         {"", "false", "false"},
		"staticPodURLHeader":            {"(hidden)", "(hidden)", "unknown"},
	} {
		if got := [3]string{written[key], all[key], inBundle[key]}; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	for key, value := range all {
		if inBundle[key] != value && value != "(hidden)" {
			t.Errorf("%s is %s on the node, and %s in its bundle", key, value, inBundle[key])
		}
	}
	if text := run("config").stdout; !strings.Contains(text, "/etc/default/kubelet:1") {
		t.Errorf("the flag's place is not in\n%s", text)
	}
}

func TestExpect(t *testing.T) {
	for _, test := range []struct {
		node, expected string
		status         int
		says, patch    string
	}{
		{"kubelet-with-many-right-settings", "maxPods: 58\nsystemReserved: {memory: 1Gi}\nsyncFrequency: 60s", 0, "HEALTHY", ""},
		{"kubelet-with-many-right-settings", `{"maxPods": 17}`, 1, "58: /var/lib/kubelet/config.yaml:5", "+maxPods: 17"},
		{"kubelet-map-flag-replaces-the-map", "kubeReserved: {cpu: 250m}", 1, "replaces the whole map", "memory=1Gi,cpu=250m"},
		{"runtime-decides", "cgroupDriver: systemd", 0, "HEALTHY", ""},
		{"swap-tolerance-edited-away", "failSwapOn: true", 1, "failSwapOn is still false", ""},
		{"rewritten-unchanged", "maxPods: 110", 0, "whether the running kubelet has the expected settings", ""},
		{"kubeadm", "maxPod: 58", 2, "it is spelled maxPods", ""},
	} {
		t.Run(test.node, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "intended.yaml")
			if err := os.WriteFile(file, []byte(test.expected), 0o600); err != nil {
				t.Fatal(err)
			}
			run := onNode(t, testnode.Named(t, test.node))
			if got := run("check", "--expect", file); got.status != test.status || !mentions(got.stdout+got.stderr, test.says) {
				t.Errorf("got %+v, want status %d and %q", got, test.status, test.says)
			}
			if test.patch == "" {
				return
			}
			if got := run("fix", "--expect", file); got.status != 0 || !strings.Contains(got.stdout, test.patch) {
				t.Errorf("fix gives %+v, want %q", got, test.patch)
			}
		})
	}
}
