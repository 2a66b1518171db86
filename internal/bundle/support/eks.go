package support

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
)

var eks = kind{
	Archive: node.Archive{
		Kind:  "an archive of the EKS log collector",
		Lacks: "the cgroup tree and with it the pods, containerd's own files, and the names of swap devices",
	},
	mark: "system/ps.txt",
	keeps: strings.Fields(`kubelet/kubelet_service.txt kubelet/config.json* kubelet/kubelet-config.json kernel/uname.txt
		containerd/containerd-config.txt containerd/containerd-version.txt docker/docker-info.txt
		system/ps.txt system/top.txt system/pkglist.txt storage/mounts.txt storage/fstab.txt sysctls/sysctl_all.txt`),
	logs: []string{"kubelet/kubelet.log"},
	load: loadEKS,
}

var (
	// unitHeading is what "systemctl cat" puts before each file.
	unitHeading  = regexp.MustCompile(`(?m)^# (/\S*/systemd/\S+(?:\.service|\.conf))\n`)
	dockerDriver = regexp.MustCompile(`(?m)^ *Cgroup Driver: (systemd|cgroupfs)`)
)

const maxUnitFiles = 100

func loadEKS(b *builder) {
	const configs = "/etc/kubernetes/kubelet/"
	for _, name := range []string{"config.json", "config.json.d", "kubelet-config.json"} {
		b.place("kubelet/"+name, configs+name)
	}
	b.whole = []string{configs + "config.json.d"}
	b.place("storage/fstab.txt", "/etc/fstab")
	units := b.text("kubelet/kubelet_service.txt")
	contents := unitHeading.Split(units, maxUnitFiles+2)
	for i, heading := range unitHeading.FindAllStringSubmatch(units, maxUnitFiles) {
		if len(heading[1]) <= maxPathBytes {
			b.write(path.Clean(heading[1]), "%s", contents[i+1])
		}
	}
	if uname := strings.Fields(truncate(b.text("kernel/uname.txt"), maxHeaderBytes)); len(uname) > 2 {
		b.write("/proc/sys/kernel/hostname", "%s\n", uname[1])
		b.write("/proc/sys/kernel/osrelease", "%s\n", uname[2])
	}
	b.folder("/run/systemd/system")
	b.addProcesses(parsePS(b.text("system/ps.txt")))
	if len(b.running["kubelet"]) == 0 && b.has(configs+"config.json") {
		b.standInForNodeadm(configs + "config.json")
	}
	b.addLastError("kubelet.service")
	b.addMounts(b.text("storage/mounts.txt"))
	b.addSysctls(b.text("sysctls/sysctl_all.txt"))
	b.addTotals(b.text("system/top.txt"))
	b.addPackages(b.text("system/pkglist.txt"))
	b.versions["containerd"] = cmp.Or(versionAfter("Version:", b.text("containerd/containerd-version.txt")), b.versions["containerd"])
	b.addConfigDump(b.text("containerd/containerd-config.txt"))
	if match := dockerDriver.FindStringSubmatch(b.text("docker/docker-info.txt")); match != nil {
		answer := node.RuntimeAnswer{Version: b.versions["dockerd"], Driver: node.Driver(match[1])}
		b.Answers.Runtimes[string(node.Docker)] = ask.Reply[node.RuntimeAnswer]{Value: answer}
	}
}

// standInForNodeadm writes the environment file that the collector leaves out, with the flags that nodeadm always gives.
func (b *builder) standInForNodeadm(config string) {
	flags := "--config=" + config
	if b.addParents(); b.has(config + ".d") {
		flags += " --config-dir=" + config + ".d"
	}
	b.write("/etc/eks/kubelet/environment", "NODEADM_KUBELET_ARGS=%q\n", flags)
	b.Archive.Assumptions = append(b.Archive.Assumptions, "the kubelet is assumed to have no flags but nodeadm's for its config, since the archive lacks the others")
}
