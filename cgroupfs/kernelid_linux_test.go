package cgroupfs_test

import (
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
)

func TestRootIDPairsTheHierarchyWithTheInode(t *testing.T) {
	folder := func(inode uint64) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeDir, Sys: &syscall.Stat_t{Ino: inode}}
	}
	hierarchy, err := cgroupfs.Discover(fstest.MapFS{
		"proc/1/mountinfo":      {Data: []byte("30 1 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n")},
		"proc/1/cgroup":         {Data: []byte("7:cpuset:/\n4:cpu,cpuacct:/init.scope\n0::/init.scope\n")},
		"sys/fs/cgroup/cpu":     folder(81),
		"sys/fs/cgroup/pids":    folder(82),
		"sys/fs/cgroup/unified": folder(83),
	})
	if err != nil {
		t.Fatal(err)
	}
	if id, err := hierarchy.RootID(hierarchy.Main); err != nil || id != (cgroupfs.KernelID{Hierarchy: 4, Cgroup: 81}) {
		t.Errorf("v1: got %+v and error %v", id, err)
	}
	v2 := cgroupfs.Mount{Point: "/sys/fs/cgroup/unified"}
	if id, err := hierarchy.RootID(v2); err != nil || id != (cgroupfs.KernelID{Cgroup: 83}) {
		t.Errorf("v2: got %+v and error %v", id, err)
	}
	unlisted := cgroupfs.Mount{Point: "/sys/fs/cgroup/pids", Controllers: []string{"pids"}}
	if id, err := hierarchy.RootID(unlisted); err == nil {
		t.Errorf("a hierarchy that PID 1 is not in was taken for %+v", id)
	}
}
