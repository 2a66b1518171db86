package distro

import "github.com/cgdoctor/cgdoctor/internal/node"

const (
	eksKubeletConfig      = "/etc/kubernetes/kubelet/kubelet-config.json"
	eksContainerdTemplate = "/etc/eks/containerd/containerd-config.toml"
	userData              = "the node group's user data"
	// bootstrapArgs is written by bootstrap.sh. Until then the image's unit is a disabled one for dockershim.
	bootstrapArgs = "/etc/systemd/system/kubelet.service.d/10-kubelet-args.conf"
)

var eksAL2 = Distribution{
	Name:       "EKS (AL2)",
	Paths:      []string{eksKubeletConfig},
	Join:       eksBootstrap,
	JoinWrites: []string{bootstrapArgs},
	Files: []File{
		{
			Pattern: "/etc/containerd/",
			Source:  eksContainerdTemplate + " (from " + userData + ", before bootstrap.sh runs)",
		},
		{Pattern: "/etc/", Source: userData + ", as bootstrap.sh's --kubelet-extra-args or before it runs"},
	},
}

// eksBootstrap is bootstrap.sh, which keeps the image's Docker up to 1.23.
func eksBootstrap(u Unjoined) Join {
	join := Join{By: "bootstrap.sh", Config: eksKubeletConfig}
	if u.Kubelet.Known() && !u.Kubelet.AtLeast(1, 24) {
		return join
	}
	join.Driver, join.RestartsRuntime = node.Systemd, true
	join.Files = map[string]string{
		bootstrapArgs: startWith("--config=" + eksKubeletConfig + " " + u.endpointFlags(containerdSocket)),
	}
	join.Copies = map[string]string{containerdConfig: eksContainerdTemplate}
	return join
}
