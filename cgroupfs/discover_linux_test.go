package cgroupfs

import (
	"strings"
	"testing"
	"testing/fstest"
)

const (
	v2Line      = "30 21 0:25 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"
	tmpfsLine   = "31 21 0:26 / /sys/fs/cgroup ro - tmpfs tmpfs ro,mode=755\n"
	unifiedLine = "32 31 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
	systemdLine = "33 31 0:28 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,xattr,release_agent=/bin/x,name=systemd\n"
	memoryLine  = "34 31 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
	ciliumLine  = "90 26 0:25 / /run/cilium/cgroupv2 rw - cgroup2 none rw\n"
)

func withMounts(table string) fstest.MapFS {
	return fstest.MapFS{"proc/1/mountinfo": {Data: []byte(table)}}
}

func TestDiscover(t *testing.T) {
	for name, test := range map[string]struct {
		table string
		mode  Mode
		point string
	}{
		"v2":                      {v2Line, V2, "/sys/fs/cgroup"},
		"v2 after a second mount": {ciliumLine + v2Line, V2, "/sys/fs/cgroup"},
		"v2 with one v1 mount":    {v2Line + "91 30 0:40 / /sys/fs/cgroup/net_cls rw - cgroup net_cls rw,net_cls\n", V2, "/sys/fs/cgroup"},
		"v2 mounted over v1":      {tmpfsLine + memoryLine + v2Line, V2, "/sys/fs/cgroup"},
		"v2 elsewhere alone":      {ciliumLine, V2, "/run/cilium/cgroupv2"},
		"hybrid":                  {tmpfsLine + unifiedLine + systemdLine + memoryLine, Hybrid, "/sys/fs/cgroup/memory"},
		"v1":                      {tmpfsLine + systemdLine + memoryLine, V1, "/sys/fs/cgroup/memory"},
		"v1 with an agent's v2":   {tmpfsLine + memoryLine + ciliumLine, V1, "/sys/fs/cgroup/memory"},
		"v1 mounted over v2":      {v2Line + tmpfsLine + memoryLine, V1, "/sys/fs/cgroup/memory"},
		"v1 without memory":       {tmpfsLine + systemdLine, V1, "/sys/fs/cgroup/systemd"},
		"v1 with kind's bind":     {tmpfsLine + "95 34 0:29 /kubelet /sys/fs/cgroup/memory/kubelet rw - cgroup cgroup rw,memory\n" + memoryLine, V1, "/sys/fs/cgroup/memory"},
		"among bad lines":         {"cgroup nonsense\n\n1 2 3\n" + v2Line + "95 26 0:70 / /x rw - 9p C: rw,path=a b\n", V2, "/sys/fs/cgroup"},
	} {
		t.Run(name, func(t *testing.T) {
			h, err := Discover(withMounts(test.table))
			if err != nil {
				t.Fatal(err)
			}
			if h.Mode != test.mode || h.Main.Point != test.point {
				t.Errorf("got %s at %s, want %s at %s", h.Mode, h.Main.Point, test.mode, test.point)
			}
		})
	}
}

func TestDiscoverAssumesNothing(t *testing.T) {
	for name, root := range map[string]fstest.MapFS{"no table": {}, "no cgroup mount": withMounts(tmpfsLine)} {
		if h, err := Discover(root); err == nil || !strings.Contains(err.Error(), "proc/1/mountinfo") {
			t.Errorf("%s: got %+v and error %v, want an error that names the table", name, h, err)
		}
	}
}

func TestCgroupOf(t *testing.T) {
	const kindMemory = "34 31 0:29 /docker/ab /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
	for name, test := range map[string]struct{ table, memberships, want string }{
		"v2":                    {v2Line, "1:net_cls:/\n0::/system.slice/a:b.service\n", "/system.slice/a:b.service"},
		"v2 root":               {v2Line, "0::/\n", "/"},
		"hybrid follows memory": {unifiedLine + memoryLine, "4:cpu:/x\n3:memory:/y\n0::/z\n", "/y"},
		"nested v1":             {kindMemory, "3:memory:/docker/ab/kubelet\n", "/kubelet"},
		"nested v1 root":        {kindMemory, "3:memory:/docker/ab\n", "/"},
		"a sibling node":        {kindMemory, "3:memory:/docker/abc/kubelet\n", ""},
		"outside the namespace": {v2Line, "0::/../other\n", ""},
		"no such hierarchy":     {memoryLine, "0::/\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			root := withMounts(test.table)
			root["proc/7/cgroup"] = &fstest.MapFile{Data: []byte(test.memberships)}
			h, err := Discover(root)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := h.CgroupOf(7); got != test.want || (err == nil) != (test.want != "") {
				t.Errorf("got %q and error %v, want %q", got, err, test.want)
			}
		})
	}
}

func FuzzDiscover(f *testing.F) {
	f.Add(tmpfsLine+unifiedLine+systemdLine+memoryLine, "3:memory:/y\n")
	f.Add(v2Line, "0::/a\n")
	f.Fuzz(func(t *testing.T, table, memberships string) {
		root := withMounts(table)
		root["proc/7/cgroup"] = &fstest.MapFile{Data: []byte(memberships)}
		h, err := Discover(root)
		if err != nil {
			return
		}
		if (h.Mode == V2) != (h.Main.Controllers == nil) {
			t.Errorf("mode %s with main mount %+v", h.Mode, h.Main)
		}
		if cgroup, err := h.CgroupOf(7); err == nil && !strings.HasPrefix(cgroup, "/") {
			t.Errorf("the cgroup %q is not absolute", cgroup)
		}
	})
}
