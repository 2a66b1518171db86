//go:build lab && labfull

package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// TestRuntimeDecides has a kubelet that asks the runtime for the driver, and
// asks only at its start. So the files disagree on a healthy node, and agree on
// a broken one.
func TestRuntimeDecides(t *testing.T) {
	n := node.Boot(t, node.Spec{Kubelet: artifact.Kubelet134, Containerd2: true})
	daemon := doctor.Install(t, n.Guest)
	w := startWatch(t, daemon, doctor.Options{Flags: []string{noPolling}})
	n.StartContainerd(t, node.Systemd)
	n.StartKubelet(t, node.Kubelet{Driver: node.Cgroupfs})
	web := node.Pod{Namespace: "shop", Name: "web"}
	n.StartPods(t, web)
	expectMentions(t, "the pod's cgroup", n.MemoryCgroup(t, n.PID(t, web)), "/kubepods.slice/")

	written := settingInFile(t, n, node.KubeletConfigPath, "cgroupDriver", node.Cgroupfs)
	served := w.waitHealthy(t, web)
	checked, exitStatus := w.Command(t, "check")
	expectEqual(t, "the exit status of check", exitStatus, 0)
	for name, report := range map[string]doctor.Report{"the daemon": served, "check": checked} {
		expectEqual(t, "the kubelet's driver for "+name, report.Kubelet.Driver.Value, "systemd")
		expectEqual(t, "its source for "+name, report.Kubelet.Driver.From, "runtime")
		expectEqual(t, "the runtime's driver for "+name, report.Runtime.Driver.Value, "systemd")
		if !slices.ContainsFunc(report.FindingsOf("setting-ignored"), func(finding doctor.Finding) bool {
			return strings.Contains(finding.Text(), fmt.Sprintf("%s:%d", written.Path, written.Line))
		}) {
			t.Errorf("%s does not say that the kubelet's own setting has no effect: %+v", name, report.Findings)
		}
	}
	w.expectProblems(t)

	n.ConfigureContainerd(t, node.Cgroupfs)
	w.WaitAlert(t, w.since, "driver-mismatch-on-restart", doctor.Raised)
	n.Run(t, "systemctl restart containerd")
	mismatch := change{id: "driver-mismatch", subject: "node", severity: "critical"}
	_, served = w.expectRaised(t, mismatch)
	checked, exitStatus = w.Command(t, "check")
	expectEqual(t, "the exit status of check", exitStatus, 1)
	for name, report := range map[string]doctor.Report{"the daemon": served, "check": checked} {
		expectEqual(t, "the verdict of "+name, report.Verdict, "critical")
		expectEqual(t, "the number of mismatches for "+name, len(report.FindingsOf(mismatch.id)), 1)
		expectEqual(t, "the kubelet's driver for "+name, report.Kubelet.Driver.Value, "systemd")
		expectEqual(t, "the kubelet's next driver for "+name, report.Kubelet.NextDriver.Value, "cgroupfs")
		expectEqual(t, "the runtime's driver for "+name, report.Runtime.Driver.Value, "cgroupfs")
	}

	// The alarm is a true one: the next pod lands outside its cgroup.
	n.AddPods(t, node.Pod{Namespace: "shop", Name: "late"})
	n.WaitFor(t, `[ -n "$(`+findStrayCgroups+`)" ]`)
	w.expectProblems(t, "driver-mismatch-on-restart", mismatch.id)
}
