package cli_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func TestMigrations(t *testing.T) {
	const (
		onCgroupfs  = "use kubelet-cgroupfs containerd-cgroupfs\npod shop/web tree=cgroupfs\n"
		movedByHand = onCgroupfs + "-- /var/lib/kubelet/config.yaml edited --\n" +
			"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupDriver: systemd\n"
		v1Argument = "systemd.unified_cgroup_hierarchy=0"
		onHybrid   = "host cgroup=hybrid\nboot " + v1Argument + "\npod shop/web\n"
		staleFlag  = "-- /etc/default/kubelet --\nKUBELET_EXTRA_ARGS=--v=2 --keep-terminated-pod-volumes=true\n"
	)
	grubSays := func(arguments string) string {
		return "-- /etc/default/grub --\nGRUB_CMDLINE_LINUX=\"" + arguments + "\"\n"
	}
	menuAt := func(name, arguments string) string {
		return "-- " + name + " --\nmenuentry 'Linux' {\n\tlinux /vmlinuz root=/dev/sda1 ro " + arguments + "\n}\n"
	}
	const (
		biosMenu = "/boot/grub/grub.cfg"
		efiMenu  = "/boot/efi/EFI/debian/grub.cfg"
	)
	toV2 := []string{`GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=1"`}
	withMenu := onHybrid + "folder /sys/firmware/efi\n" + grubSays(v1Argument) + menuAt(biosMenu, v1Argument)
	for _, test := range []struct {
		name, amendment, flags string
		status                 int
		// added are all the lines that the patch adds, and says are in order.
		added, says []string
	}{
		{
			name: "both to systemd", amendment: onCgroupfs, flags: "--to driver=systemd",
			added: []string{"SystemdCgroup = true", "cgroupDriver: systemd"},
			says:  []string{"GOAL", "drain", "restart containerd", "rmp", "restart kubelet", "find /sys/fs/cgroup/kubepods -depth"},
		},
		{
			name: "to systemd on v1", amendment: onCgroupfs + "host cgroup=v1\n", flags: "--to driver=systemd",
			added: []string{"SystemdCgroup = true", "cgroupDriver: systemd"}, says: []string{"for tree in /sys/fs/cgroup/*"},
		},
		{
			name: "a kubelet that was moved by hand stays", amendment: movedByHand, flags: "--to driver=systemd",
			added: []string{"SystemdCgroup = true"}, says: []string{"restart kubelet"},
		},
		{
			name: "to v2 through GRUB", amendment: onHybrid + grubSays("quiet "+v1Argument), flags: "--to cgroup=v2",
			added: []string{`GRUB_CMDLINE_LINUX="quiet systemd.unified_cgroup_hierarchy=1"`},
			says:  []string{"the patch and the steps do this", "grub-mkconfig -o /boot/grub/grub.cfg", "drain", "reboot", "uncordon"},
		},
		{
			name: "to v2 through the menu on the EFI partition", amendment: withMenu + menuAt(efiMenu, v1Argument),
			flags: "--to cgroup=v2", added: toV2,
			says: []string{"cp --backup=numbered " + efiMenu, "grub-mkconfig -o " + efiMenu, "reboot", "configfile"},
		},
		{
			name: "to v2 past a stub on the EFI partition", amendment: withMenu + "-- " + efiMenu + " --\nconfigfile $prefix/grub.cfg\n",
			flags: "--to cgroup=v2", added: toV2, says: []string{"grub-mkconfig -o " + biosMenu},
		},
		{
			name: "to v2 would lose arguments", flags: "--to cgroup=v2", status: 1, says: []string{"lose", "rd.luks.uuid,", "1", "secrets"},
			amendment: onHybrid + grubSays(v1Argument) + menuAt(biosMenu, "rd.luks.uuid=s3cret s3cret "+v1Argument),
		},
		{
			name: "to v2 would wake an argument", flags: "--to cgroup=v2", status: 1, says: []string{"turn", "isolcpus"},
			amendment: onHybrid + grubSays("isolcpus=1 "+v1Argument) + menuAt(biosMenu, v1Argument),
		},
		{
			name: "to v2 would boot another entry", flags: "--to cgroup=v2", status: 1, says: []string{"GRUB_DEFAULT"},
			amendment: onHybrid + grubSays(v1Argument) + "GRUB_DEFAULT=2\n" + menuAt(biosMenu, v1Argument),
		},
		{
			name: "to v2 beside a secret", amendment: onHybrid + grubSays("ds=s3cret "+v1Argument) + "GRUB_TIMEOUT=0\n", flags: "--to cgroup=v2",
			added: []string{`GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX systemd.unified_cgroup_hierarchy=1"`},
		},
		{
			name: "to v2 with a quiet mismatch", amendment: "use containerd-cgroupfs\n" + onHybrid + grubSays(v1Argument), flags: "--to cgroup=v2",
			added: []string{"SystemdCgroup = true", `GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=1"`},
		},
		{
			name: "to v2 with grubby", flags: "--to cgroup=v2", says: []string{"grubby --update-kernel=ALL", "reboot"},
			amendment: onHybrid + "-- /usr/sbin/grubby --\n-- /boot/loader/entries/a.conf --\noptions ro " + v1Argument + "\n",
		},
		{
			name: "to v2 on a Raspberry Pi", amendment: onHybrid + "-- /boot/firmware/cmdline.txt --\nrootwait " + v1Argument + "\n",
			flags: "--to cgroup=v2", added: []string{"rootwait systemd.unified_cgroup_hierarchy=1"},
		},
		{name: "to v2 without a boot loader", amendment: onHybrid, flags: "--to cgroup=v2", status: 1, says: []string{"kernel's command line"}},
		{
			name: "to v2 on an old kernel", amendment: onHybrid + "host kernel=4.19.0\n" + grubSays(v1Argument), flags: "--to cgroup=v2",
			status: 1, says: []string{"needs 5.8"},
		},
		{
			name: "to v2 with an old runtime", amendment: onHybrid + "versions 1.24.4 1.3.9\n" + grubSays(v1Argument), flags: "--to cgroup=v2",
			status: 1, says: []string{"upgrade containerd to 1.4"},
		},
		{
			name: "to v2 on Amazon Linux 2", amendment: onHybrid + "host kernel=5.10.245-241.976.amzn2.x86_64\n" + grubSays(v1Argument),
			flags: "--to cgroup=v2", status: 1, says: []string{"219"},
		},
		{
			name: "to v2 on RHEL 8", flags: "--to cgroup=v2", added: toV2,
			amendment: onHybrid + "host kernel=4.18.0-553.el8_10.x86_64\n" + grubSays(v1Argument) + "-- /usr/lib/systemd/libsystemd-shared-239.so --\n",
		},
		{
			name: "to v2 with a systemd that has no library", flags: "--to cgroup=v2", status: 1, says: []string{"systemd is 219"},
			amendment: onHybrid + grubSays(v1Argument) + "-- /usr/lib/systemd/systemd --\nsystemd 219 running\n",
		},
		{
			name: "to v2 on OpenShift", amendment: onHybrid + grubSays(v1Argument) + "-- /etc/os-release --\nID=rhcos\n",
			flags: "--to cgroup=v2", status: 1, says: []string{"cgroupMode"},
		},
		{
			name: "to v2 on a Flatcar that is told to stay", amendment: onHybrid + grubSays(v1Argument) + "-- /etc/flatcar-cgroupv1 --\n",
			flags: "--to cgroup=v2", status: 1, says: []string{"/etc/flatcar-cgroupv1"},
		},
		{name: "on v2 already", flags: "--to cgroup=v2", says: []string{"Nothing to fix"}},
		{name: "there already", flags: "--to driver=systemd", says: []string{"Nothing to fix"}},
		{name: "no systemd", amendment: "host init=openrc\n", flags: "--to driver=systemd", status: 1, says: []string{"does not run systemd"}},
		{
			name: "swap off", amendment: "use swap-tolerated\n-- /etc/fstab --\n/swap.img none swap sw 0 0\n", flags: "--to swap=off",
			added: []string{"#/swap.img none swap sw 0 0"}, says: []string{"swapoff -a"},
		},
		{
			name: "limited swap", amendment: "versions 1.30.3 1.7.24\nuse swap-tolerated\npod shop/web\n", flags: "--to swap=limited",
			added: []string{"memorySwap: {swapBehavior: LimitedSwap}"}, says: []string{"rmp", "restart kubelet"},
		},
		{
			name: "limited swap needs its gate and a device", flags: "--to swap=limited",
			added: []string{"failSwapOn: false", "featureGates: {NodeSwap: true}", "memorySwap: {swapBehavior: LimitedSwap}"},
			says:  []string{"until the node has swap"},
		},
		{name: "limited swap on v1", amendment: "host cgroup=v1\n", flags: "--to swap=limited", status: 1, says: []string{"only on cgroup v2"}},
		{
			name: "a flag that the upgrade removes", amendment: staleFlag, flags: "--upgrade-to kubelet=1.31",
			added: []string{"KUBELET_EXTRA_ARGS=--v=2"}, says: []string{"the patch and the steps fix this"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			n := testnode.Named(t, "../bases/stock", test.amendment)
			got := onNode(t, n)(append([]string{"fix"}, strings.Fields(test.flags)...)...)
			var added []string
			for line := range strings.Lines(got.stdout) {
				if strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "+++") {
					added = append(added, strings.TrimSpace(line[1:]))
				}
			}
			slices.Sort(added)
			if got.status != test.status || !slices.Equal(added, slices.Sorted(slices.Values(test.added))) || !inOrder(unwrapped(got.stderr), test.says) {
				t.Errorf("got status %d and\n%s%s", got.status, got.stdout, got.stderr)
			}
		})
	}
}

func inOrder(text string, parts []string) bool {
	for _, part := range parts {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}
