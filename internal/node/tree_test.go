package node

import (
	"slices"
	"testing"
)

func TestCensus(t *testing.T) {
	pod := func(name string, swap Bytes, containers ...Container) *Pod {
		return &Pod{Name: name, Root: PodRoot{Driver: Systemd}, Swap: swap, Containers: containers}
	}
	var census Census
	for _, p := range []*Pod{
		pod("plain", Measured(0), // a sandbox is given no limit
			Container{Sandbox: true, Alive: true, Driver: Systemd, Started: 5, SwapLimit: Measured(NoLimit)},
			Container{Name: "app", Alive: true, Driver: Systemd, Started: 9}),
		pod("exited", Measured(0), Container{Driver: Cgroupfs, Started: 20, SwapLimit: Measured(NoLimit)}),
		pod("stray", Measured(0), Container{Alive: true, Driver: Cgroupfs, Started: 7}),
		pod("unmeasured", Bytes{}),
		pod("swapping", Measured(0), Container{Driver: Systemd, SwapEvent: true}),
		pod("unlimited", Measured(0), Container{Name: "app", Alive: true, Configured: true, Driver: Systemd, Started: 1, SwapLimit: Measured(NoLimit)}),
	} {
		census.Add(p, p.Tally())
	}
	var notable []string
	for _, p := range census.Notable {
		notable = append(notable, p.Name)
	}
	if want := []string{"stray", "unmeasured", "swapping", "unlimited"}; !slices.Equal(notable, want) {
		t.Errorf("the notable pods are %v, want %v", notable, want)
	}
	if len(census.Pods) != 6 || census.Alive != 4 || census.Newest.Name != "plain" {
		t.Errorf("got %d pods and %d live containers, the newest in %s", len(census.Pods), census.Alive, census.Newest.Name)
	}
}

func TestAPodIsGoneAlsoWhenAnotherTakesItsPlace(t *testing.T) {
	census := func(cgroups string) *Census {
		var c Census
		for _, cgroup := range cgroups {
			c.Pods = append(c.Pods, &Pod{Cgroup: string(cgroup)})
		}
		return &c
	}
	for now, want := range map[string]string{"bdf": "", "abcdefg": "", "": "bdf", "bef": "d", "adg": "bf", "bd": "f"} {
		got := ""
		for _, pod := range census(now).Gone(census("bdf")) {
			got += pod.Cgroup
		}
		if got != want {
			t.Errorf("from bdf to %s: got %q, want %q", now, got, want)
		}
	}
}
