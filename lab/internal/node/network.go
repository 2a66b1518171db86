package node

import "testing"

// vethPlugin is a CNI plugin. Each pod gets a veth pair with a /30 of its own,
// and reaches nothing but the node. It also stands in for the loopback plugin.
const vethPlugin = `#!/bin/sh
set -e
cat >/dev/null
[ "$CNI_COMMAND" = ADD ] || exit 0
ns=${CNI_NETNS##*/}
if [ "$CNI_IFNAME" = lo ]; then
	ip -n "$ns" link set lo up
	echo '{"cniVersion": "0.3.1"}'
	exit
fi
n=1
until mkdir /run/veth-$n 2>/dev/null; do n=$((n + 1)); done
ip link add veth$n up type veth peer name "$CNI_IFNAME" netns "$ns"
ip address add 10.88.$n.1/30 dev veth$n
ip -n "$ns" address add 10.88.$n.2/30 dev "$CNI_IFNAME"
ip -n "$ns" link set "$CNI_IFNAME" up
ip -n "$ns" route add default via 10.88.$n.1
echo '{"cniVersion": "0.3.1", "interfaces": [{"name": "'$CNI_IFNAME'", "sandbox": "'$CNI_NETNS'"}],
	"ips": [{"version": "4", "interface": 0, "address": "10.88.'$n'.2/30"}]}'
`

// InstallPodNetwork lets pods run off the host's network, and so makes the node
// Ready. Call it before containerd starts.
func (n *Node) InstallPodNetwork(t testing.TB) {
	t.Helper()
	n.WriteFile(t, "/etc/cni/net.d/10-lab.conflist", `{"cniVersion": "0.3.1", "name": "lab", "plugins": [{"type": "lab-veth"}]}`)
	n.WriteFile(t, "/opt/cni/bin/lab-veth", vethPlugin)
	// Debian's containerd may look in /usr/lib/cni.
	n.Run(t, "cd /opt/cni/bin; chmod +x lab-veth; cp lab-veth loopback; mkdir -p /usr/lib/cni; cp lab-veth loopback /usr/lib/cni; modprobe veth")
}
