//go:build lab && labfull

package lab

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

var withEarlyoom = artifact.Distro{Suite: artifact.Debian12.Suite, Packages: []string{"earlyoom"}}

// smallNode has 1 GiB, which runs out soon, and a pod that does nothing wrong.
func smallNode(t *testing.T) (*node.Node, node.Pod) {
	bystander := node.Pod{Namespace: "shop", Name: "web", HoldMiB: 40}
	return node.Shared(t, "small", func() *node.Node {
		mishap := artifact.GoProgram(t, "lab/internal/mishap")
		n := node.Boot(t, node.Spec{Guest: guest.Spec{Distro: withEarlyoom, MemoryMiB: 1024}})
		n.Run(t, "systemctl stop earlyoom")
		n.CopyIn(t, mishap, "/usr/bin/mishap")
		n.StartContainerd(t, node.Systemd)
		n.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: tolerateSwap})
		n.StartPods(t, bystander)
		return n
	}), bystander
}

const startLogAgent = "systemd-run --quiet --unit=log-agent mishap grow - 600"

func TestMachineRunsOut(t *testing.T) {
	for _, swap := range []string{"without swap", "with swap"} {
		t.Run(swap, func(t *testing.T) {
			n, bystander := smallNode(t)
			if swap == "with swap" {
				n.SwapOn(t)
			}
			w := watchNode(t, n)
			w.Run(t, startLogAgent)
			entry := w.daemon.WaitKill(t, w.since, bystander.Subject())
			expectEqual(t, "the cause and who grew", entry["CGDOCTOR_KILL"]+" "+entry["CGDOCTOR_GREW"], "machine log-agent.service")
			w.daemon.WaitAlert(t, w.since, "memory-exhausted", doctor.Raised)
			w.Run(t, "systemctl stop log-agent || :") // it may have been the next victim
			t.Log(w.Run(t, "cgdoctor status || :"))
			w.restart(t)
			w.expectWhy(t, "shop/web", "because the node ran out of memory", "log-agent.service", "did not come first", "memory-exhausted raised")
		})
	}
	t.Run("earlyoom", func(t *testing.T) {
		n, bystander := smallNode(t)
		w := watchNode(t, n)
		w.Run(t, "systemctl start earlyoom; "+startLogAgent)
		entry := w.daemon.WaitKill(t, w.since, bystander.Subject())
		expectEqual(t, "the killer", entry["CGDOCTOR_KILL"]+" "+entry["CGDOCTOR_ACTOR_UNIT"], "signal earlyoom.service")
		w.Run(t, "systemctl stop log-agent || :")
		w.restart(t)
		w.expectWhy(t, "shop/web", "killed by earlyoom", "log-agent.service")
	})
	t.Run("the pod root", func(t *testing.T) {
		n, _ := smallNode(t)
		n.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: "systemReserved: {memory: 600Mi}\n"})
		w := watchNode(t, n)
		batch := node.Pod{Namespace: "jobs", Name: "batch", Script: "dd if=/dev/zero of=/dev/null bs=500M count=1"}
		w.AddOneShotPod(t, batch, 1)
		entry := w.daemon.WaitKill(t, w.since, batch.Subject())
		expectEqual(t, "the limit", entry["CGDOCTOR_KILL"]+" "+entry["CGDOCTOR_LIMIT_CGROUP"], "limit /kubepods.slice")
		expectEqual(t, "the priority", w.daemon.WaitAlert(t, w.since, "limit-hit", doctor.Raised).Priority, doctor.PriorityWarning)
		w.restart(t)
		w.expectWhy(t, "jobs/batch", "limit on all pods together", "systemReserved")
	})
}

func TestKillsOnV1(t *testing.T) {
	n := node.Boot(t, node.Spec{Guest: guest.Spec{Kernel: artifact.Linux510, Cgroup: guest.Hybrid}})
	n.Start(t)
	t.Run("top", func(t *testing.T) { expectKubeletsFigure(t, n) })
	testKills(t, n)
}

// expectKubeletsFigure holds top against the real kubelet, whose figure can be 15 s old.
func expectKubeletsFigure(t *testing.T, n *node.Node) {
	t.Helper()
	n.Run(t, "dd if=/dev/urandom of=/var/cached bs=1M count=100; sync; cat /var/cached /var/cached >/dev/null; head -c 100M /dev/zero >/dev/shm/held; sleep 16")
	daemon := doctor.Install(t, n.Guest)
	var summary struct {
		Node struct {
			Memory struct{ AvailableBytes float64 }
		}
	}
	body, err := n.Get("tcp", "127.0.0.1:10255", "/stats/summary?only_cpu_and_memory=true")
	if err == nil {
		err = json.Unmarshal(body, &summary)
	}
	if err != nil {
		t.Fatal(err)
	}
	memory := daemon.Top(t).Memory
	off := math.Abs(float64(memory.KubeletAvailableBytes)-summary.Node.Memory.AvailableBytes) / float64(memory.TotalBytes)
	t.Logf("top differs from the kubelet by %.2f%% of the node's memory\n%s", 100*off, n.Run(t, "cgdoctor top"))
	if off > 0.02 {
		t.Errorf("top has %d bytes available, and the kubelet %.0f", memory.KubeletAvailableBytes, summary.Node.Memory.AvailableBytes)
	}
}

func TestTopAgreesWithTheKubelet(t *testing.T) {
	t.Run("1.30", func(t *testing.T) { expectKubeletsFigure(t, node.Healthy(t)) })
	t.Run("1.23", func(t *testing.T) { // it counts all memory that is not free
		n := node.Boot(t, node.Spec{Kubelet: artifact.Kubelet123})
		n.Start(t)
		expectKubeletsFigure(t, n)
	})
}

func TestEviction(t *testing.T) {
	c := node.BootCluster(t, node.Spec{})
	c.StartContainerd(t, node.Systemd)
	c.WaitForAPI(t)
	c.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Flags: []string{node.JoinCluster}, Config: "evictionHard: {memory.available: 700Mi}\n"})
	w := watchNode(t, c.Node)
	hog := node.Pod{Namespace: "default", Name: "hog", Script: "while :; do dd if=/dev/zero bs=64M count=1 | sleep 9999 & sleep 3; done"}
	c.CreatePods(t, hog)
	entry := w.daemon.WaitKill(t, w.since, hog.Subject())
	expectEqual(t, "the cause", entry["CGDOCTOR_KILL"], "eviction")
	c.WaitFor(t, node.Kubectl("get pod hog-node1 -o jsonpath={.status.reason} | grep Evicted"))
	// The publisher puts its Event on the pod whose UID is in the cgroup.
	uid := strings.TrimSpace(c.Run(t, node.Kubectl(`get pod hog-node1 -o 'jsonpath={.metadata.uid}'`)))
	if cgroup := strings.ReplaceAll(entry["CGDOCTOR_CGROUP"], "_", "-"); !strings.HasSuffix(cgroup, "pod"+uid+".slice") {
		t.Errorf("the cgroup is %q, want that of the pod %s", cgroup, uid)
	}
	expectEqual(t, "the kills", len(w.daemon.Kills(t)), 1)
	w.restart(t)
	w.expectWhy(t, "default/hog", "the kubelet evicted pod default/hog-node1", "memory.available", "700Mi", node.KubeletConfigPath)
}

// TestStrain has four faults at once, since most take a minute or two to count.
func TestStrain(t *testing.T) {
	w := watchNode(t, node.Healthy(t))
	paused := node.Pod{Namespace: "shop", Name: "paused"}
	busy := node.Pod{Namespace: "shop", Name: "busy", Limits: map[string]string{"cpu": "100m"}, Script: "while :; do :; done"}
	slow := node.Pod{Namespace: "shop", Name: "slow", Script: "until [ -e /dev/go ]; do sleep 1; done; " + node.HoldMemory(64)}
	leaky := node.Pod{Namespace: "shop", Name: "leaky", Script: "for i in $(seq 400); do sleep 9999 & done; wait"}
	w.StartPods(t, paused)
	freezer := w.MemoryCgroup(t, w.PID(t, paused)) + "/cgroup.freeze"
	w.WriteControl(t, freezer, "1")
	w.StartPods(t, busy, slow, leaky)
	pid := w.PID(t, slow)
	w.WriteControl(t, w.MemoryCgroup(t, pid)+"/memory.high", "16M")
	w.Run(t, fmt.Sprintf(": >/proc/%d/root/dev/go", pid))

	w.expect(t, "memory-stalled", slow.Subject(), "memory.high")
	w.expect(t, "cpu-throttled", busy.Subject(), "100m")
	w.expect(t, "cgroup-frozen", paused.Subject(), freezer)
	expectMentions(t, "who", w.Run(t, "cgdoctor who shop/paused/app; cgdoctor who shop/slow/app"), "frozen", "memory.high 16 MiB")
	expectEqual(t, "what suffers most", w.daemon.Top(t).Rows[0].Pod, paused.Subject())
	t.Log(w.Run(t, "cgdoctor top"))
	w.WriteControl(t, freezer, "0")

	w.Run(t, "echo $(($(cut -d/ -f2 /proc/loadavg | cut -d' ' -f1) * 107 / 100)) >/proc/sys/kernel/threads-max")
	w.expect(t, "pids-exhausted", "threads-max", leaky.Subject())
	w.Run(t, "echo 16000 >/proc/sys/kernel/threads-max")
	w.StopPods(t, slow)
	for _, id := range []string{"cgroup-frozen", "pids-exhausted", "memory-stalled"} {
		w.daemon.WaitAlert(t, w.since, id, doctor.Cleared)
	}
	w.restart(t)
	w.expectWhy(t, "", "memory-stalled raised", "cpu-throttled raised", "cgroup-frozen raised", "pids-exhausted raised", "pids-exhausted cleared")
}
