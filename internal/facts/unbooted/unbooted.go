// Package unbooted stands in for the kernel of a disk that is not booted: it
// works out what the first boot will find.
package unbooted

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/cgdoctor/cgdoctor/internal/facts/bootloader"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/facts/probe"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Is reports whether the files are those of a disk that nothing has booted. A
// chroot, or the container of a build, may show a /proc all the same.
func Is(files *host.Files) bool {
	if _, err := files.Stat("/proc/1"); host.Missing(err) {
		return true
	}
	if startsSystemd(files) && !kernel.HasSystemd(files) {
		return true
	}
	return files.Live() && isChroot(files)
}

// isChroot compares the root with that of PID 1, whose link only the kernel can follow.
func isChroot(files *host.Files) bool {
	ours, err := files.Locate("/")
	first, _ := files.Locate("/proc/1")
	ourRoot, ourErr := os.Stat(ours)
	itsRoot, itsErr := os.Stat(first + "/root/")
	return cmp.Or(err, ourErr, itsErr) == nil && !os.SameFile(ourRoot, itsRoot)
}

func startsSystemd(files *host.Files) bool {
	init, err := files.Resolve("/sbin/init")
	if err == nil || path.Base(init) == "systemd" {
		return path.Base(init) == "systemd"
	}
	// The initramfs or a boot argument names it.
	return slices.ContainsFunc([]string{"/usr/lib/systemd/system", "/lib/systemd/system", "/etc/systemd/system"},
		func(folder string) bool {
			_, err := files.Stat(folder)
			return !host.Missing(err)
		})
}

// FirstBoot is a disk as it will be just after its boot.
type FirstBoot struct {
	// Files have the kernel's command line, and otherwise nothing in /proc, /sys or /run.
	Files       *host.Files
	System      node.System
	Assumptions []string
}

// Read follows the disk's boot loader and init system.
func Read(files *host.Files) FirstBoot {
	files = files.Whole().WithFault(withoutRunningState)
	s := node.System{Systemd: startsSystemd(files), Swap: node.Swap{Known: true}}
	r := probe.New(files, node.Gap{What: "the kernel's arguments and the cgroup mode"}, &s.Gaps)
	installed, template := bootloader.Installed(r), bootloader.Template(r)
	line, systemd := installed, bootloader.ReadSystemd(r)
	if installed.Path == "" {
		line = template
	}
	s.BootArgs, s.Mode = line.Args, systemd.Mode(line.Args)
	if strings.HasSuffix(line.Path, "/cmdline.txt") {
		s.CmdlineFile = line.Path
	}
	assumptions := []string{fmt.Sprintf("only the disk is checked, and it is assumed to boot into cgroup %s: %s",
		s.Mode, describe(line, systemd))}
	if meant := systemd.Mode(template.Args); template.Path != "" && meant != s.Mode {
		assumptions = append(assumptions, fmt.Sprintf("%s asks for cgroup %s, but %s has not been generated from it since",
			template.Path, meant, installed.Path))
	}
	if slices.ContainsFunc(s.Gaps, func(gap node.Gap) bool { return gap.Blocking }) {
		s.Mode, assumptions = "", nil
	}
	s.NextMode, s.MissingControllers = s.Mode, bootloader.TurnedOff(s.BootArgs, s.Mode)

	made := map[string][]byte{"/proc/cmdline": []byte(strings.Join(s.BootArgs, " "))}
	if s.Systemd {
		made["/run/systemd/system/.booted"] = nil // programs know systemd by that folder
	}
	return FirstBoot{Files: files.WithOverlay(made), System: s, Assumptions: assumptions}
}

// withoutRunningState hides what a boot mounts over, or a build has mounted there.
func withoutRunningState(name string, _ host.Access) error {
	for _, folder := range []string{"/proc/", "/sys/", "/run/"} {
		if strings.HasPrefix(name+"/", folder) {
			return syscall.ENOENT
		}
	}
	return nil
}

func describe(line bootloader.CommandLine, systemd bootloader.Systemd) string {
	args := "it has no boot loader that gives the kernel arguments"
	switch {
	case len(line.Args) > 0:
		args = line.Path + " gives " + strings.Join(line.Args, " ")
	case line.Path != "":
		args = line.Path + " gives no argument about cgroups"
	}
	switch {
	case systemd.Version == 0:
		return args + ", and nothing shows a version of systemd"
	case systemd.Built != "":
		return fmt.Sprintf("%s, and systemd %d was built for %s", args, systemd.Version, systemd.Built)
	}
	return fmt.Sprintf("%s, and systemd is %d", args, systemd.Version)
}
