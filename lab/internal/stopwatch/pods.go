package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cgdoctor/cgdoctor/lab/internal/agent"
)

const (
	burstable   = "/sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice"
	systemSlice = "/sys/fs/cgroup/system.slice"
	// programs holds links to busybox, which give the processes their names.
	programs = "/run/stopwatch"
)

// standIn is a numbered pod that has cgroups, processes and log names as the
// kubelet and containerd would make them, but that neither of them knows.
type standIn int

func (p standIn) uid() string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", int(p)) }

func (p standIn) slice() string {
	return "kubepods-burstable-pod" + strings.ReplaceAll(p.uid(), "-", "_") + ".slice"
}

func (p standIn) cgroup() string { return filepath.Join(burstable, p.slice()) }

func (p standIn) containerID(name string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(p.uid()+name)))
}

func (p standIn) containerCgroup(name string) string {
	return filepath.Join(p.cgroup(), "cri-containerd-"+p.containerID(name)+".scope")
}

// makePods makes those of the first j.rounds stand-ins that do not exist yet.
func makePods(j job) (series, error) {
	if err := errors.Join(os.MkdirAll(programs, 0o755), os.MkdirAll("/var/log/containers", 0o755)); err != nil {
		return nil, err
	}
	for _, name := range []string{"pause", "app"} {
		if err := os.Symlink("/bin/busybox", filepath.Join(programs, name)); err != nil && !os.IsExist(err) {
			return nil, err
		}
	}
	for p := range standIn(j.rounds) {
		if _, err := os.Stat(p.cgroup()); err == nil {
			continue
		}
		if err := p.create(); err != nil {
			return nil, err
		}
	}
	return series{}, nil
}

func (p standIn) create() error {
	if err := os.Mkdir(p.cgroup(), 0o755); err != nil {
		return err
	}
	controllers, err := os.ReadFile(p.cgroup() + "/cgroup.controllers")
	if err != nil {
		return err
	}
	return errors.Join(
		writeControl(p.cgroup()+"/cgroup.subtree_control", "+"+strings.Join(strings.Fields(string(controllers)), " +")),
		p.startContainer("pause"),
		p.startContainer("app"),
		writeControl(p.containerCgroup("app")+"/memory.swap.max", "0"),
		p.writeLogs())
}

func (p standIn) startContainer(name string) error {
	if err := os.Mkdir(p.containerCgroup(name), 0o755); err != nil {
		return err
	}
	cgroup, err := os.Open(p.containerCgroup(name))
	if err != nil {
		return err
	}
	_, err = syscall.ForkExec(filepath.Join(programs, name), []string{"sleep", "2147483647"},
		&syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: true, UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}})
	return errors.Join(err, cgroup.Close())
}

// writeLogs makes the link's target too, or the kubelet would remove the link.
func (p standIn) writeLogs() error {
	name := fmt.Sprintf("stand-in-%d", int(p))
	log := fmt.Sprintf("/var/log/pods/bench_%s_%s/app/0.log", name, p.uid())
	return errors.Join(
		os.MkdirAll(filepath.Dir(log), 0o755),
		os.WriteFile(log, nil, 0o640),
		os.Symlink(log, fmt.Sprintf("/var/log/containers/%s_bench_app-%s.log", name, p.containerID("app"))))
}

// writeControl writes to a cgroup's file. A short memory.reclaim is no error.
func writeControl(path, value string) error {
	return agent.Agent{}.WriteControl(agent.File{Path: path, Data: []byte(value)}, nil)
}
