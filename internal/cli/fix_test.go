package cli_test

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/fix"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func fixOf(t *testing.T, root string, flags ...string) report.Fix {
	t.Helper()
	got := cgdoctor(t, append([]string{"fix", "-o", "json", "--root", root}, flags...)...)
	var f report.Fix
	if err := json.Unmarshal([]byte(got.stdout), &f); err != nil || got.stderr != "" || got.status != f.ExitStatus() {
		t.Fatalf("%v in %+v", err, got)
	}
	if strings.Contains(got.stdout, fixtureSecret) || strings.Contains(got.stdout, root) {
		t.Errorf("fix shows a secret, or the root:\n%s", got.stdout)
	}
	return f
}

// fixText has no line wrapped.
func fixText(f report.Fix) string {
	return fix.Text(f, render.Style{Width: math.MaxInt, FixCommand: "cgdoctor fix"})
}

func applyPatch(t *testing.T, root, diff string) {
	t.Helper()
	if _, err := exec.LookPath("patch"); err != nil {
		t.Skip("patch is not installed")
	}
	command := exec.Command("patch", "-p1", "-d", root, "--fuzz=0", "--batch", "--forward")
	command.Stdin = strings.NewReader(diff)
	if output, err := command.CombinedOutput(); err != nil || strings.Contains(string(output), "offset") {
		t.Fatalf("patch says %s (%v) of\n%s", output, err, diff)
	}
}

var (
	forbiddenAdvice = regexp.MustCompile(`(?i)(\brm|delete|remove) /etc/containerd/config|config default|(with|add|boot) systemd.unified_cgroup_hierarchy=0 on`)
	regeneratedFile = regexp.MustCompile(`(?m)^\+\+\+ (/dev/null|b/run/|b/var/lib/rancher/.*/config\.toml$|b/var/snap/.*/containerd\.toml$)`)
)

// TestFixOfEveryNode applies each patch with the real program, once and twice.
func TestFixOfEveryNode(t *testing.T) {
	for _, n := range testnode.ToInspect(t) {
		t.Run(n.Name, func(t *testing.T) {
			t.Parallel()
			root := n.Root(t)
			f := fixOf(t, root, n.Flags()...)
			alarms := slices.DeleteFunc(slices.Clone(n.Checks[0].Findings), func(line string) bool { return strings.HasPrefix(line, "info") })
			if len(f.Findings) != len(alarms) || (len(f.Steps) > 0 || f.Patch != "") != (len(alarms) > 0) {
				t.Errorf("for %q the fix is\n%s%s", alarms, f.Patch, fixText(f))
			}
			if forbiddenAdvice.MatchString(fixText(f)) || regeneratedFile.MatchString(f.Patch) {
				t.Errorf("this would cause the next outage:\n%s%s", f.Patch, fixText(f))
			}
			expectNoRejectedStep(t, root, f, n.Flags())
			if f.Patch == "" {
				return
			}
			// The patch from a bundle may have less context, and must fit the node itself.
			fromBundle := fixOf(t, bundleOf(t, root, n.Flags()...))
			applyPatch(t, n.Root(t), fromBundle.Patch)
			lacksContext := strings.Contains(fixText(fromBundle), "could be applied twice")
			if fixText(fromBundle) != fixText(f) && !lacksContext {
				t.Errorf("from the bundle the fix is\n%sand from the node\n%s", fixText(fromBundle), fixText(f))
			}

			expectHarmlessPatch(t, root, f, n.Flags())
			if again := fixOf(t, root, n.Flags()...); again.Patch != "" {
				t.Errorf("after\n%sit still wants\n%s", f.Patch, again.Patch)
			}
			var report any
			_ = json.Unmarshal([]byte(cgdoctor(t, append([]string{"check", "-o", "json", "--root", root}, n.Flags()...)...).stdout), &report)
			kubelet, runtime := factAt(report, "kubelet.nextDriver.value"), factAt(report, "runtime.nextDriver.value")
			if f.ExitStatus() == 0 && kubelet != runtime && n.Name != "moving-to-another-runtime" {
				t.Errorf("after\n%sthe next drivers are %s and %s", f.Patch, kubelet, runtime)
			}
		})
	}
}

const (
	nvidiaDevice = "folder /dev\n-- /dev/nvidiactl --\n"
	dockerFile   = "-- /etc/docker/daemon.json --\n"
	flagsFile    = "-- /var/lib/kubelet/kubeadm-flags.env --\n"
)

func TestFix(t *testing.T) {
	for _, test := range []struct {
		name, node, amendment string
		flags                 []string
		status                int
		// patch holds texts of the patch, which is empty without any. says are in order.
		patch, says, omits []string
	}{
		{name: "healthy", node: "kubeadm", says: []string{"Nothing to fix"}},
		{name: "no verdict", node: "no-kubelet", status: 2, says: []string{"no verdict", "no kubelet"}},
		{name: "ignored", node: "stale-flag", flags: []string{"--ignore", "driver-mismatch"}, says: []string{"Nothing to fix"}},
		{
			name: "the steps in order", node: "missing-version-line", patch: []string{"+version = 2\n"}, omits: []string{"etcd"},
			says: []string{"patch -p1 -d /", "if the drain fails, stop", "run kubectl", "kubectl drain", "on the node", "stop kubelet", "restart containerd", "until crictl", "rmp", "restart kubelet", "kubectl uncordon", "patch -R"},
		},
		{
			name: "a control plane node", node: "missing-version-line", patch: []string{"+version = 2\n"},
			amendment: "pod kube-system/etcd-worker-1 static\npod kube-system/kube-apiserver-worker-1 static\n",
			says:      []string{"Before you start", "etcd (kube-system/etcd-worker-1) and the API server", " 1. "},
		},
		{
			name: "an application's etcd", node: "missing-version-line", patch: []string{"+version = 2\n"},
			amendment: "pod shop/etcd-0\n", omits: []string{"control plane"},
		},
		{
			name: "Docker's other containers stay", node: "dockershim-mismatch", patch: []string{"native.cgroupdriver=systemd"},
			amendment: "pod shop/web driver=cgroupfs prefix=docker\n-- /usr/bin/docker --\n",
			says:      []string{"--filter label=io.kubernetes.docker.type"}, omits: []string{"name="},
		},
		{
			name: "an alternative is no step", node: "swap-on-under-kubelet", patch: []string{"+#/swap.img"},
			says: []string{"Alternatives", "- to keep swap", " 1. ", "/proc/meminfo && swapoff -a"},
		},
		{
			name: "standalone kubelet", node: "missing-version-line", patch: []string{"+version = 2\n"}, says: []string{"crictl"}, omits: []string{"kubectl"},
			amendment: "process kubelet -- /usr/bin/kubelet --config=/var/lib/kubelet/config.yaml\n-- /etc/default/kubelet --\nKUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml\n",
		},
		{name: "restart alone", node: "mismatch-fixed-but-not-restarted", says: []string{"the steps fix this", "restart containerd"}},
		{name: "lasting source", node: "mismatch-reverse", patch: []string{"+cgroupDriver: systemd"}, says: []string{"kubelet-config ConfigMap"}},
		{name: "regenerated file", node: "bottlerocket-broken", status: 1, says: []string{"manual fix", "Bottlerocket rewrites"}},
		{
			name: "two findings on one line", node: "stale-flag", patch: []string{`+KUBELET_KUBEADM_ARGS="--node-ip=10.0.0.7"`},
			amendment: "stop kubelet\n" + flagsFile + `KUBELET_KUBEADM_ARGS="--network-plugin=cni --cgroup-driver=cgroupfs --node-ip=10.0.0.7"` + "\n",
		},
		{
			name: "a fault that another hid", node: "dockershim-mismatch", patch: []string{`+{"exec-opts": ["native.cgroupdriver=systemd"]}`},
			amendment: "stop docker\n" + dockerFile + `{"exec-opts": "native.cgroupdriver=cgroupfs"}` + "\n",
		},
		{
			name: "it would raise another", node: "mismatch-reverse", status: 1, says: []string{"no step makes it: it would raise cgroup-root-missing"},
			omits:     []string{"cgroupDriver: systemd", "systemctl", "kubectl"},
			amendment: "cgroup /pods\n-- /var/lib/kubelet/config.yaml append --\ncgroupRoot: /pods\n",
		},
		{
			name: "a secret on the line of a flag", node: "stale-flag", status: 1, says: []string{"kubeadm-flags.env:1, which might hold a secret", "keep a copy", "remove --cgroup-driver", "restart kubelet", "restore your copy"},
			amendment: flagsFile + `KUBELET_KUBEADM_ARGS="--cgroup-driver=cgroupfs --manifest-url-header=a:s3cret"` + "\n",
		},
		{
			name: "a secret in a file of one line", node: "dockershim-mismatch", status: 1, says: []string{"might hold a secret", "exec-opts", "restart docker"},
			amendment: dockerFile + `{"log-opts": {"splunk-token": "s3cret"}}` + "\n",
		},
		{
			name: "a secret on the next line", node: "dockershim-mismatch", patch: []string{"native.cgroupdriver=systemd"},
			amendment: dockerFile + "{\n  \"log-opts\": {\"splunk-token\": \"s3cret\"}\n}\n",
		},
		{
			name: "one of two is patched", node: "secrets-everywhere", status: 1, patch: []string{"+  SystemdCgroup = true"},
			says: []string{"/etc/fstab:2, which might hold a secret", "comment out /etc/fstab:2"},
		},
		{
			name: "remarks and line endings stay", node: "mismatch-reverse", patch: []string{"+cgroupDriver: 'systemd'  # as the runtime has\r\n"},
			amendment: "-- /var/lib/kubelet/config.yaml crlf bom --\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupDriver: 'cgroupfs'  # as the runtime has\n",
		},
		{
			name: "a link is patched at its target", node: "kubeadm", patch: []string{"+++ b/srv/fstab\n"},
			amendment: "link /etc/fstab /srv/fstab\n-- /srv/fstab --\n/swap.img none swap sw 0 0\n",
		},
		{
			name: "a link into /run", node: "kubeadm", status: 1, says: []string{"an edit of /run/fstab would not last", "in whatever writes /run/fstab"},
			amendment: "link /etc/fstab /run/fstab\n-- /run/fstab --\n/swap.img none swap sw 0 0\n",
		},
		{
			name: "a vendor's file", node: "kubeadm", patch: []string{"+++ b/usr/lib/systemd/system/kubelet.service.d/20-a.conf"},
			says:      []string{"daemon-reload", "whose next upgrade will undo the patch"},
			amendment: "stop kubelet\n-- /usr/lib/systemd/system/kubelet.service.d/20-a.conf --\n[Service]\nExecStart=\nExecStart=/usr/bin/kubelet\n",
		},
		{
			name: "NVIDIA without its links", node: "drop-in-replaces-exec-start", amendment: "pod shop/web\n" + nvidiaDevice,
			patch: []string{"--cgroup-driver=systemd"}, says: []string{"systemctl reboot"}, omits: []string{"daemon-reload"},
		},
		{
			name: "swap that is on", node: "swap-in-fstab", amendment: "swap /dev/sda2\nstop kubelet\n", patch: []string{"+#UUID=0a1b-2c3d"},
			says: []string{"swapoff -a", "daemon-reload", "restart kubelet"},
		},
		{name: "zram", node: "zram", says: []string{"the steps fix this", "systemctl --no-reload mask dev-zram0.swap", "To undo", "unmask dev-zram0.swap"}},
		{
			name: "CRI-O to cgroupfs", node: "crio", patch: []string{`+  cgroup_manager = "cgroupfs"`, `+  conmon_cgroup = "pod"`}, omits: []string{"systemctl"},
			amendment: "versions 1.27.9 1.27.4\nhost init=init\n",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			n := testnode.Named(t, test.node, test.amendment)
			got := onNode(t, n)(append([]string{"fix"}, test.flags...)...)
			fine := got.status == test.status && (got.stdout == "") == (test.patch == nil)
			for _, text := range test.patch {
				fine = fine && strings.Contains(got.stdout, text)
			}
			if !fine || !inOrder(unwrapped(got.stderr), test.says) || slices.ContainsFunc(test.omits, func(text string) bool { return mentions(got.stderr, text) }) {
				t.Fatalf("want status %d, a patch with %q, and steps with %q but not %q; got %d:\n%s%s", test.status, test.patch, test.says, test.omits, got.status, got.stdout, got.stderr)
			}
			if got.stdout != "" {
				applyPatch(t, n.Root(t), got.stdout)
			}
		})
	}
}

func TestFixWritesNothing(t *testing.T) {
	n := testnode.Named(t, "missing-version-line")
	root := n.Root(t)
	before, _ := os.ReadFile(root + "/etc/containerd/config.toml")
	f := fixOf(t, root, n.Flags()...)
	if after, err := os.ReadFile(root + "/etc/containerd/config.toml"); f.Patch == "" || err != nil || string(after) != string(before) {
		t.Errorf("the file is now %q (%v), and the patch %q", after, err, f.Patch)
	}
}
