package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/facts/programs"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
	"github.com/cgdoctor/cgdoctor/systemdunit"
)

// judge inspects a node that gives these answers. The fixture's versions are
// stated only where the answers hold none.
func judge(t *testing.T, n *testnode.Node, answers ask.Answers) rules.Judgement {
	t.Helper()
	return rules.Judge(inspect(t, n, answers))
}

func inspect(t *testing.T, n *testnode.Node, answers ask.Answers) *node.Node {
	t.Helper()
	files, err := host.Open(n.Root(t))
	if err != nil {
		t.Fatal(err)
	}
	var options programs.Options
	if answers.Versions == nil {
		options = statedVersions(n)
	}
	answers.Live = true
	return facts.Inspect(t.Context(), files, &ask.Recording{Answers: answers}, options)
}

func statedVersions(n *testnode.Node) (options programs.Options) {
	options.KubeletVersion, _ = node.ParseVersion(n.KubeletVersion)
	options.RuntimeVersion, _ = node.ParseVersion(n.RuntimeVersion)
	return options
}

func kubeletUnit(service systemdunit.Service) ask.Answers {
	service.Name = "kubelet.service"
	return ask.Answers{Services: map[string]ask.Reply[systemdunit.Service]{service.Name: {Value: service}}}
}

func runtimeSays(name node.RuntimeName, answer node.RuntimeAnswer) ask.Answers {
	return ask.Answers{Runtimes: map[string]ask.Reply[node.RuntimeAnswer]{string(name): {Value: answer}}}
}

func binaries(versions map[string]string) ask.Answers {
	answers := ask.Answers{Versions: map[string]ask.Reply[node.Version]{}}
	for binary, text := range versions {
		version, _ := node.ParseVersion(text)
		answers.Versions[binary] = ask.Reply[node.Version]{Value: version}
	}
	return answers
}

func TestWhatOnlyALiveNodeTells(t *testing.T) {
	const justStarted = "process kubelet started=43198\n"
	restarted := kubeletUnit(systemdunit.Service{Unit: node.Unit{ActiveState: "active", SubState: "running", Restarts: 41}})
	beforeReload := kubeletUnit(systemdunit.Service{
		Unit:             node.Unit{ActiveState: "activating", SubState: "auto-restart", NeedsReload: true},
		Command:          []string{"/usr/bin/kubelet", "--config=/var/lib/kubelet/config.yaml", "$KUBELET_KUBEADM_ARGS"},
		EnvironmentFiles: []systemdunit.EnvironmentFile{{Path: "/var/lib/kubelet/kubeadm-flags.env"}},
	})
	handler := func(name string, driver node.Driver) node.Handler {
		return node.Handler{Name: name, Default: name == "runc", Driver: node.NewSetting(driver, node.FromRuntime, node.Place{})}
	}

	for _, test := range []struct {
		name, node, amendment string
		answers               ask.Answers
		verdict               report.Verdict
		findings, says        string
	}{
		{"a crash loop between two starts", "swap-blocks-kubelet", "",
			kubeletUnit(systemdunit.Service{Unit: node.Unit{ActiveState: "activating", SubState: "auto-restart", Restarts: 41, ExitStatus: 1}}),
			report.Critical, "swap-blocks-kubelet kubelet-not-running", "exit status 1 after 41 restarts"},
		{"a crash loop caught running", "swap-on-under-kubelet", justStarted, restarted,
			report.Critical, "swap-blocks-kubelet kubelet-not-running", "41 times"},
		{"a crash loop that ended long ago", "swap-on-under-kubelet", "", restarted,
			report.Warning, "swap-blocks-kubelet", "next restarts"},
		{"a fix that waits for daemon-reload", "stale-flag", `stop kubelet
-- /etc/systemd/system/kubelet.service.d/20-driver.conf edited --
[Service]
ExecStart=
ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml`, beforeReload,
			report.Critical, "driver-mismatch kubelet-not-running setting-ignored setting-ignored", "systemctl daemon-reload"},
		{"a fault that waits for daemon-reload", "kubeadm", `
-- /etc/systemd/system/kubelet.service.d/20-driver.conf edited --
[Service]
ExecStart=
ExecStart=/usr/bin/kubelet --cgroup-driver=cgroupfs`, beforeReload,
			report.Warning, "driver-mismatch-on-restart setting-ignored setting-ignored", "20-driver.conf:3"},
		{"the runtime settles a rewritten file", "rewritten-without-pods", "", runtimeSays(node.Containerd, node.RuntimeAnswer{Driver: node.Systemd}),
			report.Healthy, "", ""},
		{"the runtime contradicts its file", "rewritten-without-pods", "", runtimeSays(node.Containerd, node.RuntimeAnswer{Driver: node.Cgroupfs}),
			report.Critical, "driver-mismatch", "systemctl restart containerd"},
		{"the runtime is silent", "rewritten-without-pods", "",
			ask.Answers{Runtimes: map[string]ask.Reply[node.RuntimeAnswer]{"containerd": {Error: "deadline exceeded"}}},
			report.Unknown, "", "deadline exceeded"},
		{"CRI is still off after the file was cured", "rewritten-without-pods", "", runtimeSays(node.Containerd, node.RuntimeAnswer{NoCRI: true}),
			report.Critical, "cri-disabled", "Unimplemented"},
		{"a handler is still wrong after the file was cured", "nvidia-handler-fixed-but-not-restarted", "",
			runtimeSays(node.Containerd, node.RuntimeAnswer{
				Driver: node.Systemd, Handlers: []node.Handler{handler("nvidia", node.Cgroupfs), handler("runc", node.Systemd)}}),
			report.Warning, "handler-driver-differs", "ml/train"},
		{"cri-dockerd tells the kubelet", "cri-dockerd", `versions 1.34.3 28.5.1
flags kubelet --cgroup-driver=cgroupfs
-- /etc/default/kubelet --
KUBELET_EXTRA_ARGS=--cgroup-driver=cgroupfs`, runtimeSays(node.Docker, node.RuntimeAnswer{Driver: node.Systemd, ToKubelet: node.Systemd}),
			report.Healthy, "setting-ignored", "takes its driver from docker"},
		{"an old cri-dockerd does not", "cri-dockerd", "versions 1.34.3 28.5.1", runtimeSays(node.Docker, node.RuntimeAnswer{Driver: node.Systemd}),
			report.Healthy, "driver-fallback-deprecated", ""},
		{"a newer kubelet is on disk", "unlimited-swap", "process kubelet exe=/usr/bin/kubelet.old",
			binaries(map[string]string{"/proc/101/exe": "1.29.4", "/usr/bin/kubelet": "1.30.0", "/proc/201/exe": "1.7.24"}),
			report.Warning, "config-invalid pod-swapping", "removed in kubelet 1.30"},
	} {
		t.Run(test.name, func(t *testing.T) {
			n := inspect(t, testnode.Named(t, test.node, test.amendment, "-- /usr/bin/kubelet --\n"), test.answers)
			got := view.Report(n, rules.Judge(n))
			var ids []string
			all := fmt.Sprint(got.Unknown)
			for _, f := range got.Findings {
				ids, all = append(ids, string(f.ID)), fmt.Sprintln(all, f.Summary, f.Evidence, f.Fix)
			}
			if verdict := got.Verdict; verdict != test.verdict || !slices.Equal(ids, strings.Fields(test.findings)) || !strings.Contains(all, test.says) {
				t.Errorf("got %s %q, want %s [%s] with %q:\n%s", verdict, ids, test.verdict, test.findings, test.says, all)
			}
		})
	}
}

// The daemon keeps a finding that is undecided, so losing a source never clears it.
func TestLosingASourceLeavesItsFindingUndecided(t *testing.T) {
	for _, test := range []struct {
		node, lost string
		id         rules.ID
	}{
		{"edited-containerd", "/etc/containerd/config.toml", report.DriverMismatchOnRestart},
		{"stale-flag", "/proc/101/cmdline", report.DriverMismatch},
		{"containerd-duplicate-key", "/etc/containerd/config.toml", report.ConfigInvalid},
		{"cri-disabled", "/etc/containerd/config.toml", report.CRIDisabled},
		{"cri-disabled", "/var/lib/kubelet/config.yaml", report.CRIDisabled},
		{"nvidia-handler-on-containerd-2", "/etc/containerd/conf.d/99-nvidia.toml", report.HandlerDriverDiffers},
		{"swap-in-fstab", "/etc/fstab", report.SwapReturnsAtBoot},
		{"swap-on-under-kubelet", "/proc/swaps", report.SwapBlocksKubelet},
		{"swap-on-under-kubelet", "/var/lib/kubelet/config.yaml", report.SwapBlocksKubelet},
		{"swap-unaccounted", "/proc/swaps", report.SwapAccountingOff},
		{"pod-swaps-under-noswap", "/proc/1/mountinfo", report.PodSwapping},
		{"cgroup-root-with-suffix", "/var/lib/kubelet/config.yaml", report.CgroupRootMissing},
		{"controller-disabled-at-boot", "/sys/fs/cgroup/cgroup.controllers", report.ControllerMissing},
		{"cgroup-leak", "/proc/1/mountinfo", report.CgroupLeak},
	} {
		t.Run(test.node+test.lost, func(t *testing.T) {
			before := judge(t, testnode.Named(t, test.node), ask.Answers{}).Findings
			i := slices.IndexFunc(before, func(f rules.Finding) bool { return f.ID == test.id })
			if i < 0 {
				t.Fatalf("the node does not raise %s", test.id)
			}
			if after := judge(t, testnode.Named(t, test.node, "unreadable "+test.lost), ask.Answers{}); !after.Undecided(before[i].Key()) {
				t.Errorf("%s counts as decided", test.id)
			}
		})
	}
}

func TestAWarningThatHasComeTrueIsCleared(t *testing.T) {
	key := rules.Key{ID: "driver-mismatch-on-restart", Subject: rules.NodeSubject}
	for name, undecided := range map[string]bool{"mismatch-no-config": false, "mismatch-fixed-but-not-restarted": true} {
		if got := judge(t, testnode.Named(t, name), ask.Answers{}).Undecided(key); got != undecided {
			t.Errorf("%s: undecided = %t, want %t", name, got, undecided)
		}
	}
}
