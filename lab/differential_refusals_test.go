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

const (
	// startedLine comes after the container manager has accepted the machine and its checkpoints.
	startedLine = "Starting Kubelet Plugin Manager"
	// untilStarted runs the kubelet as its unit would, and prints its log until it exits or has started.
	untilStarted = `. ` + node.KubeletFlagsPath + `; log=$(mktemp -u); mkfifo "$log"
		kubelet --config=` + node.KubeletConfigPath + ` $KUBELET_KUBEADM_ARGS >"$log" 2>&1 &
		sed '/` + startedLine + `/q' "$log"; kill -9 $! 2>/dev/null || :; wait`
	// freshMachine has what the kubelet wants, and no trace of an earlier one.
	freshMachine = `rm -f /var/lib/kubelet/*_manager_state
		sysctl -q vm.nr_hugepages=0 vm.overcommit_memory=1 vm.panic_on_oom=0 kernel.panic=10 kernel.panic_on_oops=1 \
			kernel.keys.root_maxkeys=1000000 kernel.keys.root_maxbytes=25000000`

	protected    = "protectKernelDefaults: true\n"
	staticMemory = "memoryManagerPolicy: Static\nkubeReserved: {memory: 200Mi}\n"
	staticCPUs   = "cpuManagerPolicy: static\nreservedSystemCPUs: \"0\"\n"
	strictOption = "cpuManagerPolicyOptions: {strict-cpu-reservation: \"true\"}\n"
)

// kubeletAttempt is one start. It finds the checkpoints of the attempts before it in its series.
type kubeletAttempt struct {
	sysctl, config, flag string
	// refusal is a part of the kubelet's error, or "" if it starts.
	refusal string
}

func reserving(limits string) string {
	return "reservedMemory: [{numaNode: 0, limits: {" + limits + "}}]\n"
}

var refusalSeries = []struct {
	name, release string
	attempts      []kubeletAttempt
}{
	{"sysctls", artifact.Kubelet130, []kubeletAttempt{
		{config: protected},
		{sysctl: "vm.overcommit_memory=0", config: protected, refusal: "vm/overcommit_memory"},
		{sysctl: "vm.overcommit_memory=1 vm.panic_on_oom=1", config: protected, refusal: "vm/panic_on_oom"},
		{sysctl: "vm.panic_on_oom=0 kernel.panic=11", config: protected, refusal: "kernel/panic,"},
		{sysctl: "kernel.panic=10 kernel.panic_on_oops=0", config: protected, refusal: "kernel/panic_on_oops"},
		{sysctl: "kernel.panic_on_oops=1 kernel.keys.root_maxkeys=2000000", config: protected, refusal: "root_maxkeys"},
		{sysctl: "kernel.keys.root_maxkeys=1000000 kernel.keys.root_maxbytes=26000000", config: protected, refusal: "root_maxbytes"},
		{config: protected, flag: "--protect-kernel-defaults=false"},
	}},
	{"reservedMemory", artifact.Kubelet134, []kubeletAttempt{
		{config: staticMemory, refusal: "is not equal"},
		{config: staticMemory + reserving("memory: 200Mi"), refusal: "is not equal"},
		{config: staticMemory + reserving("memory: 300Mi") + "evictionHard: {memory.available: 5%}\n", refusal: "is not equal"},
		{config: staticMemory + reserving("memory: 300Mi, hugepages-2Mi: 2Mi"), refusal: "is not equal"},
		{config: staticMemory + "reservedMemory: [{numaNode: 1, limits: {memory: 300Mi}}]\n", refusal: "does not exist"},
		{config: "memoryManagerPolicy: Static\nevictionHard: {nodefs.available: 1%}\n", refusal: "system reserved memory"},
		{config: reserving("memory: \"0\""), refusal: "may not be zero"},
		{config: reserving("cpu: \"1\""), refusal: "is not supported"},
		{flag: "--reserved-memory=0:memory=1Mi;0:memory=2Mi", refusal: "duplicate"},
		{config: "reservedMemory: [{numaNode: 1, limits: {memory: 1Mi}}]\n"},
	}},
	{"reservedMemory without the threshold", artifact.Kubelet130, []kubeletAttempt{
		{config: staticMemory + reserving("memory: 200Mi") + "evictionHard: {nodefs.available: 1%}\n"},
		{config: staticMemory + reserving("memory: 200Mi"), flag: "--experimental-allocatable-ignore-eviction"},
	}},
	{"memory checkpoint", artifact.Kubelet130, memoryCheckpointAttempts},
	{"memory checkpoint", artifact.Kubelet134, memoryCheckpointAttempts},
	{"strict CPUs", artifact.Kubelet130, []kubeletAttempt{{config: staticCPUs + strictOption, refusal: "strict-cpu-reservation"}}},
	{"strict CPUs turned on", artifact.Kubelet134, []kubeletAttempt{
		{config: strictOption, refusal: "unsupported options"},
		{config: staticCPUs + strictOption + "featureGates: {CPUManagerPolicyBetaOptions: false}\n", refusal: "strict-cpu-reservation"},
		{config: staticCPUs},
		{config: staticCPUs + strictOption, refusal: "invalid state"},
	}},
	{"strict CPUs turned off", artifact.Kubelet134, []kubeletAttempt{
		{config: staticCPUs + strictOption},
		{config: staticCPUs + strictOption},
		{config: staticCPUs, refusal: "invalid state"},
	}},
	{"names", artifact.Kubelet123, misnamedAttempts},
	{"names", artifact.Kubelet134, misnamedAttempts},
}

var memoryCheckpointAttempts = []kubeletAttempt{
	{sysctl: "vm.nr_hugepages=4", config: staticMemory + reserving("memory: 300Mi")},
	{config: staticMemory + reserving("memory: 300Mi")},
	{config: staticMemory + reserving("memory: 400Mi") + "systemReserved: {memory: 100Mi}\n", refusal: "machine state"},
	{sysctl: "vm.nr_hugepages=8", config: staticMemory + reserving("memory: 300Mi"), refusal: "machine state"},
}

var misnamedAttempts = []kubeletAttempt{
	{config: "systemReserved: {hugepages-2Mi: 2Mi}\n", refusal: "cannot reserve"},
	{config: "featureGates: {GracefulNodeShutdwn: true}\n", refusal: "unrecognized feature gate"},
}

// TestDifferentialRefusals holds check's verdict on a stopped kubelet against that
// kubelet's next start, where the machine or a checkpoint has a say in it.
func TestDifferentialRefusals(t *testing.T) {
	programs := map[string]string{}
	for _, series := range refusalSeries {
		programs[series.release] = artifact.Kubelet(t, series.release)
	}
	n := node.Boot(t, node.Spec{})
	for release, program := range programs {
		n.CopyIn(t, program, "/opt/kubelet-"+release)
	}
	daemon := doctor.Install(t, n.Guest)
	n.StartContainerd(t, node.Systemd)
	for _, series := range refusalSeries {
		t.Run(series.name+" "+series.release, func(t *testing.T) {
			n.Run(t, "ln -sf /opt/kubelet-"+series.release+" /usr/bin/kubelet\n"+freshMachine)
			for _, attempt := range series.attempts {
				attempt.compare(t, n, daemon, series.release)
			}
		})
	}
}

func (a kubeletAttempt) compare(t *testing.T, n *node.Node, daemon *doctor.Daemon, release string) {
	if a.sysctl != "" {
		n.Run(t, "sysctl -q "+a.sysctl)
	}
	flags := strings.Fields(a.flag)
	if release == artifact.Kubelet123 {
		flags = append(flags, "--container-runtime=remote")
	}
	n.ConfigureKubelet(t, node.Kubelet{Driver: node.Systemd, Config: a.config, Flags: flags})
	report, _ := daemon.Command(t, "check --kubelet-version "+release)
	var predicted []string
	for _, f := range report.Findings {
		if slices.Contains([]string{"config-invalid", "checkpoint-stale", "reserved-exceeds-capacity"}, f.ID) {
			predicted = append(predicted, fmt.Sprint(f.ID, f.Evidence))
		}
	}
	log := n.Run(t, untilStarted)
	started := strings.Contains(log, startedLine)
	what := fmt.Sprintf("%+q\npredicted %q\nstarted   %t %s", a, predicted, started, refusalIn(log))
	switch {
	case started != (a.refusal == "") || !strings.Contains(log, a.refusal):
		t.Errorf("the kubelet does not do what this case is for: %s\n%s", what, log[max(0, len(log)-2000):])
	case started != (len(predicted) == 0):
		t.Errorf("check is wrong: %s\n%s", what, n.Try(t, "cat /var/lib/kubelet/*_manager_state").Stdout)
	default:
		t.Log(what)
	}
}
