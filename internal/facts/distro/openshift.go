package distro

const machineConfig = "a MachineConfig resource"

// An edit by hand leaves the node degraded. A KubeletConfig resource is refused if it sets
// cgroupDriver or, in newer releases, failSwapOn, and a ContainerRuntimeConfig has no key for the driver.
var openShift = Distribution{
	Name:  "OpenShift",
	OSIDs: []string{"rhcos", "scos"},
	Paths: []string{"/usr/local/bin/kubenswrapper"},
	BootWrites: map[string]string{
		"/etc/node-sizing.env": "SYSTEM_RESERVED_MEMORY=1Gi\nSYSTEM_RESERVED_CPU=500m\nSYSTEM_RESERVED_ES=1Gi\n",
	},
	Files: []File{
		{
			Pattern: "/etc/kubernetes/", Written: Always,
			Source: "a KubeletConfig resource", Lacks: []Subject{Driver, FailSwapOn},
		},
		{Pattern: "/etc/crio/", Written: Always, Source: machineConfig},
		{Pattern: "/etc/systemd/", Written: Always, Source: machineConfig},
	},
	WithoutSetting: "keep the value that OpenShift ships, and remove any MachineConfig or edit that changes it",
	ToCgroupV2:     `set "cgroupMode: v2" under spec in the resource nodes.config/cluster; the machine config operator then reboots each node`,
}
