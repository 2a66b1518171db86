package cli_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/fix"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func checkedReport(t *testing.T, root string, flags []string) report.Report {
	t.Helper()
	var r report.Report
	if err := json.Unmarshal([]byte(cgdoctor(t, append([]string{"check", "-o", "json", "--root", root}, flags...)...).stdout), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func alarmsOf(t *testing.T, root string, flags []string) []report.Finding {
	t.Helper()
	return slices.DeleteFunc(checkedReport(t, root, flags).Findings, func(f report.Finding) bool { return !f.Alarming() })
}

// runPatch runs one of the commands that fix prints, on a copy of a node.
func runPatch(t *testing.T, command, root, diff string) error {
	t.Helper()
	words := strings.Fields(strings.TrimSuffix(command, "<fix.patch"))
	words[slices.Index(words, "/")] = root
	patch := exec.Command(words[0], words[1:]...)
	patch.Stdin = strings.NewReader(diff)
	return patch.Run()
}

var patchedFile = regexp.MustCompile(`(?m)^\+\+\+ b(/.*)$`)

// besidePatch returns the content of the files that a diff changes, and of any file whose name starts with theirs.
func besidePatch(root, diff string) map[string]string {
	contents := map[string]string{}
	for _, match := range patchedFile.FindAllStringSubmatch(diff, -1) {
		names, _ := filepath.Glob(root + match[1] + "*")
		for _, name := range names {
			if content, err := os.ReadFile(name); err == nil {
				contents[name] = string(content)
			}
		}
	}
	return contents
}

// expectHarmlessPatch applies a patch twice, and undoes it, with the commands that fix prints. It leaves the node patched.
func expectHarmlessPatch(t *testing.T, root string, f report.Fix, flags []string) {
	t.Helper()
	original := besidePatch(root, f.Patch)
	// A program that was down stays so until a step starts it, and the patch takes away the finding that said why.
	before := checkedReport(t, root, flags)
	wasDown := map[rules.ID]bool{report.KubeletNotRunning: !before.Kubelet.Running, report.RuntimeNotRunning: !before.Runtime.Running}
	applyPatch(t, root, f.Patch)
	for _, alarm := range alarmsOf(t, root, flags) {
		if wasDown[alarm.ID] {
			continue
		}
		if !slices.ContainsFunc(f.Findings, func(o report.FixOutcome) bool { return o.ID == alarm.ID && o.Subject == alarm.Subject }) {
			t.Errorf("this patch raises %s (%s):\n%s", alarm.ID, alarm.Summary, f.Patch)
		}
	}
	once := besidePatch(root, f.Patch)
	err := runPatch(t, fix.ApplyCommand, root, f.Patch)
	if twice := besidePatch(root, f.Patch); err == nil || !maps.Equal(once, twice) {
		t.Fatalf("applied again, this patch gives %q (%v):\n%s", twice, err, f.Patch)
	}
	undo := f.Steps[len(f.Steps)-1]
	if undo.Kind != plan.Undo {
		t.Fatalf("the plan does not say how to undo its patch:\n%s", fixText(f))
	}
	err = runPatch(t, undo.OptionalCommand, root, f.Patch)
	if undone := besidePatch(root, f.Patch); err != nil || !maps.Equal(original, undone) {
		t.Fatalf("undone, this patch leaves %q (%v):\n%s", undone, err, f.Patch)
	}
	applyPatch(t, root, f.Patch)
}

// expectNoRejectedStep looks for the change that check advises for each finding whose change fix has rejected.
func expectNoRejectedStep(t *testing.T, root string, f report.Fix, flags []string) {
	t.Helper()
	for _, outcome := range f.Findings {
		if !outcome.Rejected {
			continue
		}
		for _, alarm := range alarmsOf(t, root, flags) {
			isAdvised := func(step report.FixStep) bool {
				return step.Kind == plan.Action && strings.HasPrefix(alarm.Fix[0], step.Text)
			}
			if alarm.ID == outcome.ID && alarm.Subject == outcome.Subject && slices.ContainsFunc(f.Steps, isAdvised) {
				t.Errorf("a step makes the rejected change %q:\n%s", alarm.Fix[0], fixText(f))
			}
		}
	}
}

func TestExpectedKeysAreJudgedTogether(t *testing.T) {
	const (
		static   = "cpuManagerPolicy: static\n"
		reserved = "kubeReserved: {cpu: 500m}\n"
		// Neither of these is valid without the other.
		pair = "topologyManagerPolicy: none\nimageGCHighThresholdPercent: 50\nimageGCLowThresholdPercent: 40\n"
	)
	for name, test := range map[string]struct {
		expected          string
		patched, rejected []string
	}{
		"unsafe alone":            {static, nil, []string{"cpuManagerPolicy"}},
		"beside a safe key":       {static + "maxPods: 17\n", []string{"maxPods"}, []string{"cpuManagerPolicy"}},
		"with what it needs":      {static + reserved, []string{"cpuManagerPolicy", "kubeReserved"}, nil},
		"a pair":                  {pair, []string{"imageGCHigh", "imageGCLow"}, nil},
		"a pair beside a bad key": {pair + static, []string{"imageGCHigh", "imageGCLow"}, []string{"cpuManagerPolicy"}},
		"too large for the node":  {"systemReserved: {memory: 64Gi}\n", nil, []string{"systemReserved.memory"}},
		"each needs the other": {
			"featureGates: {NodeSwap: true}\nmemorySwap: {swapBehavior: LimitedSwap}\n", []string{"NodeSwap", "LimitedSwap"}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "expected.yaml")
			if err := os.WriteFile(file, []byte(test.expected), 0o600); err != nil {
				t.Fatal(err)
			}
			n := testnode.Named(t, "kubeadm")
			root := n.Root(t)
			flags := append(n.Flags(), "--expect", file)
			f := fixOf(t, root, flags...)
			var rejected []string
			for _, outcome := range f.Findings {
				if outcome.Rejected {
					rejected = append(rejected, outcome.Subject)
				}
			}
			lacks := func(text string) bool { return !strings.Contains(f.Patch, text) }
			restarts := strings.Contains(fixText(f), "restart kubelet")
			if !slices.Equal(rejected, test.rejected) || slices.ContainsFunc(test.patched, lacks) || restarts != (test.patched != nil) {
				t.Errorf("the fix is\n%s%s", f.Patch, fixText(f))
			}
			expectNoRejectedStep(t, root, f, flags)
			if f.Patch != "" {
				expectHarmlessPatch(t, root, f, flags)
			}
		})
	}
}

func TestTheDrainNamesTheNodeAsTheClusterKnowsIt(t *testing.T) {
	const (
		unknown   = `"${NODE_TO_DRAIN:?}"`
		k3sConfig = "-- /etc/rancher/k3s/config.yaml append --\n"
		// k3s must start again without its pods, for a stale checkpoint.
		k3sFault = "-- /var/lib/kubelet/cpu_manager_state --\n{\n"
	)
	for _, test := range []struct{ node, amendment, want string }{
		{"missing-version-line", "", "worker-1"},
		{"missing-version-line", "flags kubelet --hostname-override=Edge-7.Example", "edge-7.example"},
		{"missing-version-line", "flags kubelet --hostname-override edge-7 --cloud-provider=external", "edge-7"},
		{"missing-version-line", "flags kubelet --hostname-override=a;reboot", unknown},
		{"missing-version-line", "flags kubelet --cloud-provider=aws", unknown},
		{"missing-version-line", "flags kubelet --cloud-provider=aws --hostname-override=ip-10-0-0-7.ec2.internal", "ip-10-0-0-7.ec2.internal"},
		{"missing-version-line", "flags kubelet --cloud-provider=openstack --hostname-override=edge-7", unknown},
		{"missing-version-line", "-- /proc/sys/kernel/hostname --\nlocalhost.localdomain", unknown},
		{"k3s", k3sFault, "worker-1"},
		{"k3s", k3sFault + k3sConfig + "node-name: Edge-7", "edge-7"},
		{"k3s", k3sFault + "-- /etc/systemd/system/k3s.service.env --\nK3S_NODE_NAME=edge-7", "edge-7"},
		{"k3s", k3sFault + k3sConfig + "node-name: edge-7\nkubelet-arg: [hostname-override=edge-8]", "edge-8"},
		{"k3s", k3sFault + k3sConfig + "with-node-id: true", unknown},
	} {
		t.Run(test.want, func(t *testing.T) {
			t.Parallel()
			n := testnode.Named(t, test.node, test.amendment+"\n")
			root := n.Root(t)
			for _, f := range []report.Fix{fixOf(t, root, n.Flags()...), fixOf(t, bundleOf(t, root, n.Flags()...))} {
				if !inOrder(fixText(f), []string{"kubectl drain " + test.want + " ", "kubectl uncordon " + test.want + "\n"}) {
					t.Errorf("with %q the fix is\n%s", test.amendment, fixText(f))
				}
			}
		})
	}
}
