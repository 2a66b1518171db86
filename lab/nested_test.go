//go:build lab && labfull

package lab

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// watchedNode is a nested node and its own daemon.
type watchedNode struct {
	node.Nested
	w watch
}

// TestNestedNodes has two nodes on one kernel, whose tracepoints show each
// daemon both. Their pods have the same UIDs, and so the same paths inside.
func TestNestedNodes(t *testing.T) {
	outer := node.Boot(t, node.Spec{Guest: guest.Spec{Distro: node.NestingDistro}})
	outerDaemon := doctor.Install(t, outer.Guest)
	a := &watchedNode{Nested: outer.Nest(t, "a")}
	b := &watchedNode{Nested: outer.Nest(t, "b", "dbus.socket", "dbus.service")}
	outer.SwapOn(t)
	cache := node.Pod{Namespace: "shop", Name: "cache", HoldMiB: heldMiB}
	for _, n := range []*watchedNode{a, b} {
		n.StartContainerd(t, node.Systemd)
		n.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: node.NestedConfig})
		n.AddPods(t, cache)
	}
	for _, n := range []*watchedNode{a, b} {
		n.w = startWatch(t, doctor.Install(t, n.Guest), kernelEventsOnly)
		n.w.expectBPF(t, n.Node, false)
		n.WaitForMemory(t, n.MemoryCgroup(t, n.PID(t, cache)), heldMiB)
		report := n.w.waitForPods(t, cache)
		expectEqual(t, "the pod root", report.Cgroup.PodRoot, "/kubelet.slice/kubelet-kubepods.slice")
		expectEqual(t, "the number of pods", len(report.Pods), 1)
		expectEqual(t, "the number of nodes seen from inside", len(n.w.NestedNodes(t, "status")), 0)
		if source, _ := report.Source("dbus"); !source.Working {
			t.Errorf("D-Bus does not work in %s: %+v", n.Cgroup, source)
		}
		expectEqual(t, "the pod of a PID inside", n.w.Who(t, strconv.Itoa(n.PID(t, cache))).Pod.FullName(), cache.Subject())
	}
	b.Run(t, "[ ! -e /run/dbus/system_bus_socket ]")

	// With no kubelet of its own, the host has only the wrong ones to find.
	report, _ := outerDaemon.Command(t, "check")
	if report.Kubelet.Running || report.Runtime.Running || len(report.Pods) > 0 || report.Cgroup.PodRoot != "" {
		t.Errorf("the host takes a nested node for itself: %+v", report)
	}
	expectNested(t, outer, outerDaemon, "check", a, b)
	outer.StartContainerd(t, node.Systemd)
	outer.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: tolerateSwap})
	host := startWatch(t, outerDaemon, doctor.Options{Flags: []string{noPolling}})
	host.expectBPF(t, outer, false)
	host.waitHealthy(t)

	// Each node's fault is the proof that its daemon was listening during the other's.
	cgroup := a.MemoryCgroup(t, a.PID(t, cache))
	a.w.liftSwapLimit(t, a.Node, cache, cgroup)
	a.Reclaim(t, cgroup)
	expectSwapAlert(t, a.Node, a.w, cache, path.Dir(cgroup))
	expectStrayAlert(t, b.Node, b.w, node.Pod{Namespace: "shop", Name: "stray-b"})
	a.w.expectProblems(t, "pod-can-swap", "pod-swapping")
	b.w.expectProblems(t, "driver-mismatch")

	cgroup = b.MemoryCgroup(t, b.PID(t, cache))
	b.w.liftSwapLimit(t, b.Node, cache, cgroup)
	b.Reclaim(t, cgroup)
	b.w.expectChange(t, change{id: "pod-swapping", subject: cache.Subject(), triggers: []string{"ebpf"}}, doctor.Raised)
	expectStrayAlert(t, a.Node, a.w, node.Pod{Namespace: "shop", Name: "stray-a"})
	a.w.expectProblems(t, "pod-can-swap", "pod-swapping", "driver-mismatch")
	b.w.expectProblems(t, "driver-mismatch", "pod-can-swap", "pod-swapping")

	for _, command := range []string{"status", "check"} {
		report, _ := host.Command(t, command)
		expectEqual(t, "the host's verdict by "+command, report.Verdict, "healthy")
		expectEqual(t, "the host's pod root by "+command, report.Cgroup.PodRoot, "/kubepods.slice")
		expectEqual(t, "the number of the host's pods by "+command, len(report.Pods), 0)
		expectNested(t, outer, outerDaemon, command, a, b)
	}
	host.expectProblems(t)

	// With no bus and no polling, only systemd's own socket tells of this.
	b.w.since = b.Cursor(t)
	b.Run(t, "systemctl stop kubelet")
	b.w.expectChange(t, change{id: "kubelet-not-running", subject: "node", triggers: []string{"dbus"}}, doctor.Raised)
}

// expectNested checks the host's view of the nodes, in a command's report and in tree.
func expectNested(t *testing.T, outer *node.Node, d *doctor.Daemon, command string, nodes ...*watchedNode) {
	t.Helper()
	listed, tree := d.NestedNodes(t, command), d.Tree(t)
	expectEqual(t, "the number of nested nodes by "+command, len(listed), len(nodes))
	for _, n := range nodes {
		pid := outer.Run(t, "cat /sys/fs/cgroup"+n.Cgroup+"/kubelet.slice/kubelet.service/cgroup.procs")
		if !slices.ContainsFunc(listed, func(found doctor.NestedNode) bool {
			return found.Cgroup == n.Cgroup && strconv.Itoa(found.KubeletPID) == pid
		}) {
			t.Errorf("%s lists %+v, and not %s with the kubelet %s", command, listed, n.Cgroup, pid)
		}
		if shown := tree[n.Cgroup]; shown.Kind != "nested-node" || len(shown.Children) > 0 {
			t.Errorf("the tree has %+v for %s", shown, n.Cgroup)
		}
	}
	expectEqual(t, "the number of nested nodes drawn", strings.Count(outer.Run(t, "cgdoctor tree"), "nested node"), len(nodes))
}
