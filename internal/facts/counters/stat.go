package counters

import (
	"io/fs"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// statKeys are the names of the lines of memory.stat that cover a cgroup and all below it.
var statKeys = map[version]struct{ anonymous, file, prefix string }{
	v1: {"total_rss", "total_cache", "total_"},
	v2: {"anon", "file", ""},
}

// MemoryUse reads what a cgroup's memory is made of.
func (r Reader) MemoryUse(cgroup string) (node.MemoryUse, error) {
	stat, err := r.Table(cgroup, "memory.stat")
	if err != nil {
		return node.MemoryUse{}, err
	}
	return r.memoryUse(cgroup, stat)
}

func (r Reader) memoryUse(cgroup string, stat Table) (node.MemoryUse, error) {
	keys := statKeys[r.version]
	use := node.MemoryUse{
		Anonymous: stat.Get(keys.anonymous).Or(0), File: stat.Get(keys.file).Or(0), Tmpfs: stat.Get(keys.prefix + "shmem").Or(0),
		ActiveCache: stat.Get(keys.prefix + "active_file").Or(0), InactiveCache: stat.Get(keys.prefix + "inactive_file").Or(0),
	}
	used, err := r.Read(cgroup, MemoryUsed)
	if cgroup == "/" && host.Missing(err) { // v2's own root has no total, and the kubelet takes this sum
		if !stat.Get(keys.file).Known() {
			return use, &fs.PathError{Op: "read", Path: r.Path(cgroup, "memory.stat"), Err: fs.ErrNotExist}
		}
		use.Used = use.Anonymous + use.File
		return use, nil
	}
	use.Used = used.Or(0)
	return use, err
}

// MemoryUseAtKill splits up what a cgroup used as one of its processes was killed. Its tmpfs, cache and
// kernel memory outlast the victim, so the rest of that figure was anonymous, however late they are read.
func (r Reader) MemoryUseAtKill(cgroup string, used uint64) (node.MemoryUse, error) {
	stat, err := r.Table(cgroup, "memory.stat")
	if err != nil {
		return node.MemoryUse{}, err
	}
	use, err := r.memoryUse(cgroup, stat)
	use.Used = used
	use.Anonymous = node.Less(used, use.File+r.kernelMemory(cgroup, stat))
	return use, err
}

// kernelMemory is the kernel's own count of what it holds for a cgroup, or 0. While a
// process exits, MemoryUse takes for the kernel's the pages that are about to be freed.
func (r Reader) kernelMemory(cgroup string, stat Table) (bytes uint64) {
	if r.version == v1 {
		return r.Keyed(r.Path(cgroup, "memory.kmem.usage_in_bytes"), "").Or(0)
	}
	for _, key := range []string{"slab", "kernel_stack", "pagetables", "percpu", "vmalloc"} {
		bytes += stat.Get(key).Or(0)
	}
	return stat.Get("kernel").Or(bytes) + stat.Get("sock").Or(0) // that line is there from Linux 5.18
}

// MajorFaults counts the pages that a cgroup's processes had to wait for, since it was made.
func (r Reader) MajorFaults(cgroup string) (node.Count, error) {
	stat, err := r.Table(cgroup, "memory.stat")
	return stat.Get(statKeys[r.version].prefix + "pgmajfault"), err
}
