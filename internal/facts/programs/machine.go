package programs

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/facts/probe"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// readMachine adds to the next start's platform what the kubelet will find there.
// The gaps that it returns matter only to a kubelet that reserves something.
func (c *collection) readMachine(program node.Program) (unread []node.Gap) {
	about := node.Gap{What: "whether the reservations fit the machine", Area: node.CgroupArea, Topic: node.Capacity}
	r := probe.New(c.files, about, &unread)
	c.nextPlatform.OnlineCPUs, _ = r.Text("/sys/devices/system/cpu/online")
	meminfo, _ := r.Text("/proc/meminfo")
	c.nextPlatform.MemoryBytes = kernel.Meminfo(meminfo, "MemTotal").Or(0)
	if !program.Up() { // one that runs has got past them
		c.nextPlatform.LockedSysctl = c.lockedSysctl()
	}
	return unread
}

func reservesAnything(settings node.Settings) bool {
	return slices.ContainsFunc(settings.Keys(), func(key string) bool {
		isReservation := strings.Contains(key, "Reserved.") || key == "reservedSystemCPUs" || key == "evictionHard.memory.available"
		return isReservation && settings[key].From != node.FromDefault
	})
}

// absentNUMANodes returns the refusal of a memory manager that is to reserve memory on a NUMA node that the machine lacks.
func (c *collection) absentNUMANodes() []node.Problem {
	settings, version := c.Kubelet.Next.Settings, c.Kubelet.NextVersion
	isStatic := settings.Get("memoryManagerPolicy").Is("Static") && !kubelet.Gate(settings, "MemoryManager", version).Is("false")
	if !isStatic || c.options.FirstBoot != "" || version.Compare(pastKnownKubelets) >= 0 {
		return nil
	}
	about := node.Gap{What: "whether the machine has the NUMA nodes of reservedMemory", Area: node.DriverArea}
	listed, _ := probe.New(c.files, about, &c.Gaps).Text("/sys/devices/system/node/online")
	online, isRead := kubelet.CPUs(listed) // the kernel writes both lists alike
	if !isRead || online.Sign() == 0 {
		return nil
	}
	setting := settings.Get("reservedMemory")
	reserved, _ := kubelet.ReservedMemory(setting.Or("unknown"))
	absent := math.MaxInt
	for resource := range reserved {
		if resource.Node >= 0 && online.Bit(resource.Node) == 0 {
			absent = min(absent, resource.Node)
		}
	}
	if absent == math.MaxInt {
		return nil
	}
	return []node.Problem{{
		Kind: node.Refused, Place: setting.Place,
		Message: fmt.Sprintf("reservedMemory names NUMA node %d, and the machine has only %s", absent, listed),
		Remedy: node.Remedy{Advice: fmt.Sprintf("add the memory that reservedMemory has for NUMA node %d to that of node %d, and remove the entry: %s",
			absent, online.TrailingZeroBits(), setting.Source())},
	}}
}
