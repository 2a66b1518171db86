//go:build lab && labfull

package lab

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

const (
	// sosPlugins are those whose output cgdoctor and "sos clean" read. All of them together would take the emulator many minutes more.
	sosPlugins = "cgroups,containerd,dpkg,filesys,host,kernel,kubernetes,memory,process,release,system,systemd"
	// sosSkips are thousands of files that neither needs.
	sosSkips = "/sys/module/*,/sys/kernel/*,/proc/sys/net/*,/proc/kallsyms"

	// privateHost and privateAddress are what "sos clean" has to replace, in the kubelet's config too.
	privateHost    = "worker7.shop.example"
	privateAddress = "10.96.0.10"
)

// archivedNode is a guest from which support archives are made.
type archivedNode struct {
	*node.Node
	daemon *doctor.Daemon
}

// TestSosReport holds the real sos's archives, cleaned and not, to the warnings and
// criticals of their nodes. It does the same with the commands of the EKS log collector.
func TestSosReport(t *testing.T) {
	containerd2 := artifact.Containerd2(t)
	distro := artifact.Distro{Suite: "trixie", Packages: []string{"sos", "xz-utils"}}
	n := archivedNode{Node: node.Boot(t, node.Spec{Guest: guest.Spec{Distro: distro}})}
	n.daemon = doctor.Install(t, n.Guest)
	n.Run(t, "echo "+privateHost+" | tee /etc/hostname >/proc/sys/kernel/hostname; echo 127.0.0.1 localhost "+privateHost+" >>/etc/hosts")
	n.SwapOn(t)
	n.StartContainerd(t, node.Systemd)
	n.StartKubelet(t, node.Kubelet{
		Driver: node.Systemd, Config: "failSwapOn: false\nclusterDNS: [" + privateAddress + "]\n",
		Flags: []string{"--hostname-override=" + privateHost},
	})
	web := node.Pod{Namespace: "shop", Name: "web", HoldMiB: 16, Script: node.HoldMemory(16)}
	n.StartPods(t, web)

	t.Run("swapping", func(t *testing.T) {
		cgroup := n.MemoryCgroup(t, n.PID(t, web))
		n.AllowSwap(t, cgroup)
		n.Reclaim(t, cgroup)
		n.compareSosReport(t, "warning:pod-swapping")
	})

	n.SwapOff(t)
	t.Run("healthy", func(t *testing.T) {
		n.compareSosReport(t, "")
		n.compareCleanedReport(t)
	})

	n.ConfigureContainerd(t, node.Cgroupfs)
	n.Run(t, "systemctl restart containerd")
	n.AddPods(t, node.Pod{Namespace: "shop", Name: "db"})
	n.WaitFor(t, "ls -d /sys/fs/cgroup/system.slice/kubepods*")
	t.Run("mismatched", func(t *testing.T) {
		n.compareSosReport(t, "critical:driver-mismatch")
		n.compareCleanedReport(t)
	})

	t.Run("eks", func(t *testing.T) { n.compareEKSArchives(t, containerd2) })
}

// sos runs it as a unit, since it may take longer than a command may.
func (n archivedNode) sos(t *testing.T, arguments string) {
	n.Run(t, "systemd-run --collect --unit sos sos "+arguments+" --batch --tmp-dir /var/tmp")
	for n.Try(t, "timeout 30 sh -c 'while systemctl -q is-active sos; do sleep 2; done' && echo done").Stdout == "" {
		t.Log("sos is still at work")
	}
}

// compareSosReport leaves the archive at /var/tmp/sos.tar.xz.
func (n archivedNode) compareSosReport(t *testing.T, want string) {
	n.Run(t, "rm -rf /var/tmp/sos*")
	n.sos(t, "report -z xz -o "+sosPlugins+" --skip-files '"+sosSkips+"'")
	n.Run(t, "cd /var/tmp; ln sosreport-*.tar.xz sos.tar.xz; mkdir sos-unpacked; tar -C sos-unpacked -xf sos.tar.xz")
	n.keep(t, "/var/tmp/sos.tar.xz")
	live, _ := n.daemon.Command(t, "check")
	expectEqual(t, "the node's alarms", alarmsOf(live), want)
	for _, root := range []string{"/var/tmp/sos.tar.xz", "/var/tmp/sos-unpacked"} {
		archived, _ := n.daemon.Command(t, "check --root "+root)
		expectEqual(t, "the alarms of "+root, alarmsOf(archived), alarmsOf(live))
		expectEqual(t, "the verdict of "+root, archived.Verdict, live.Verdict)
	}
}

func (n archivedNode) compareCleanedReport(t *testing.T) {
	const cleanedName = "/var/tmp/sos-cleaned.tar.xz"
	n.sos(t, "clean /var/tmp/sosreport-*.tar.xz --jobs 2")
	n.Run(t, "mv /var/tmp/*-obfuscated.tar.xz "+cleanedName+" || { journalctl -n 40 -u sos; exit 1; }")
	n.keep(t, cleanedName)
	if config := n.Run(t, "tar -xOf "+cleanedName+" --wildcards '*"+node.KubeletConfigPath+"'"); strings.Contains(config, privateAddress) {
		t.Errorf("sos clean has not rewritten the kubelet's config:\n%s", config)
	}
	whole, _ := n.daemon.Command(t, "check --root /var/tmp/sos.tar.xz")
	cleaned, _ := n.daemon.Command(t, "check --root "+cleanedName)
	expectEqual(t, "the cleaned report's verdict", cleaned.Verdict, whole.Verdict)
	expectEqual(t, "the cleaned report's alarms", alarmsOf(cleaned), alarmsOf(whole))
	expectEqual(t, "the cleaned report's kubelet", cleaned.Kubelet, whole.Kubelet)
	expectEqual(t, "the cleaned report's runtime", cleaned.Runtime, whole.Runtime)
}

// asNodeadm moves the kubelet's config and flags to where Amazon Linux 2023 has them.
const asNodeadm = `mkdir -p /etc/eks/kubelet /etc/kubernetes/kubelet; rm ` + node.KubeletDropInPath + `
	{ cat ` + node.KubeletConfigPath + `; echo containerRuntimeEndpoint: unix://` + node.ContainerdSocket + `; } >/etc/kubernetes/kubelet/config.json
	echo NODEADM_KUBELET_ARGS=--config=/etc/kubernetes/kubelet/config.json >/etc/eks/kubelet/environment
	printf '%s\n' [Service] EnvironmentFile=/etc/eks/kubelet/environment 'ExecStart=/usr/bin/kubelet $NODEADM_KUBELET_ARGS' \
		>/etc/systemd/system/kubelet.service
	systemctl daemon-reload`

// collectAsEKS runs the commands whose output cgdoctor reads. The collector itself would call its cloud's metadata service.
const collectAsEKS = `cd "$(mktemp -d)"; mkdir containerd kernel kubelet storage system
	containerd config dump >containerd/containerd-config.txt 2>&1
	ctr version >containerd/containerd-version.txt 2>&1
	uname -a >kernel/uname.txt
	journalctl --unit=kubelet >kubelet/kubelet.log
	systemctl cat kubelet >kubelet/kubelet_service.txt 2>&1
	cp /etc/kubernetes/kubelet/config.json kubelet
	{ mount; echo; df --human-readable; } >storage/mounts.txt
	dpkg --list >system/pkglist.txt
	top -b -n 1 >system/top.txt
	ps fauxwww --headers >system/ps.txt
	tar -czf /var/tmp/eks.tar.gz .`

func (n archivedNode) compareEKSArchives(t *testing.T, containerd2 string) {
	check := func(name, want string) {
		archive := "/var/tmp/eks-" + name + ".tar.gz"
		n.Run(t, collectAsEKS+"; mv /var/tmp/eks.tar.gz "+archive)
		n.keep(t, archive)
		report, _ := n.daemon.Command(t, "check --root "+archive)
		expectEqual(t, "the alarms of "+archive, alarmsOf(report), want)
		expectEqual(t, "whether "+archive+" is healthy", report.Verdict == "healthy", want == "")
	}
	n.Run(t, asNodeadm)
	n.RestartKubelet(t)
	check("mismatched", "critical:driver-mismatch")

	n.Run(t, "systemctl stop kubelet containerd; rm /usr/bin/containerd /usr/bin/ctr")
	for _, program := range []string{"containerd", "ctr"} {
		n.CopyIn(t, filepath.Join(containerd2, program), "/usr/bin/"+program)
	}
	n.StartContainerd(t, node.Systemd)
	n.RestartKubelet(t)
	check("healthy", "")

	n.Run(t, "echo 'kubeReserved: {memory: 20Gi}' >>/etc/kubernetes/kubelet/config.json; systemctl restart kubelet")
	n.WaitFor(t, "systemctl is-failed kubelet")
	check("down", "critical:reserved-exceeds-capacity")
}

func alarmsOf(report doctor.Report) string {
	var alarms []string
	for _, f := range report.Findings {
		if f.Severity != "info" {
			alarms = append(alarms, f.Severity+":"+f.ID)
		}
	}
	slices.Sort(alarms)
	return strings.Join(alarms, " ")
}

// keep leaves an archive where "go test -artifacts" keeps it.
func (n archivedNode) keep(t *testing.T, name string) {
	archive, err := base64.StdEncoding.DecodeString(n.Run(t, "base64 "+name))
	if err == nil {
		err = os.WriteFile(filepath.Join(t.ArtifactDir(), filepath.Base(name)), archive, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}
