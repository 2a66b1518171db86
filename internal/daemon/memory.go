package daemon

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// settleMemory lets go of what only the start needed, and then locks the rest.
func settleMemory() {
	debug.FreeOSMemory()                        // attaching eBPF leaves some 10 MB of garbage
	smaps, _ := os.ReadFile("/proc/self/smaps") // the daemon works without it
	for _, region := range programRegions(string(smaps)) {
		// The pages stay in the page cache, and those that are used again come back at once.
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, region.start, region.end-region.start, unix.MADV_DONTNEED)
	}
	lockMemory()
}

type region struct{ start, end uintptr }

// programRegions returns the mappings of files that are read-only and hold no page of the
// process's own, such as one that the loader has relocated. Dropping their pages loses nothing.
func programRegions(smaps string) (regions []region) {
	var current region
	isReadOnlyFile := false
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		switch {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			isFile := len(fields) > 5 && strings.HasPrefix(fields[5], "/")
			isReadOnlyFile = err == nil && isFile && slices.Contains([]string{"r--p", "r-xp"}, fields[1])
		case isReadOnlyFile && len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0":
			regions = append(regions, current)
		}
	}
	return regions
}

// lockMemory keeps the pages that this process has touched in RAM, so that it
// still answers while the node thrashes. cgroup v1 has no way to forbid swap,
// and v2's does not cover program text. It does nothing under a memlock limit,
// where locking would make later allocations fail.
func lockMemory() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur == unix.RLIM_INFINITY {
		_ = unix.Mlockall(unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT) // the daemon works without it
	}
}

const timerSlack = 2 * time.Millisecond

// staySmall keeps the machine's size and settings from adding to the daemon's memory and CPU time.
func staySmall() {
	// The kernel would fill the gaps of a heap that has shrunk, to make huge pages of it.
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) // the daemon works without it
	// While any goroutine runs, Go's monitor thread wakes every 20 µs, which took a fifth of a poll's CPU
	// time. Slack delays only timers, and no wake-up by an event. It is not set in a build with cgo.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(timerSlack.Nanoseconds()), 0)
	// What lasts is spread among the garbage of a scan, and keeps those pages. So a lower peak is a smaller heap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	// Go holds memory and threads for each CPU that it may use. With fewer than
	// four, an alert waits for a poll's goroutines to be preempted.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(4)
	}
}

const (
	burstBytes = 2 << 20
	// calmBytes between two beats leave room for scrapes.
	calmBytes = 4 << 20
)

// trimmer gives memory back after a busy spell. Left to itself, an idle Go
// program keeps it for minutes.
type trimmer struct{ atLastBeat, atLastTrim uint64 }

func (t *trimmer) beat() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated := sample[0].Value.Uint64()
	if allocated-t.atLastTrim > burstBytes && allocated-t.atLastBeat < calmBytes {
		t.atLastTrim = allocated
		debug.FreeOSMemory()
	}
	t.atLastBeat = allocated
}
