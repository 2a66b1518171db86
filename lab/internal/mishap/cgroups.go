package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func scopeName(number int) string { return "cri-containerd-" + containerID(number) + ".scope" }

func churn(parent string, count int) error {
	folder, err := unix.Open(parent, unix.O_DIRECTORY, 0)
	for i := 0; i < count && err == nil; i++ {
		name := scopeName(i)
		if err = unix.Mkdirat(folder, name, 0o755); err == nil {
			err = unix.Unlinkat(folder, name, unix.AT_REMOVEDIR)
		}
	}
	return err
}

// pod is the pod "crowd/podN", as a kubelet on the systemd driver would lay it out.
type pod struct {
	parent string
	number int
}

func (p pod) uid() string { return fmt.Sprintf("%032x", p.number) }

func (p pod) cgroup() string {
	return fmt.Sprintf("%s/%s-pod%s.slice", p.parent, strings.TrimSuffix(path.Base(p.parent), ".slice"), p.uid())
}

func (p pod) container() string { return p.cgroup() + "/" + scopeName(p.number) }

func (p pod) start() (*exec.Cmd, error) {
	if err := errors.Join(
		os.MkdirAll(fmt.Sprintf("/var/log/pods/crowd_pod%d_%s", p.number, p.uid()), 0o755),
		os.WriteFile(fmt.Sprintf("/var/log/containers/pod%d_crowd_app-%s.log", p.number, containerID(p.number)), nil, 0o644),
		control(p.parent+"/cgroup.subtree_control", "+memory"),
		os.Mkdir(p.cgroup(), 0o755),
		control(p.cgroup()+"/cgroup.subtree_control", "+memory"),
		os.Mkdir(p.container(), 0o755),
		control(p.container()+"/memory.swap.max", "0"),
	); err != nil {
		return nil, err
	}
	folder, err := os.Open(p.container())
	if err != nil {
		return nil, err
	}
	process := exec.Command("busybox", "sleep", "2147483647")
	process.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())}
	return process, errors.Join(process.Start(), folder.Close())
}

func runPods(parent string, count int) error {
	processes := make([]*exec.Cmd, count)
	for i := range processes {
		var err error
		if processes[i], err = (pod{parent, i}).start(); err != nil {
			return err
		}
	}
	err := hold()
	for i, process := range processes {
		err = errors.Join(err, process.Process.Kill())
		_ = process.Wait() // it can only say that the process was killed
		err = errors.Join(err, os.Remove(pod{parent, i}.container()), os.Remove(pod{parent, i}.cgroup()))
	}
	return err
}

func squeeze(parent string, count int) error {
	for i := range count {
		if err := control(pod{parent, i}.container()+"/memory.swap.max", "max"); err != nil {
			return err
		}
	}
	for swapped := 0; swapped < count; {
		amount, err := os.ReadFile(pod{parent, swapped}.container() + "/memory.swap.current")
		if err != nil {
			return err
		}
		if string(amount) != "0\n" {
			swapped++
		} else if err := control(parent+"/memory.reclaim", "1G"); err != nil && !errors.Is(err, unix.EAGAIN) {
			return err
		}
	}
	return nil
}

// control writes with one system call: os.WriteFile would retry on the EAGAIN
// of a reclaim that falls short.
func control(name, value string) error {
	fd, err := unix.Open(name, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(value))
		err = errors.Join(err, unix.Close(fd))
	}
	if err != nil {
		return fmt.Errorf("write %q to %s: %w", value, name, err)
	}
	return nil
}
