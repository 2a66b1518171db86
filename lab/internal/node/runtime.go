package node

import (
	"fmt"
	"testing"
)

// The runtimes' files and sockets.
const (
	ContainerdConfigPath = "/etc/containerd/config.toml"
	ContainerdSocket     = "/run/containerd/containerd.sock"
	DockerConfigPath     = "/etc/docker/daemon.json"
)

// ContainerdConfig returns a file that containerd 1.6 to 2.2 accept.
func ContainerdConfig(driver Driver) string {
	return fmt.Sprintf(`version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = %t
`, Image, driver == Systemd)
}

// ConfigureContainerd writes containerd's file, and restarts nothing.
func (n *Node) ConfigureContainerd(t testing.TB, driver Driver) {
	t.Helper()
	n.WriteFile(t, ContainerdConfigPath, ContainerdConfig(driver))
}

// StartContainerd configures containerd, starts or restarts it, and gives it Image.
func (n *Node) StartContainerd(t testing.TB, driver Driver) {
	t.Helper()
	n.ConfigureContainerd(t, driver)
	n.Run(t, "systemctl restart containerd")
	n.Run(t, fmt.Sprintf("[ -e %[1]s.imported ] || ctr -n k8s.io images import %[1]s; : >%[1]s.imported", imageArchive))
}

// StartDocker starts or restarts Docker, and gives it Image. An empty driver
// leaves Docker on its default.
func (n *Node) StartDocker(t testing.TB, driver Driver) {
	t.Helper()
	// Pods use the host's network, so the slow bridge set-up is left out.
	settings := `  "bridge": "none",` + "\n" + `  "iptables": false`
	if driver != "" {
		settings += fmt.Sprintf(",\n"+`  "exec-opts": ["native.cgroupdriver=%s"]`, driver)
	}
	n.WriteFile(t, DockerConfigPath, "{\n"+settings+"\n}\n")
	n.Run(t, "systemctl restart docker; docker load --quiet --input "+imageArchive)
}
