//go:build lab

package lab

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

func TestCausesWithACure(t *testing.T) {
	web := node.Pod{Namespace: "shop", Name: "web"}
	t.Run("checkpoint", func(t *testing.T) {
		w := watchNode(t, node.Healthy(t))
		w.StartPods(t, web)
		w.ConfigureKubelet(t, node.Kubelet{Driver: node.Systemd, Config: "cpuManagerPolicy: static\nkubeReserved: {cpu: 500m}\n"})
		expectEqual(t, "the priority at the edit", w.expect(t, "checkpoint-stale", "cpu_manager_state").Priority, doctor.PriorityWarning)
		w.crash(t)
		w.Run(t, "journalctl -q -u kubelet --grep 'differs from state checkpoint policy' | grep -q .; cgdoctor bundle /run/node.tar.gz")
		w.cure(t, "checkpoint-stale")
		w.PID(t, web)
	})
	t.Run("reservation", func(t *testing.T) {
		w := watchNode(t, node.Healthy(t))
		w.ConfigureKubelet(t, node.Kubelet{Driver: node.Systemd, Config: "kubeReserved: {memory: 3Gi}\n"})
		w.expect(t, "reserved-exceeds-capacity", "kubeReserved.memory")
		w.crash(t)
		w.Run(t, "journalctl -q -u kubelet --grep 'invalid Node Allocatable' | grep -q .")
		w.cure(t, "reserved-exceeds-capacity")
	})
	t.Run("kill mode", func(t *testing.T) {
		w := watchNode(t, node.Healthy(t))
		w.StartPods(t, web)
		w.WriteFile(t, "/etc/systemd/system/containerd.service.d/10-stop.conf", "[Service]\nKillMode=control-group\n")
		w.Run(t, "systemctl daemon-reload")
		w.expect(t, "restart-kills-containers", "10-stop.conf:2")
		w.cure(t, "restart-kills-containers")
		shims := w.Run(t, "pgrep containerd-shim")
		w.Run(t, "systemctl restart containerd")
		expectEqual(t, "the shims after a restart", w.Run(t, "pgrep containerd-shim"), shims)
	})
	t.Run("leftovers", func(t *testing.T) {
		n := node.Healthy(t)
		n.StartPods(t, web)
		pid := n.PID(t, web)
		// The kubelet would remove these, which it cannot where the fault is met.
		n.Run(t, `systemctl freeze kubelet; cd /sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice
			systemctl start kubepods-burstable-pod00000000_0000_4000_8000_000000000000.slice
			mkdir -p $(for i in $(seq 100); do
				printf 'kubepods-burstable-pod%08x_0000_4000_8000_000000000000.slice/cri-containerd-%064x.scope ' $i $i; done)`)
		w := watchNode(t, n)
		w.expect(t, "orphan-cgroups", "101 dead pods")
		expectEqual(t, "the pods", len(w.daemon.Report(t).Pods), 1)
		w.cure(t, "orphan-cgroups")
		expectEqual(t, "the live pod's process", w.PID(t, web), pid)
	})
}

func TestCausesThatHurt(t *testing.T) {
	limited := map[string]string{"memory": "64Mi"}
	t.Run("crash loop", func(t *testing.T) {
		w := watchNode(t, node.Healthy(t))
		w.ConfigureKubelet(t, node.Kubelet{Driver: node.Systemd, Flags: []string{"--kubeconfig=/etc/kubernetes/s3cret.conf"}})
		w.crash(t)
		w.expect(t, "kubelet-crash-loop", "no such file or directory")
		w.daemon.WaitReport(t, "the kubelet's error", func(r doctor.Report) bool {
			return strings.Contains(fmt.Sprint(r.Findings), "no such file or directory")
		})
		w.Run(t, "systemctl stop kubelet")
		w.daemon.WaitAlert(t, w.since, "kubelet-crash-loop", doctor.Cleared)
	})
	t.Run("lifted limit", func(t *testing.T) {
		w, pod := watchNode(t, node.Healthy(t)), node.Pod{Namespace: "shop", Name: "web", Limits: limited}
		w.StartPods(t, pod)
		file := w.MemoryCgroup(t, w.PID(t, pod)) + "/memory.max"
		w.WaitFor(t, "ls /var/log/containers/web-*")
		w.Run(t, "systemd-run --quiet --wait --unit=tuner sh -c 'echo max >"+file+"'")
		w.expect(t, "limit-not-enforced", "64 MiB", file)
		if text := w.daemon.Report(t).FindingsOf("limit-not-enforced")[0].Text(); !strings.Contains(text, "tuner.service") {
			t.Errorf("the writer is not named in %s", text)
		}
		w.Run(t, "cgdoctor who shop/web/app | tr -s ' \\n' ' ' | grep 'enforced: memory max.*asked for: memory 64 MiB'; cgdoctor bundle /run/node.tar.gz")
		w.WriteControl(t, file, "67108864")
		w.daemon.WaitAlert(t, w.since, "limit-not-enforced", doctor.Cleared)
	})
	t.Run("OOM kill", func(t *testing.T) {
		w := watchNode(t, node.Healthy(t))
		w.AddPods(t, node.Pod{Namespace: "shop", Name: "hog", Limits: limited, HoldMiB: 128})
		expectEqual(t, "the trigger", w.expect(t, "limit-hit", "shop/hog", "singleProcessOOMKill").Trigger, "ebpf")
		t.Log(w.Run(t, `cgdoctor who "$(dmesg | grep oom-kill: | head -1)" | grep shop/hog`))
	})
	t.Run("pids limit", func(t *testing.T) {
		n := node.Healthy(t)
		n.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: "podPidsLimit: 30\n"})
		w := watchNode(t, n)
		w.AddPods(t, node.Pod{Namespace: "shop", Name: "forks", Script: "(while :; do sleep 9999 & done); exec sleep 9999"})
		alert := w.expect(t, "limit-hit", "podPidsLimit", "may have 30")
		expectEqual(t, "the trigger and priority", fmt.Sprint(alert.Trigger, alert.Priority), fmt.Sprint("ebpf", doctor.PriorityWarning))
	})
	t.Run("thrashing", func(t *testing.T) {
		n := node.Healthy(t)
		n.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: "failSwapOn: false\n"})
		n.SwapOn(t)
		w, pod := watchNode(t, n), node.Pod{Namespace: "shop", Name: "churn", Script: "dd if=/dev/zero of=/dev/null bs=48M"}
		w.StartPods(t, pod)
		cgroup := w.MemoryCgroup(t, w.PID(t, pod))
		w.AllowSwap(t, cgroup)
		w.WriteControl(t, path.Dir(cgroup)+"/memory.max", "32M")
		w.expect(t, "swap-thrashing", "shop/churn")
		t.Log(w.Run(t, "cgdoctor swap"))
		w.Run(t, `timeout 20 cgdoctor swap --watch -o json | head -2 | grep -c '"swapInBytesPerSecond":[1-9]' | grep -x 2`)
		w.StopPods(t, pod)
		w.daemon.WaitAlert(t, w.since, "swap-thrashing", doctor.Cleared)
	})
}

// TestDeviceLostAtReload gives a container /dev/kmsg under a GPU's name, as NVIDIA's hook gives it a GPU.
func TestDeviceLostAtReload(t *testing.T) {
	n := node.Boot(t, node.Spec{Guest: guest.Spec{Cgroup: guest.Hybrid}})
	n.Start(t)
	pod := node.Pod{Namespace: "ml", Name: "train", Script: `until [ -e /dev/ready ]; do sleep 1; done; exec 7>/dev/nvidia0
		while :; do (echo -n >/dev/nvidia0) && : >/dev/opened || : >/dev/denied; sleep 1; done`}
	n.StartPods(t, pod)
	pid := n.PID(t, pod)
	dev, devices := fmt.Sprintf("/proc/%d/root/dev", pid), strings.Replace(n.MemoryCgroup(t, pid), "/memory/", "/devices/", 1)
	n.Run(t, fmt.Sprintf("mknod /dev/nvidiactl c 1 11; mknod %s/nvidia0 c 1 11; echo 'c 1:11 rw' >%s/devices.allow; : >%[1]s/ready", dev, devices))
	n.WaitFor(t, "test -e "+dev+"/opened")

	watchNode(t, n).expect(t, "gpu-lost-on-reload", "ml/train", "DeviceAllow")
	n.Run(t, "test ! -e "+dev+"/denied; systemctl daemon-reload")
	n.WaitFor(t, "test -e "+dev+"/denied")
}
