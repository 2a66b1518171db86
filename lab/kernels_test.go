//go:build lab && labfull

package lab

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// kernelEventsOnly leaves eBPF as the daemon's only way to learn of a swapping
// pod or of containerd's driver.
var kernelEventsOnly = doctor.Options{
	Flags:   []string{noPolling},
	Service: []string{"InaccessiblePaths=/run/containerd /etc/containerd"},
}

const tolerateSwap = "failSwapOn: false\n"

// TestKernels runs one binary, and so one BPF object, on each kernel and
// hierarchy. Debian builds 6.12 and later without the v1 memory controller.
func TestKernels(t *testing.T) {
	file, zram, zswap := (*node.Node).SwapOn, (*node.Node).ZramOn, (*node.Node).ZswapOn
	for _, cell := range []struct {
		name   string
		guest  guest.Spec
		swapOn func(*node.Node, testing.TB)
		ways   []wayToSwap
	}{
		{"5.10-v1-file", guest.Spec{Kernel: artifact.Linux510, Cgroup: guest.V1}, file, []wayToSwap{forcedReclaim, outgrownLimit}},
		{"5.10-hybrid-zram", guest.Spec{Kernel: artifact.Linux510, Cgroup: guest.Hybrid}, zram, []wayToSwap{forcedReclaim, inheritedVolume}},
		// 5.10 has no memory.reclaim.
		{"5.10-v2-file", guest.Spec{Kernel: artifact.Linux510}, file, []wayToSwap{outgrownLimit}},
		{"6.1-v1-zram", guest.Spec{Cgroup: guest.V1}, zram, []wayToSwap{forcedReclaim, outgrownLimit}},
		{"6.1-hybrid-file", guest.Spec{Cgroup: guest.Hybrid}, file, []wayToSwap{forcedReclaim, outgrownLimit}},
		{"6.1-v2-zram", guest.Spec{}, zram, []wayToSwap{forcedReclaim, inheritedVolume}},
		{
			"6.12-v2-file", guest.Spec{Distro: artifact.Debian13, Kernel: artifact.Linux612, MemoryMiB: 1024},
			file, []wayToSwap{forcedReclaim, inheritedVolume, exhaustedMachine},
		},
		// zswap counts against a pod's limit, so random bytes cannot outgrow that.
		{"7-v2-zswap", guest.Spec{Kernel: artifact.Linux7}, zswap, []wayToSwap{forcedReclaim, inheritedVolume}},
	} {
		t.Run(cell.name, func(t *testing.T) {
			// Later kubelets keep volumes out of swap where the kernel can.
			n := node.Boot(t, node.Spec{Guest: cell.guest, Kubelet: artifact.Kubelet130})
			if series, _, _ := strings.Cut(cell.name, "-"); !strings.HasPrefix(n.Run(t, "uname -r"), series+".") {
				t.Fatalf("the guest's kernel is not %s", series)
			}
			daemon := doctor.Install(t, n.Guest)
			cell.swapOn(n, t)
			n.StartContainerd(t, node.Systemd)
			n.StartKubelet(t, node.Kubelet{Driver: node.Systemd, Config: tolerateSwap})
			testKernel(t, n, daemon, cell.ways)
		})
	}
}

func testKernel(t *testing.T, n *node.Node, daemon *doctor.Daemon, ways []wayToSwap) {
	// The daemon finds the bystander by its scan, and the others by events.
	bystander := node.Pod{Namespace: "shop", Name: "bystander", HoldMiB: heldMiB}
	n.StartPods(t, bystander)
	w := startWatch(t, daemon, kernelEventsOnly)
	w.expectBPF(t, n, false)
	n.DumpOnFailure(t, "cgdoctor swap")
	var victims []node.Pod
	for _, way := range ways {
		way.add(t, n)
		victims = append(victims, way.pod)
	}
	for _, victim := range victims {
		n.WaitForMemory(t, n.MemoryCgroup(t, n.PID(t, victim)), victim.HoldMiB)
	}
	expectEqual(t, "the cgroup mode", w.waitForPods(t, append(victims, bystander)...).Cgroup.Mode, string(n.Spec.Cgroup))

	bystanderCgroup := n.MemoryCgroup(t, n.PID(t, bystander))
	for i, way := range ways {
		step := watch{Daemon: daemon, since: n.Cursor(t)}
		podCgroup := path.Dir(n.MemoryCgroup(t, n.PID(t, way.pod)))
		way.swap(t, n, way.pod, bystanderCgroup)
		expectSwapAlert(t, n, step, way.pod, podCgroup)
		w.expectSwappingPods(t, victims[:i+1]...)
	}
	expectEqual(t, "the bystander's swap", n.SwapBytes(t, bystanderCgroup), 0)
	if strings.HasSuffix(t.Name(), "zswap") {
		n.Run(t, "grep '^zswapped [1-9]' /sys/fs/cgroup/kubepods.slice/memory.stat")
	}

	stray := node.Pod{Namespace: "shop", Name: "stray"}
	expectStrayAlert(t, n, w, stray)
	w.expectBPF(t, n, false)
	counts := w.Counts(t)
	t.Logf("Linux %s: %+v", n.Run(t, "uname -r"), counts)
	if counts.Events == 0 || counts.DroppedEvents != 0 {
		t.Errorf("want events and no loss, got %+v", counts)
	}

	if n.Spec.Cgroup != guest.Hybrid && n.Spec.Kernel == artifact.Linux61 {
		t.Run("survey by the daemon", func(t *testing.T) { testSurvey(t, n, daemon, victims[0], bystander, stray) })
		daemon.Stop(t)
		t.Run("survey alone", func(t *testing.T) { testSurvey(t, n, daemon, victims[0], bystander, stray) })
	}
}

// waitForPods is waitHealthy for kernelEventsOnly, where the verdict is unknown.
func (w watch) waitForPods(t *testing.T, pods ...node.Pod) doctor.Report {
	t.Helper()
	return w.WaitReport(t, "the pods to be in the report", func(report doctor.Report) bool {
		return !slices.ContainsFunc(pods, func(pod node.Pod) bool {
			_, found := report.Pod(pod.Subject())
			return !found
		})
	})
}

// belowMount turns a cgroup's directory into the path that reports use.
func belowMount(directory string) string {
	return strings.TrimPrefix(strings.TrimPrefix(directory, "/sys/fs/cgroup"), "/memory")
}

// expectSwapAlert checks that the kernel's event named the pod and a cgroup of
// it, and that the amount follows.
func expectSwapAlert(t *testing.T, n *node.Node, w watch, pod node.Pod, podCgroup string) {
	t.Helper()
	swapping := change{id: "pod-swapping", subject: pod.Subject(), severity: "warning", triggers: []string{"ebpf"}}
	w.expectRaised(t, swapping)
	if alert := w.WaitAlert(t, w.since, swapping.id, doctor.Raised); !strings.HasPrefix(alert.Cgroup, belowMount(podCgroup)) {
		t.Errorf("the entry's cgroup is not in %s: %+v", podCgroup, alert)
	}
	w.WaitReport(t, "the amount to match the kernel's", func(report doctor.Report) bool {
		reported, _ := report.Pod(pod.Subject())
		return near(reported.SwapBytes, n.SwapBytes(t, podCgroup))
	})
}

// near allows for the pages that come back between two readings.
func near(reported *int64, counted int64) bool {
	return reported != nil && counted > 0 && *reported >= counted*9/10 && *reported <= counted*11/10
}

// expectSwappingPods checks that these pods, in this order, are all that the
// daemon has ever found swapping, and that it has warned of nothing else.
func (w watch) expectSwappingPods(t *testing.T, pods ...node.Pod) {
	t.Helper()
	var got, want []string
	for _, pod := range pods {
		want = append(want, pod.Subject())
	}
	for _, alert := range w.Alerts(t, w.since) {
		switch {
		case alert.Finding == "pod-swapping":
			got = append(got, alert.Pod)
		// A pod's limit is lifted before it swaps.
		case alert.IsProblem() && (alert.Finding != "pod-can-swap" || !slices.Contains(want, alert.Pod)):
			t.Errorf("an alert is about something else than a swapping pod: %+v", alert)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the entries about swapping name %v, want %v", got, want)
	}
}

// expectStrayAlert moves containerd to cgroupfs and starts a pod, for a daemon
// that has kernelEventsOnly.
func expectStrayAlert(t *testing.T, n *node.Node, w watch, pod node.Pod) {
	t.Helper()
	n.StartContainerd(t, node.Cgroupfs)
	mismatch := change{id: "driver-mismatch", subject: "node", triggers: []string{"ebpf"}}
	expectEqual(t, "the number of mismatches before any stray", len(w.Report(t).FindingsOf(mismatch.id)), 0)
	n.StartPods(t, pod)

	alert := w.expectChange(t, mismatch, doctor.Raised)
	priority := doctor.PriorityCritical
	if n.Spec.Cgroup != guest.V2 {
		priority = doctor.PriorityWarning // containers still start, and last
	}
	expectEqual(t, "the entry's priority", alert.Priority, priority)
	// The first stray is the sandbox, which lies beside the app container.
	app := belowMount(n.MemoryCgroup(t, n.PID(t, pod)))
	if prefix := app[:strings.LastIndex(app, ":")+1]; prefix == "" || !strings.HasPrefix(alert.Cgroup, prefix) {
		t.Errorf("the entry's cgroup should be like %s: %+v", app, alert)
	}
	expectEqual(t, "the entry's pod", alert.Pod, pod.Subject())
}
