package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

const notJoined = "remove /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/kubernetes/kubelet.conf\n"

// powerOff leaves of a node what its disk holds.
func powerOff(t *testing.T, root string) {
	t.Helper()
	for _, folder := range []string{"proc", "sys", "run"} {
		if err := os.RemoveAll(filepath.Join(root, folder)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestImages(t *testing.T) {
	const (
		bootsV1 = "-- /etc/default/grub --\nGRUB_CMDLINE_LINUX=\"systemd.unified_cgroup_hierarchy=0\"\n"
		dpkg    = "versions ? ?\n-- /usr/bin/kubelet --\n-- /usr/bin/containerd --\n-- /var/lib/dpkg/status --\n" +
			"Package: kubelet\nStatus: install ok installed\nVersion: 1.35.1-1.1\n\n" +
			"Package: containerd.io\nStatus: install ok installed\nVersion: 1.7.29-1~debian.12~bookworm\n"
		swapInFstab = "-- /etc/fstab --\n/swap.img none swap sw 0 0\n"
	)
	for _, test := range []struct {
		name, node, amendment, expect string
		booted                        bool
		status                        int
		says                          []string
	}{
		{name: "joined", says: []string{"HEALTHY", "assumed to boot into cgroup v2"}},
		{name: "before kubeadm join", amendment: notJoined, says: []string{"HEALTHY", "kubeadm join is assumed to write"}},
		{
			name: "without the option", amendment: "use containerd-cgroupfs\n" + notJoined, status: 1,
			says: []string{"[driver-mismatch]", "/var/lib/kubelet/config.yaml containerd", "/etc/containerd/config.toml:5"},
		},
		{name: "for a cluster on cgroupfs", amendment: "use containerd-cgroupfs\n" + notJoined, expect: "cgroupDriver: cgroupfs\n"},
		{name: "with swap", amendment: notJoined + swapInFstab, status: 1, says: []string{"[swap-returns-at-boot]"}},
		{
			name: "with swap that the cluster allows", amendment: notJoined + swapInFstab,
			expect: "\ufefffailSwapOn: false\r\nkubeReserved: {cpu: 1}\r\nevictionHard: {memory.available: 1Gi}\r\n",
		},
		{
			name: "whose flag overrules the cluster", expect: "maxPods: 50\n", status: 1, says: []string{"[setting-differs]", "/etc/default/kubelet:1"},
			amendment: notJoined + "-- /etc/default/kubelet --\nKUBELET_EXTRA_ARGS=--max-pods=20\n",
		},
		{name: "with versions from dpkg", amendment: notJoined + dpkg, says: []string{"1.35.1", "1.7.29"}},
		{name: "that boots into v1", amendment: notJoined + dpkg + bootsV1, status: 1, says: []string{"[cgroup-v1-refused]"}},
		{
			name: "whose systemd has no v1", amendment: notJoined + dpkg + bootsV1 + "-- /usr/lib/systemd/libsystemd-shared-258.so --\n",
			says: []string{"cgroup v2", "systemd is 258"},
		},
		{
			name: "whose systemd is old", amendment: notJoined + dpkg + "-- /usr/lib/systemd/libsystemd-shared-239.so --\n",
			status: 1, says: []string{"[cgroup-v1-refused]"},
		},
		{
			name: "without the memory controller", status: 1, says: []string{"[controller-missing]"},
			amendment: "-- /boot/firmware/cmdline.txt --\nrootwait cgroup_disable=memory\n",
		},
		{name: "with an unreadable boot loader", amendment: "unreadable /etc/default/grub\n", status: 2},
		{name: "EKS on AL2023", node: "eks-al2023", amendment: "remove /etc/eks/kubelet/environment /etc/containerd/config.toml\n" +
			"-- /etc/systemd/system/nodeadm-config.service --\n", says: []string{"nodeadm is assumed to write"}},
		{name: "k3s", node: "k3s", amendment: "remove /var/lib/rancher/k3s/agent/etc/containerd/config.toml\n"},
		{name: "booted", booted: true, amendment: "stop kubelet\n" + notJoined, says: []string{"HEALTHY"}},
		{name: "booted into a crash loop", booted: true, node: "not-joined-caught-running", says: []string{"HEALTHY"}},
		{name: "booted with swap on", booted: true, node: "not-joined", status: 1, says: []string{"[driver-mismatch]", "[swap-blocks-kubelet]"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			if test.node == "" {
				test.node = "../bases/stock"
			}
			n := testnode.Named(t, test.node, test.amendment)
			root := n.Root(t)
			if !test.booted {
				powerOff(t, root)
			}
			args := slices.Concat([]string{"check", "--image", "--root", root}, n.Flags())
			if test.expect != "" {
				file := filepath.Join(t.TempDir(), "expect.yaml")
				if err := os.WriteFile(file, []byte(test.expect), 0o600); err != nil {
					t.Fatal(err)
				}
				args = append(args, "--expect", file)
			}
			got := cgdoctor(t, args...)
			if got.status != test.status || !inOrder(unwrapped(got.stdout), test.says) || strings.Contains(got.stdout, "kubelet-not-running") {
				t.Errorf("got status %d and\n%s%s", got.status, got.stdout, got.stderr)
			}
		})
	}
}
