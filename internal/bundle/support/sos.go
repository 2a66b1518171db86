package support

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/systemdunit"
)

// sosFolders are copied whole, and sosFiles if they are there. All lie at their own paths.
var (
	sosFolders = strings.Fields(`sys/fs/cgroup etc/containerd etc/kubernetes etc/crio/crio.conf.d var/snap/microk8s/*/args`)
	sosFiles   = strings.Fields(`etc/systemd lib/systemd/system usr/lib/systemd/system run/systemd/system run/systemd/generator*
		etc/default etc/sysconfig etc/fstab etc/os-release usr/lib/os-release etc/docker/daemon.json etc/crio/crio.conf
		var/lib/kubelet/config.yaml var/lib/kubelet/kubeadm-flags.env var/lib/kubelet/*_manager_state boot/config-*
		proc/cgroups proc/swaps proc/meminfo proc/vmstat proc/stat proc/cmdline proc/1/mountinfo proc/*/status proc/*/cgroup
		proc/sys/kernel/hostname proc/sys/kernel/osrelease sys/devices/system/cpu/online
		proc/sys/vm/overcommit_memory proc/sys/vm/panic_on_oom proc/sys/kernel/panic* proc/sys/kernel/keys/root_max*`)
)

var sos = kind{
	Archive: node.Archive{
		Kind: "an sos report", KeepsTimes: true,
		Lacks: "pods' names, scripts, the limits that were asked for, workloads' files, and the files of k3s, RKE2 and k0s",
	},
	mark: "sos_commands",
	keeps: slices.Concat(sosFolders, sosFiles, strings.Fields(`sos_commands/process/ps_axo_flags* sos_commands/process/ps_auxwww*
		sos_commands/dpkg/dpkg_-l sos_commands/rpm/package-data sos_commands/systemd/systemctl_show_*service* sos_commands/crio/crictl_info
		sos_commands/containerd/containerd_config_dump sos_commands/crio/crio_config sos_commands/snap/snap_list*`)),
	logs: []string{"sos_commands/*/journalctl_*--unit_kubelet"},
	load: loadSos,
}

func loadSos(b *builder) {
	for name, entry := range b.kept {
		if inside, isIn := strings.CutPrefix(name, b.top); isIn && !within(inside, "sos_commands") {
			b.Entries["/"+inside] = entry
		}
	}
	b.addParents()
	for _, folder := range sosFolders {
		b.whole = append(b.whole, "/"+folder)
	}
	if b.has("/proc/sys/kernel/osrelease") { // the same plugin copies these
		b.whole = append(b.whole, "/etc/default", "/etc/sysconfig")
		b.folder("/etc/default")
		b.folder("/etc/sysconfig")
	}
	dump := b.text("sos_commands/containerd/containerd_config_dump")
	if dump != "" {
		b.lacks("/etc/containerd")
	}

	processes := parsePS(b.text("sos_commands/process/ps_axo_flags*"))
	if len(processes) == 0 {
		processes = parsePS(b.text("sos_commands/process/ps_auxwww*"))
	}
	b.addProcesses(processes)
	installed := b.text("sos_commands/dpkg/dpkg_-l") + b.text("sos_commands/rpm/package-data")
	b.addPackages(installed)
	if version := versionAfter("kubelet", b.text("sos_commands/snap/snap_list*")); version.Known() {
		b.versions["kubelet"] = version
	}
	// A file that a plugin would have copied is truly absent, if that plugin ran. Docker's does not for moby-engine.
	if b.versions["dockerd"].Known() && !strings.Contains(installed, "moby-engine") {
		b.lacks("/etc/docker/daemon.json")
	}
	if b.has("/etc/crio/crio.conf.d") || b.text("sos_commands/crio/crio_config") != "" {
		b.lacks("/etc/crio/crio.conf", "/etc/crio/crio.conf.d")
	}
	b.addCRIInfo(b.text("sos_commands/crio/crictl_info"))
	b.addServices(b.text("sos_commands/systemd/systemctl_show_*service*"))
	b.addLastError("kubelet.service", "snap.kubelet.daemon.service", "snap.k8s.kubelet.service")
	b.forgetCleaningTimes()
}

// forgetCleaningTimes drops the time of each file that is newer than the list of processes. "sos clean" has rewritten it.
func (b *builder) forgetCleaningTimes() {
	for name, entry := range b.Entries {
		if b.listed.IsZero() || !entry.Modified.After(b.listed) || withinAny(name, []string{"/proc", "/sys"}) {
			continue
		}
		entry.Modified = time.Time{}
		b.Entries[name] = entry
		const assumption = "files that are newer than the report itself, as after \"sos clean\", are assumed to be as the programs loaded them"
		if entry.Type.IsRegular() && withinAny(name, []string{"/etc", "/var"}) && len(b.Archive.Assumptions) == 0 {
			b.Archive.Assumptions = []string{assumption}
			b.Answers.Recorded = b.listed
		}
	}
}

const (
	maxServices     = 10_000
	maxServiceBytes = 256 << 10
)

// addServices reads "systemctl show". It leaves out what systemd holds of a unit that waits for a reload.
func (b *builder) addServices(listing string) {
	for paragraph := range strings.SplitSeq(listing, "\n\n") {
		if len(paragraph) > maxServiceBytes || !strings.Contains(paragraph, "Id=") {
			continue
		}
		if len(b.Answers.Services) == maxServices {
			break
		}
		values := map[string]string{}
		for line := range strings.Lines(paragraph) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			values[key] = value
		}
		number := func(key string) int64 { n, _ := strconv.ParseInt(values[key], 10, 53); return n }
		unit := systemdunit.Unit{
			Name: values["Id"], ActiveState: values["ActiveState"], SubState: values["SubState"], Restart: values["Restart"],
			Restarts: uint32(number("NRestarts")), ExitStatus: int32(number("ExecMainStatus")), NeedsReload: values["NeedDaemonReload"] == "yes",
			Result: values["Result"], Signaled: values["ExecMainCode"] == "2" || values["ExecMainCode"] == "3",
			Started: time.Duration(number("ExecMainStartTimestampMonotonic")) * time.Microsecond,
			Exited:  time.Duration(number("ExecMainExitTimestampMonotonic")) * time.Microsecond,
		}
		if unit.Name != "" {
			b.Answers.Services[unit.Name] = ask.Reply[systemdunit.Service]{Value: systemdunit.Service{Unit: unit}}
		}
	}
}
