//go:build lab && labfull

package lab

import (
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// TestLabNodes checks the lab itself, without cgdoctor: each kind of node is
// what its spec says, and can run a pod and make it swap.
func TestLabNodes(t *testing.T) {
	for _, test := range []struct {
		name                        string
		spec                        node.Spec
		kernel, containerd, kubelet string
	}{
		{"5.10-v1", node.Spec{
			Guest:   guest.Spec{Kernel: artifact.Linux510, Cgroup: guest.V1},
			Kubelet: artifact.Kubelet123,
		}, "5.10.", "1.6.", "v1.23."},
		{"6.1-hybrid", node.Spec{
			Guest: guest.Spec{Cgroup: guest.Hybrid},
		}, "6.1.", "1.6.", "v1.30."},
		{"6.12-v2", node.Spec{
			Guest: guest.Spec{Distro: artifact.Debian13, Kernel: artifact.Linux612},
		}, "6.12.", "1.7.", "v1.30."},
		{"7-v2", node.Spec{
			Guest:       guest.Spec{Kernel: artifact.Linux7},
			Kubelet:     artifact.Kubelet134,
			Containerd2: true,
		}, "7.", "2.2.", "v1.34."},
	} {
		t.Run(test.name, func(t *testing.T) {
			n := node.Boot(t, test.spec)
			cgroup2Mounts := map[guest.CgroupMode]string{guest.V2: "/sys/fs/cgroup", guest.Hybrid: "/sys/fs/cgroup/unified"}
			if got := n.Run(t, `awk '$3 == "cgroup2" { print $2 }' /proc/mounts`); got != cgroup2Mounts[n.Spec.Cgroup] {
				t.Errorf("cgroup2 is mounted at %q in mode %s", got, n.Spec.Cgroup)
			}
			for script, want := range map[string]string{
				"uname -r": test.kernel,
				"containerd --version | cut -d' ' -f3 | tr -d v": test.containerd,
				"kubelet --version | cut -d' ' -f2":              test.kubelet,
			} {
				if got := n.Run(t, script); !strings.HasPrefix(got, want) {
					t.Errorf("%s printed %q, want %s*", script, got, want)
				}
			}

			n.SwapOn(t)
			n.StartContainerd(t, node.Systemd)
			n.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: "failSwapOn: false\n"})
			pod := node.Pod{Namespace: "shop", Name: "cache", HoldMiB: 16}
			n.StartPods(t, pod)
			cgroup := n.MemoryCgroup(t, n.PID(t, pod))
			if !strings.Contains(cgroup, "/kubepods.slice/") {
				t.Errorf("the pod runs in %s", cgroup)
			}
			n.Reclaim(t, cgroup)
		})
	}
}
