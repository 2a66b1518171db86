package distro

var canonicalKubernetes = Distribution{
	Name: "Canonical Kubernetes",
	Launcher: Launcher{
		Style: SnapWrapper, Program: "k8s.kubelet", Units: []string{"snap.k8s.kubelet.service"}, RuntimeUnit: "snap.k8s.containerd.service",
		Binary: "/snap/k8s/current/bin/kubelet", Arguments: "/var/snap/k8s/common/args/kubelet",
	},
}

// kubeletSnap is the kubelet of Charmed Kubernetes, and of Ubuntu's images for EKS.
var kubeletSnap = Distribution{
	Name: "kubelet snap",
	Launcher: Launcher{
		Style: SnapWrapper, Program: "kubelet.daemon", Units: []string{"snap.kubelet.daemon.service"},
		Binary: "/snap/kubelet/current/kubelet", Arguments: "/var/snap/kubelet/current/args",
	},
	Files: []File{{Pattern: "/var/snap/kubelet/*/args", Written: Always, Source: `the snap's options ("snap set kubelet")`}},
}
