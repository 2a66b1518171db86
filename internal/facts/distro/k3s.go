package distro

import "github.com/cgdoctor/cgdoctor/internal/config/rancher"

// rancherSocket serves k3s and RKE2 alike.
const rancherSocket = "/run/k3s/containerd/containerd.sock"

var k3s = Distribution{
	Name: "k3s",
	Launcher: Launcher{
		Style: Rancher, Program: "k3s", Hosts: []string{"k3s", "k3s-server", "k3s-agent"},
		Units: []string{"k3s.service", "k3s-agent.service"}, Socket: rancherSocket,
	},
	Multicall: "k3s", Subcommands: []string{"crictl", "ctr"},
}

// RancherFiles are what k3s or RKE2 generates with these settings.
func RancherFiles(config rancher.Config) []File {
	template := "the template " + config.ContainerdConfig() + ".tmpl (config-v3.toml.tmpl for containerd 2)"
	return []File{
		{Pattern: config.ContainerdConfig(), Written: Always, Source: template},
		{Pattern: config.DropIns() + "/00-*", Written: Always, Source: "the kubelet-arg list in " + config.Path},
		{Pattern: config.DropIns() + "/" + rancher.CopiedConfig, Written: Always, Source: "the file that the kubelet-arg config names"},
		{
			Pattern: config.DropIns() + "/" + rancher.CopiedFolder + "/", Written: Always,
			Source: "the directory that the kubelet-arg config-dir names",
		},
	}
}
