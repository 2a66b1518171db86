package collector

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/schedule"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// traced is a followed node with a kernel that tells who writes.
type traced struct {
	*followed
	kernel *fakeKernel
}

func trace(t *testing.T, root string) traced {
	kernel := newFakeKernel()
	return traced{followNode(t, stoppedNode(), WatchOptions{Options: Options{Root: root}, attach: kernel.attach}), kernel}
}

func inUnit(name string) bpf.Actor {
	return bpf.Actor{PID: 100 + len(name), Comm: "sh", Script: "/opt/" + name + ".sh", Cgroup: "/system.slice/" + name + ".service"}
}

func (f traced) writeAs(unit, name, content string) {
	f.write(name, content)
	f.kernel.events <- bpf.Event{Kind: bpf.FileWrite, Path: name, Actor: inUnit(unit)}
}

func (f *followed) change() report.Change {
	f.Helper()
	change, ok := f.nextChange()
	if !ok {
		f.Fatal("no change was recorded")
	}
	return change
}

func units(actors []report.Actor) string {
	var names []string
	for _, actor := range actors {
		names = append(names, actor.Unit)
	}
	return strings.Join(names, " ")
}

func TestAFindingNamesTheOneChangeThatRaisedIt(t *testing.T) {
	t.Parallel()
	f := trace(t, "")
	if err := os.Remove(f.root + containerdConfig); err != nil {
		t.Fatal(err)
	}
	f.kernel.events <- bpf.Event{Kind: bpf.FileRemove, Path: containerdConfig, Actor: inUnit("gpu-prep")}
	f.writeAs("tuner", kubeletConfig, kubeletHeader+"cgroupDriver: systemd\nmaxPods: 20\n")

	raised := f.expect(report.Raised, report.DriverMismatch).Finding
	if text := strings.Join(raised.Evidence, "\n"); units(raised.Actors) != "gpu-prep.service" || !strings.Contains(text, "/opt/gpu-prep.sh") {
		t.Errorf("got %+v", raised)
	}
	if standing := f.Report().Findings[0]; units(standing.Actors) != "gpu-prep.service" {
		t.Errorf("the report has %+v", standing)
	}
	if deleted := f.change(); deleted.Action != report.Deleted || !slices.Contains(deleted.Raised, report.DriverMismatch) {
		t.Errorf("got %+v", deleted)
	}
	if other := f.change(); fmt.Sprint(other.Settings) != "[maxPods: not set -> 20]" || len(other.Raised) > 0 {
		t.Errorf("got %+v", other)
	}
}

func TestAfterLostEventsNobodyIsNamed(t *testing.T) {
	t.Parallel()
	f := trace(t, "")
	f.kernel.dropped.Add(1)
	f.writeAs("second", containerdConfig, withSystemdCgroup("false"))
	if change := f.change(); len(change.Actors) > 0 {
		t.Errorf("got %+v", change)
	}
}

func TestAnEditThroughAHardLinkIsJudged(t *testing.T) {
	t.Parallel()
	root := writeNode(t, stoppedNode())
	if err := os.Link(root+containerdConfig, root+"/sys/link"); err != nil {
		t.Fatal(err)
	}
	f := followNode(t, nil, WatchOptions{Options: Options{Root: root}})
	f.write("/sys/link", withSystemdCgroup("false"))
	f.expect(report.Raised, report.DriverMismatch)
}

func TestTheUsualFilesOfANodeThatHasNotJoinedAreFollowed(t *testing.T) {
	t.Parallel()
	const name = "/etc/kubernetes/kubelet/config.json"
	contents := stoppedNode()
	delete(contents, "/etc/systemd/system/kubelet.service")
	contents[name] = `{"maxPods": 58}`
	f := trace(t, writeNode(t, contents))
	f.writeAs("bootstrap", name, `{"maxPods": 110}`)
	if change := f.change(); fmt.Sprint(change.Settings) != "[maxPods: 58 -> 110]" || units(change.Actors) != "bootstrap.service" {
		t.Errorf("got %+v", change)
	}
}

func TestSwaponIsNamedInItsFinding(t *testing.T) {
	t.Parallel()
	f := trace(t, "")
	f.write("/proc/swaps", "Filename Type Size Used Priority\n/dev/dm-1 partition 1024 0 -2\n")
	f.kernel.events <- bpf.Event{Kind: bpf.Swapon, Path: "/dev/mapper/swap", Actor: inUnit("waagent")}
	if raised := f.expect(report.Raised, report.SwapBlocksKubelet); units(raised.Finding.Actors) != "waagent.service" {
		t.Errorf("got %+v", raised)
	}
	if change := f.change(); change.What() != "swap /dev/dm-1 turned on" {
		t.Errorf("got %+v", change)
	}
}

// runningNode returns the root of a healthy node whose programs run.
func runningNode(t *testing.T) string {
	return testnode.Named(t, "kubeadm").Root(t)
}

func TestAnEditLeavesTheRunningValuesKnown(t *testing.T) {
	t.Parallel()
	const name = "/var/lib/kubelet/config.yaml"
	f := trace(t, runningNode(t))
	policy := f.Report().Swap.Policy
	original, err := os.ReadFile(f.root + name)
	if err != nil || policy == nil {
		t.Fatalf("got the policy %v and error %v", policy, err)
	}
	f.writeAs("tuner", name, string(original)+"podLogsDir: /var/log/pods\ncgroupsPerQOS: true\nfailSwapOn: false\nmaxPods: 54\n")
	pending := f.expect(report.Raised, report.RestartPending).Finding
	if pending.Summary != "kubelet has not loaded a change to failSwapOn, maxPods" || units(pending.Actors) != "tuner.service" {
		t.Errorf("got %+v", pending)
	}
	if !strings.Contains(pending.Evidence[1], "maxPods is 110 now, and 54") {
		t.Errorf("got the evidence %q", pending.Evidence)
	}
	if now := f.Report().Swap.Policy; now == nil || *now != *policy {
		t.Errorf("the running policy has become %v", now)
	}
	f.writeAs("tuner", name, string(original))
	f.expect(report.Cleared, report.RestartPending)
}

func TestALimitThatIsWrittenIsRecorded(t *testing.T) {
	t.Parallel()
	root := runningNode(t)
	r, err := Inspect(t.Context(), Options{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	pod := r.Pods[0]
	limit := "/sys/fs/cgroup" + pod.Cgroup + "/pids.max"
	f := trace(t, root)
	f.kernel.events <- bpf.Event{Kind: bpf.Mkdir, Cgroup: pod.Cgroup}
	for _, write := range []struct{ unit, value string }{{"containerd", "100"}, {"agent", "100"}, {"agent", "200"}} {
		f.write(limit, write.value+"\n")
		f.kernel.events <- bpf.Event{Kind: bpf.LimitWrite, Cgroup: pod.Cgroup, Path: "pids.max", Actor: inUnit(write.unit)}
		time.Sleep(schedule.Quiet)
	}
	change := f.change()
	if got := units(change.Actors); got != "agent.service" {
		t.Errorf("the writer's unit is %q", got)
	}
	if change.Path != limit || change.Pod != pod.Namespace+"/"+pod.Name || fmt.Sprint(change.Settings) != "[pids.max: 100 -> 200]" {
		t.Errorf("the set-up and a write of the same value are no change, but got %+v", change)
	}
}
