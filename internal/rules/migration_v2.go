package rules

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// The least that Kubernetes supports on cgroup v2. Before 244, systemd cannot delegate cpuset.
var kernelForV2 = release(5, 8)

const systemdForV2 = 244

// toCgroupV2 needs the node read with its boot loader, and as after that upgrade.
func toCgroupV2(n *node.Node) (Finding, error) {
	if n.System.Mode == cgroupfs.V2 {
		return Finding{}, nil
	}
	if advice := n.ToCgroupV2; advice != "" {
		return Finding{Summary: "move the node to cgroup v2", Plan: plan.Plan{Remedies: []node.Remedy{{Advice: advice}}}}, nil
	}
	if err := lacksForV2(n); err != nil {
		return Finding{}, err
	}
	f, boot := Finding{Summary: "move the node to cgroup v2"}, n.Boot
	if n.System.Nested || n.System.WSL || !n.System.Systemd || boot.Mode == "" {
		_, byHand := leaveV1(n)
		f.Plan.Remedies = byHand.Remedies[1:] // the first is the preview, which this is
		if boot.Unread != "" {
			return f, errors.New("the boot loader's files could not be read: " + boot.Unread)
		}
		return f, nil
	}
	if boot.Unsafe != "" {
		return f, errors.New(boot.Unsafe)
	}
	// What only escapes its limits on v1 does not run at all on v2.
	if differ(n.Kubelet.NextDriver, n.Runtime.NextDriver) {
		f.Plan = alignDrivers(n, node.Systemd)
	}
	f.Plan.Merge(plan.Plan{Reboot: true})
	if boot.Systemd == 0 {
		f.Plan.Remedies = append(f.Plan.Remedies, node.Remedy{
			Advice:  fmt.Sprintf("go on only if systemd is %d or later; its files do not show the version", systemdForV2),
			Command: node.Command{"systemctl", "--version"},
		})
	}
	for _, remedy := range []node.Remedy{boot.ToV2, boot.Backup, boot.Install} {
		if remedy.Advice != "" {
			f.Plan.Remedies = append(f.Plan.Remedies, remedy)
		}
	}
	if boot.Restore != "" {
		f.Plan.Notes = append(f.Plan.Notes, boot.Restore)
	}
	return f, nil
}

// lacksForV2 names the first prerequisite that the node is not known to have.
func lacksForV2(n *node.Node) error {
	k, r := &n.Kubelet, cmp.Or(n.NextRuntime, &n.Runtime)
	kernel, _ := node.ParseVersion(n.Identity.Kernel) // one that is not known is left to the boot
	// RHEL 8 has what is needed ported back to its kernel 4.18 and systemd 239.
	isRHEL8 := strings.Contains(n.Identity.Kernel, ".el8")
	switch {
	case n.System.Mode == "":
		return errors.New("the present cgroup mode is not known")
	case !k.NextVersion.Known() || !r.NextVersion.Known():
		return errors.New("it is not known whether the kubelet and the runtime are new enough " +
			"(give --kubelet-version and --runtime-version)")
	case strings.Contains(n.Identity.Kernel, ".amzn2."):
		return errors.New("the systemd of Amazon Linux 2 is 219, which cannot mount cgroup v2: replace the node with one of Amazon Linux 2023")
	case isRHEL8:
	case kernel.Known() && kernel.Compare(kernelForV2) < 0:
		return fmt.Errorf("the kernel is %s, and Kubernetes needs 5.8 for cgroup v2", n.Identity.Kernel)
	case n.System.Systemd && n.Boot.Systemd != 0 && n.Boot.Systemd < systemdForV2:
		return fmt.Errorf("systemd is %d, and gives pods cpuset on cgroup v2 only from %d", n.Boot.Systemd, systemdForV2)
	}
	for _, program := range []versioned{
		{"kubelet", k.NextVersion, kubeletMilestones}, {string(r.Name), r.NextVersion, runtimeMilestones[r.Name]},
	} {
		if program.before(program.addsCgroupV2) {
			return fmt.Errorf("%s predates cgroup v2: %s", program, program.upgrade(program.addsCgroupV2).Advice)
		}
	}
	return nil
}
