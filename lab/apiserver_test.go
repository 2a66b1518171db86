//go:build lab && labfull

package lab

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// TestLimitedSwap holds the expected limits to those that the kubelet sets. It
// needs an API server, since static pods get no swap.
func TestLimitedSwap(t *testing.T) {
	c := node.BootCluster(t, node.Spec{})
	daemon := doctor.Install(t, c.Guest)
	c.SwapOn(t)
	c.StartContainerd(t, node.Systemd)
	c.WaitForAPI(t)
	c.StartKubelet(t, node.Kubelet{
		Driver: node.Systemd, Flags: []string{node.JoinCluster},
		Config: "failSwapOn: false\nmemorySwap:\n  swapBehavior: LimitedSwap\n",
	})
	w := startWatch(t, daemon, doctor.Options{Flags: []string{noPolling}})
	w.expectBPF(t, c.Node, false)

	memory := func(quantity string) map[string]string { return map[string]string{"memory": quantity} }
	cache := node.Pod{Namespace: "default", Name: "cache", Requests: memory("200Mi"), Limits: memory("400Mi"), HoldMiB: heldMiB}
	decimal := node.Pod{Namespace: "default", Name: "decimal", Requests: memory("0.123G")}
	atLimit := node.Pod{Namespace: "default", Name: "at-limit", Limits: memory("100M")} // not whole pages
	cpuOnly := node.Pod{Namespace: "default", Name: "cpu-only", Requests: map[string]string{"cpu": "10m"}}
	pods := []node.Pod{cache, decimal, atLimit, cpuOnly}
	c.CreatePods(t, pods...)
	c.WaitFor(t, fmt.Sprintf(`[ "$(ls /var/log/containers | wc -l)" = %d ]`, len(pods)))

	table := map[string]doctor.PodSwap{}
	for _, row := range w.Swap(t) {
		table[row.FullName()] = row
	}
	for _, pod := range pods {
		set := doctor.Limit(strings.TrimSpace(c.ReadFile(t, c.MemoryCgroup(t, c.PID(t, pod))+"/memory.swap.max")))
		row := table[pod.Subject()]
		app := row.Container("app")
		t.Logf("%s has the limit %s: %s", pod.Name, set, app.Rule)
		expectEqual(t, "the class of "+pod.Name, row.QoS, "burstable")
		expectEqual(t, "the limit of "+pod.Name, app.LimitBytes, set)
		expectEqual(t, "the expected limit of "+pod.Name, app.ExpectedLimitBytes, set)
		expectEqual(t, "whether "+pod.Name+" gets swap", set != "0", pod.Requests["memory"] != "")
	}
	w.waitHealthy(t, pods...)

	// Reclaim would lift the limit.
	cgroup := c.MemoryCgroup(t, c.PID(t, cache))
	c.WriteControl(t, cgroup+"/memory.reclaim", "1G")
	alert := w.expectChange(t, change{id: "pod-swapping", subject: cache.Subject(), triggers: []string{"ebpf"}}, doctor.Raised)
	if alert.IsProblem() {
		t.Errorf("swap that policy allows is no problem: %+v", alert)
	}
	checked, exitStatus := w.Command(t, "check")
	expectEqual(t, "the exit status of check", exitStatus, 0)
	for _, report := range []doctor.Report{w.Report(t), checked} {
		if found := report.FindingsOf("pod-swapping"); len(found) != 1 || found[0].Subject != cache.Subject() || found[0].Severity != "info" {
			t.Errorf("want one swapping pod, %s, as info: %+v", cache.Subject(), found)
		}
	}
	w.expectProblems(t)

	// Only a daemon that knows the request can fault a finite limit.
	c.WriteControl(t, cgroup+"/memory.swap.max", "256M")
	w.WaitReport(t, "the loosened limit to be noticed", func(report doctor.Report) bool { return report.Verdict == "warning" })
	w.expectProblems(t, "pod-swapping")
}
