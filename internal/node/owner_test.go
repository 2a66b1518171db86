package node

import "testing"

func TestUnitOf(t *testing.T) {
	n := Node{System: System{Systemd: true}, Programs: Programs{ActiveUnits: []string{"containerd.service", "cpu.slice", "kubepods.slice", "system.slice"}}}
	for cgroup, want := range map[string]UnitOwner{
		"/kubepods.slice":                            {"kubepods.slice", true, true},
		"/_cpu.slice":                                {"cpu.slice", true, true},
		"/kubepods/pod1":                             {"-.slice", false, true},
		"/kubepods.slice/kubepods-by-hand.slice":     {"kubepods.slice", false, true},
		"/system.slice/containerd.service/cpu.slice": {"containerd.service", false, true},
	} {
		if got := n.UnitOf(cgroup); got != want {
			t.Errorf("%s: got %+v, want %+v", cgroup, got, want)
		}
	}
	n.ActiveUnits = nil
	if got := n.UnitOf("/kubepods.slice"); got.Confirmed {
		t.Errorf("without systemd's word, got %+v", got)
	}
}
