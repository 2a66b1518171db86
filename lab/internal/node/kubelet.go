package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
)

// The kubelet's files, where kubeadm puts them.
const (
	KubeletConfigPath = "/var/lib/kubelet/config.yaml"
	KubeletFlagsPath  = "/var/lib/kubelet/kubeadm-flags.env"
	KubeletDropInPath = "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf"
	ManifestDir       = "/etc/kubernetes/manifests"
)

const kubeletUnit = `[Unit]
Description=Kubernetes node agent
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`

const kubeletDropIn = `[Service]
Environment="KUBELET_CONFIG_ARGS=--config=` + KubeletConfigPath + `"
EnvironmentFile=-` + KubeletFlagsPath + `
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
`

// standaloneConfig needs no API server, and no firewall or volume work.
const standaloneConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
readOnlyPort: 10255
enableServer: false
authentication:
  webhook:
    enabled: false
authorization:
  mode: AlwaysAllow
makeIPTablesUtilChains: false
staticPodPath: ` + ManifestDir + "\n"

// withServer edits standaloneConfig. The lab's API server has no client certificate, so it is anonymous.
var withServer = strings.NewReplacer(
	"address: 127.0.0.1", "address: "+Address,
	"enableServer: false", "enableServer: true",
	"authentication:\n", "authentication:\n  anonymous:\n    enabled: true\n",
)

// Kubelet is a kubelet's settings.
type Kubelet struct {
	// Driver is left out of the file when empty.
	Driver Driver
	// Config is more YAML for the file, such as "failSwapOn: false\n".
	Config string
	// Flags are more arguments, written to KubeletFlagsPath.
	Flags []string
	// Dockershim selects Docker instead of containerd, up to kubelet 1.23.
	Dockershim bool
	// Serving lets the API server of BootFullCluster reach it, for logs, exec and port-forward.
	Serving bool
}

func (n *Node) installKubeletUnit(t testing.TB) {
	t.Helper()
	n.WriteFile(t, "/usr/lib/systemd/system/kubelet.service", kubeletUnit)
	n.WriteFile(t, KubeletDropInPath, kubeletDropIn)
	n.Run(t, "mkdir -p "+ManifestDir)
}

// ConfigureKubelet writes the kubelet's file and flags, and restarts nothing.
func (n *Node) ConfigureKubelet(t testing.TB, kubelet Kubelet) {
	t.Helper()
	config := standaloneConfig
	if kubelet.Serving {
		config = withServer.Replace(config)
	}
	if kubelet.Driver != "" {
		config += fmt.Sprintf("cgroupDriver: %s\n", kubelet.Driver)
	}
	n.WriteFile(t, KubeletConfigPath, config+kubelet.Config)

	flags := []string{"--container-runtime-endpoint=unix://" + ContainerdSocket}
	if kubelet.Dockershim {
		flags = []string{"--container-runtime=docker", "--pod-infra-container-image=" + Image}
	} else if n.kubeletDefaultsToDocker {
		flags = append(flags, "--container-runtime=remote")
	}
	if kubelet.Serving {
		flags = append(flags, "--node-ip="+Address)
	}
	flags = append(flags, kubelet.Flags...)
	n.WriteFile(t, KubeletFlagsPath, `KUBELET_KUBEADM_ARGS="`+strings.Join(flags, " ")+"\"\n")
}

// StartKubelet configures the kubelet and restarts it.
func (n *Node) StartKubelet(t testing.TB, kubelet Kubelet) {
	t.Helper()
	n.ConfigureKubelet(t, kubelet)
	n.RestartKubelet(t)
}

// RestartKubelet starts or restarts the kubelet, and waits until it is healthy
// and has set up its cgroups.
func (n *Node) RestartKubelet(t testing.TB) {
	t.Helper()
	cursor := n.Cursor(t)
	n.Run(t, "systemctl restart kubelet")
	guest.Eventually(t, "the kubelet's health check", func() error {
		_, err := n.Get("tcp", "127.0.0.1:10248", "/healthz")
		return err
	})
	// The container manager makes the pod root, and starts this manager last.
	const ready = "Starting Kubelet Plugin Manager"
	guest.Eventually(t, "the kubelet's container manager", func() error {
		if len(n.Journal(t, cursor, "--unit=kubelet", "--grep="+ready)) == 0 {
			return fmt.Errorf("it has not logged %q", ready)
		}
		return nil
	})
}
