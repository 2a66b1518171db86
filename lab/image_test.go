//go:build lab && labfull

package lab

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// bootsFromDisk returns a node that is configured, has not started, and will at its next boot.
func bootsFromDisk(t *testing.T, mode guest.CgroupMode) (*node.Node, *doctor.Daemon) {
	n := node.Boot(t, node.Spec{Guest: guest.Spec{Distro: artifact.Debian12.WithGRUB(), Cgroup: mode}})
	n.InstallGRUB(t)
	n.StartContainerd(t, node.Systemd) // for the pods' image
	n.ConfigureKubelet(t, node.Kubelet{Driver: node.Systemd})
	n.Run(t, "systemctl stop containerd; systemctl enable containerd kubelet")
	return n, doctor.Install(t, n.Guest)
}

func TestImage(t *testing.T) {
	n, daemon := bootsFromDisk(t, guest.Hybrid)
	pod := node.Pod{Namespace: "shop", Name: "web"}
	n.AddPods(t, pod)
	// A bind mount that is not recursive shows the disk alone.
	judgeDisk := func(wantStatus int) doctor.Report {
		n.Run(t, "mount --bind / /mnt")
		defer n.Run(t, "umount /mnt")
		const check = "check --image --kubelet-version " + artifact.Kubelet130
		report, status := daemon.Command(t, check+" --root /mnt")
		inChroot := n.Try(t, "chroot /mnt cgdoctor "+check)
		if t.Log(inChroot.Stdout); status != wantStatus || inChroot.ExitCode != wantStatus {
			t.Fatalf("check exits with %d, and in a chroot with %d; want %d: %+v", status, inChroot.ExitCode, wantStatus, report)
		}
		return report
	}
	bootAndCompare := func(foreseen doctor.Report, wantStatus int) {
		n.Reboot(t)
		n.PID(t, pod)
		booted, status := daemon.Command(t, "check")
		expectEqual(t, "the exit status once booted", status, wantStatus)
		expectEqual(t, "the mode", foreseen.Cgroup.Mode, booted.Cgroup.Mode)
		expectEqual(t, "containerd's version", foreseen.Runtime.Version, booted.Runtime.Version)
		expectEqual(t, "containerd's driver", foreseen.Runtime.Driver.Value, booted.Runtime.Driver.Value)
		expectEqual(t, "the mismatches", len(foreseen.FindingsOf("driver-mismatch")), len(booted.FindingsOf("driver-mismatch")))
	}
	bootAndCompare(judgeDisk(0), 0)

	n.Run(t, `sed -i /SystemdCgroup/d `+node.ContainerdConfigPath+`
		sed -i 's/ systemd.unified_cgroup_hierarchy=0//' /etc/default/grub; grub-mkconfig -o /boot/grub/grub.cfg 2>&1`)
	broken := judgeDisk(1)
	expectEqual(t, "the mode without an argument", broken.Cgroup.Mode, "v2")
	bootAndCompare(broken, 1)
}

func TestMigrationToV2(t *testing.T) {
	n, daemon := bootsFromDisk(t, guest.Hybrid)
	pod := node.Pod{Namespace: "shop", Name: "web", Limits: map[string]string{"memory": "64Mi"}}
	n.Reboot(t)
	n.StartPods(t, pod)

	var fix struct {
		Patch string
		Steps []struct{ Text, Command string }
	}
	if err := json.Unmarshal([]byte(n.Run(t, "cgdoctor fix -o json --to cgroup=v2")), &fix); err != nil {
		t.Fatal(err)
	}
	n.WriteFile(t, "/run/fix.patch", fix.Patch)
	t.Logf("%s%s", fix.Patch, n.Run(t, "patch -p1 -d / </run/fix.patch"))
	for _, step := range fix.Steps {
		switch t.Logf("%s: %s", step.Text, step.Command); step.Command {
		case "":
		case "reboot":
			n.Reboot(t)
		default:
			n.Run(t, step.Command)
		}
	}

	n.PID(t, pod)
	report, status := daemon.Command(t, "check")
	if _, listed := report.Pod(pod.Subject()); status != 0 || report.Cgroup.Mode != "v2" || !listed {
		t.Errorf("check exits with %d: %+v", status, report)
	}
}

// recipe returns the block of docs/offline.md#gates that is in a language.
func recipe(t *testing.T, language string) string {
	page, err := os.ReadFile(artifact.InCheckout(t, "docs/offline.md"))
	block := regexp.MustCompile("(?s)# Gates\n.*?```" + language + "\n(.*?)```").FindSubmatch(page)
	if err != nil || block == nil {
		t.Fatalf("docs/offline.md has no gate in %s: %v", language, err)
	}
	return string(block[1])
}

func TestGates(t *testing.T) {
	kubeadm := artifact.CondaProgram(t, "kubernetes-node", artifact.Kubelet130, "kubeadm")
	n := node.Boot(t, node.Spec{})
	daemon := doctor.Install(t, n.Guest)
	n.Run(t, "systemctl enable containerd kubelet; systemctl start kubelet; echo 'maxPods: 50' >/run/kubelet.yaml")

	const standIns = `cd /run; sudo() { "$@"; }; kubeadm() { echo "kubeadm has run"; }; `
	packer := regexp.MustCompile(`inline = \["(.*)"\]`).FindStringSubmatch(recipe(t, "hcl"))[1]
	for driver, wantStatus := range map[node.Driver]int{node.Cgroupfs: 1, node.Systemd: 0} {
		n.StartContainerd(t, driver)
		expectEqual(t, "Packer's step with "+string(driver), n.Try(t, standIns+packer).ExitCode, wantStatus)
		joined := n.Try(t, standIns+recipe(t, "sh")).Stdout
		expectEqual(t, "whether it joins with "+string(driver), strings.Contains(joined, "kubeadm has run"), wantStatus == 0)
	}

	// The real kubeadm writes what was assumed. It needs no cluster for this phase.
	foreseen, _ := daemon.Command(t, "check --image")
	n.CopyIn(t, kubeadm, "/usr/bin/kubeadm")
	n.WriteFile(t, "/run/init.yaml", "apiVersion: kubeadm.k8s.io/v1beta3\nkind: InitConfiguration\n"+
		"localAPIEndpoint: {advertiseAddress: 10.0.0.1}\n---\napiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n"+
		"kubernetesVersion: v1.30.0\n")
	n.Run(t, "kubeadm init phase kubelet-start --config /run/init.yaml 2>&1")
	written, _ := daemon.Command(t, "check")
	expectEqual(t, "the driver that kubeadm writes", written.Kubelet.NextDriver.Value, foreseen.Kubelet.NextDriver.Value)
	expectEqual(t, "the runtime that kubeadm picks", written.Runtime.Name, foreseen.Runtime.Name)

	n.WriteFile(t, "/etc/systemd/system/kubelet.service.d/90-cgdoctor.conf", recipe(t, "ini"))
	n.Run(t, "systemctl stop kubelet; systemctl daemon-reload")
	n.StartContainerd(t, node.Cgroupfs)
	n.ConfigureKubelet(t, node.Kubelet{Driver: node.Systemd})
	if n.Try(t, "systemctl start kubelet").ExitCode == 0 {
		t.Error("the kubelet starts into a mismatch")
	}
	n.WaitFor(t, "journalctl -q -u kubelet --grep '^driver-mismatch: ' | grep -q .")
	// The failures that the gate itself has caused must not keep it shut.
	n.StartContainerd(t, node.Systemd)
	n.WaitFor(t, "systemctl is-active kubelet")

	// Containers from an earlier mismatch are critical, and their fix needs the kubelet.
	web := node.Pod{Namespace: "shop", Name: "web"}
	n.StartContainerd(t, node.Cgroupfs)
	n.StartPods(t, web)
	n.Run(t, "systemctl stop kubelet")
	n.StartContainerd(t, node.Systemd)
	old, _ := daemon.Command(t, "check")
	expectEqual(t, "the verdict with the old containers", old.Verdict, "critical")
	n.Run(t, "systemctl start kubelet")
}
