package node

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
)

// SwapFile is the file that SwapOn uses.
const SwapFile = "/swapfile"

// SwapOn turns on 512 MiB of swap.
func (n *Node) SwapOn(t testing.TB) {
	t.Helper()
	n.Run(t, fmt.Sprintf("[ -e %[1]s ] || { fallocate -l 512M %[1]s; chmod 600 %[1]s; mkswap %[1]s; }; swapon %[1]s", SwapFile))
}

// SwapOff undoes SwapOn.
func (n *Node) SwapOff(t testing.TB) {
	t.Helper()
	n.Run(t, "swapoff "+SwapFile)
}

func (n *Node) unified() bool { return n.Spec.Cgroup == guest.V2 }

// MemoryCgroup returns the directory of a process's memory cgroup.
func (n *Node) MemoryCgroup(t testing.TB, pid int) string {
	t.Helper()
	membership := n.ReadFile(t, fmt.Sprintf("/proc/%d/cgroup", pid))
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if n.unified() && fields[0] == "0" {
			return "/sys/fs/cgroup" + fields[2]
		}
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			return "/sys/fs/cgroup/memory" + fields[2]
		}
	}
	t.Fatalf("process %d has no memory cgroup:\n%s", pid, membership)
	return ""
}

// WaitForMemory waits until a cgroup holds that much anonymous memory.
func (n *Node) WaitForMemory(t testing.TB, cgroup string, mebibytes int) {
	t.Helper()
	key := "rss"
	if n.unified() {
		key = "anon"
	}
	guest.Eventually(t, "memory to fill in "+cgroup, func() error {
		// The counter is batched, and can stay a little short.
		if held := n.memoryStat(t, cgroup, key); held < int64(mebibytes-1)<<20 {
			return fmt.Errorf("it holds %d bytes", held)
		}
		return nil
	})
}

// Reclaim pushes a cgroup's memory to swap from outside that cgroup, and waits
// until its counter shows that. On v2 it first lifts the cgroup's swap limit.
func (n *Node) Reclaim(t testing.TB, cgroup string) {
	t.Helper()
	n.reclaim(t, cgroup, func(path, value string) { n.WriteControl(t, path, value) })
}

// ReclaimFrom is Reclaim by a process in the memory cgroup reclaimer, in whose
// context the kernel's tracepoints then fire.
func (n *Node) ReclaimFrom(t testing.TB, cgroup, reclaimer string) {
	t.Helper()
	n.reclaim(t, cgroup, func(path, value string) {
		// memory.reclaim fails when it frees less than was asked for.
		n.Run(t, fmt.Sprintf("echo $$ >'%s/cgroup.procs'; echo %s >'%s' || :", reclaimer, value, path))
	})
}

func (n *Node) reclaim(t testing.TB, cgroup string, write func(path, value string)) {
	t.Helper()
	file, value := "/memory.force_empty", "1"
	if n.unified() {
		file, value = "/memory.reclaim", "1G"
		n.WriteControl(t, cgroup+"/memory.swap.max", "max")
	}
	guest.Eventually(t, cgroup+" to swap", func() error {
		write(cgroup+file, value)
		if n.SwapBytes(t, cgroup) == 0 {
			return fmt.Errorf("its counter is 0 after writing %s", file)
		}
		return nil
	})
}

// SwapBytes returns the kernel's count of a cgroup's swap.
func (n *Node) SwapBytes(t testing.TB, cgroup string) int64 {
	t.Helper()
	if !n.unified() {
		return n.memoryStat(t, cgroup, "total_swap")
	}
	return parseCount(t, n.ReadFile(t, cgroup+"/memory.swap.current"))
}

func (n *Node) memoryStat(t testing.TB, cgroup, key string) int64 {
	t.Helper()
	for line := range strings.Lines(n.ReadFile(t, cgroup+"/memory.stat")) {
		if value, found := strings.CutPrefix(line, key+" "); found {
			return parseCount(t, value)
		}
	}
	t.Fatalf("%s/memory.stat has no %s", cgroup, key)
	return 0
}

func parseCount(t testing.TB, text string) int64 {
	t.Helper()
	count, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	must(t, err)
	return count
}
