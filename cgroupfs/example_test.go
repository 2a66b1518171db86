package cgroupfs_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
)

// kindNode stands in for os.DirFS("/"), or os.DirFS("/host") in a pod.
var kindNode = fstest.MapFS{
	"proc/1/mountinfo": {Data: []byte("30 21 0:25 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")},
	"proc/4711/cgroup": {Data: []byte("0::/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod12_34.slice\n")},
	"sys/fs/cgroup/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod12_34.slice/cgroup.procs": {},
}

// A node agent finds the pod root, and the pod of a process.
func Example() {
	hierarchy, err := cgroupfs.Discover(kindNode)
	if err != nil {
		log.Fatal(err)
	}
	if root, err := hierarchy.PodRoot(); err == nil {
		fmt.Println("pods are under", hierarchy.Main.Point+root)
	}
	if cgroup, err := hierarchy.CgroupOf(4711); err == nil {
		owner, _ := hierarchy.Identify(cgroup)
		fmt.Println("process 4711 is in the", owner.PodQoS, "pod", owner.PodUID)
	}
	// Output:
	// pods are under /sys/fs/cgroup/kubelet.slice/kubelet-kubepods.slice
	// process 4711 is in the guaranteed pod 12-34
}
