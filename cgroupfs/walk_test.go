package cgroupfs

import (
	"errors"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"
)

func withCgroups(t *testing.T, cgroups ...string) *Hierarchy {
	t.Helper()
	root := withMounts(v2Line)
	for _, cgroup := range cgroups {
		root["sys/fs/cgroup"+cgroup] = &fstest.MapFile{Mode: fs.ModeDir}
	}
	h, err := Discover(root)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestWalkFindsContainersWhereverTheyLand(t *testing.T) {
	placed, stray := podSlice+"/cri-containerd-"+id+".scope", "/system.slice/containerd.service/"+strayName
	h := withCgroups(t, placed+podDir+"/"+id, stray, "/system.slice/docker-"+id+".scope"+podDir+"/"+id)
	var containers []string
	err := h.Walk("/", func(cgroup string, owner Owner) {
		if owner.ContainerID != "" {
			containers = append(containers, cgroup)
		}
	})
	if want := []string{placed, stray}; err != nil || !slices.Equal(containers, want) {
		t.Errorf("got %q and error %v, want %q", containers, err, want)
	}
}

func TestPodRootIgnoresALeftoverTree(t *testing.T) {
	for want, cgroups := range map[string][]string{
		"/kubepods.slice": {"/kubepods/pod1", "/kubepods/pod2", podSlice + "/docker-" + id + ".scope"},
		"/kubepods":       {podDir, "/kubepods.slice/kubepods-burstable.slice"},
	} {
		if got, err := withCgroups(t, cgroups...).PodRoot(); got != want {
			t.Errorf("got %q and error %v, want %s", got, err, want)
		}
	}
	if _, err := withCgroups(t, "/system.slice").PodRoot(); !errors.Is(err, ErrNoPodRoot) {
		t.Errorf("without a kubelet's tree, got error %v", err)
	}
}
