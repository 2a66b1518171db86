package node

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

// NestingDistro is Debian 12 with systemd-nspawn, which Nest needs.
var NestingDistro = artifact.Distro{Suite: artifact.Debian12.Suite, Packages: []string{"systemd-container"}}

// NestedConfig is what a nested node's kubelet needs in its file, as in kind.
const NestedConfig = "cgroupRoot: /kubelet\nfailSwapOn: false\n"

// startNested boots a copy of the guest's root as the machine $name, with the
// units $masked. containerd's snapshots cannot lie on that overlay.
const startNested = `mkdir -p /nested/$name; cd /nested/$name
mkdir upper work root containerd kubelet
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
systemd-id128 new >root/etc/machine-id
for unit in lab-agent.service $masked; do ln -sf /dev/null root/etc/systemd/system/$unit; done
printf '[Service]\nSlice=kubelet.slice\nDelegate=yes\n' >root/etc/systemd/system/kubelet.service.d/20-nested.conf
systemd-run --quiet --unit=$name --service-type=notify --property=Delegate=yes \
	--setenv=SYSTEMD_NSPAWN_API_VFS_WRITABLE=1 --setenv=SYSTEMD_SECCOMP=0 \
	systemd-nspawn --boot --notify-ready=yes --keep-unit --register=no --machine=$name --directory=$PWD/root \
	--capability=all --private-network --link-journal=no --resolv-conf=off --timezone=off --bind=/dev/kmsg \
	--bind=$PWD/containerd:/var/lib/containerd --bind=$PWD/kubelet:/var/lib/kubelet
pgrep --parent "$(systemctl show --value -p MainPID $name)" --exact systemd`

// Nested is a node inside another, with cgroup, PID, mount and network
// namespaces of its own. It too is called node1.
type Nested struct {
	*Node

	// Cgroup is its root in the outer node's hierarchy.
	Cgroup string
}

// Nest boots a nested node with n's programs, in which the given units cannot
// start. Call it before starting anything on n, whose state it would inherit.
func (n *Node) Nest(t testing.TB, name string, masked ...string) Nested {
	t.Helper()
	leader, err := strconv.Atoi(n.Run(t, fmt.Sprintf("name=%s masked='%s'\n%s", name, strings.Join(masked, " "), startNested)))
	must(t, err)
	inner := &Node{Guest: n.Inside(t, leader), kubeletDefaultsToDocker: n.kubeletDefaultsToDocker}
	inner.DumpOnFailure(t, "echo in "+name+"; journalctl --no-hostname -o short-monotonic -n 40 | cut -c-400")
	return Nested{Node: inner, Cgroup: "/system.slice/" + name + ".service/payload"}
}
