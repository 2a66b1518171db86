package kernel

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/facts/probe"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

func readSwap(files *host.Files, s *node.System) {
	content, err := files.ReadKernelFile("/proc/swaps")
	if host.Missing(err) && files.Live() {
		err = nil // a kernel built without swap
	}
	var totalsUnread []node.Gap
	meminfo, _ := probe.New(files, aboutTotals, &totalsUnread).Text("/proc/meminfo")
	total := Meminfo(meminfo, "SwapTotal")
	if err == nil && len(content) == 0 && total.Positive() { // tar copies the files of /proc so
		err = errors.New("/proc/swaps is empty, but /proc/meminfo shows swap")
	}
	if err == nil {
		s.Swap.Devices, err = parseSwaps(string(content))
	}
	s.Swap.MemoryBytes, s.Swap.TotalBytes = Meminfo(meminfo, "MemTotal").Or(0), total.Or(0)
	if s.Swap.On() {
		s.Swap.Available = Meminfo(meminfo, "MemAvailable")
		s.Gaps = append(s.Gaps, totalsUnread...)
	}
	ruledOut := host.Missing(err) && total.Is(0)
	if s.Swap.Known = err == nil || ruledOut; !s.Swap.Known {
		s.Gaps = append(s.Gaps, node.Gap{What: "whether swap is on", Why: err.Error(), Blocking: true})
	}
}

func parseSwaps(content string) ([]node.SwapDevice, error) {
	var devices []node.SwapDevice
	for i, line := range strings.Split(strings.TrimSpace(content), "\n")[1:] {
		fields := strings.Fields(line)
		if len(fields) < 5 {
			return nil, fmt.Errorf("/proc/swaps:%d: expected 5 fields, found %d", i+2, len(fields))
		}
		size, _ := strconv.ParseUint(fields[len(fields)-3], 10, 54)
		used, _ := strconv.ParseUint(fields[len(fields)-2], 10, 54)
		devices = append(devices, node.SwapDevice{
			Path: UnescapeOctal(fields[0]), SizeBytes: size << 10, UsedBytes: used << 10,
		})
	}
	return devices, nil
}

var octalEscape = regexp.MustCompile(`\\[0-3][0-7][0-7]`)

// UnescapeOctal undoes the kernel's and fstab's spelling of white space in a path.
func UnescapeOctal(field string) string {
	return octalEscape.ReplaceAllStringFunc(field, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 8, 8)
		return string([]byte{byte(code)})
	})
}

// Meminfo returns one figure of /proc/meminfo, such as "MemTotal".
func Meminfo(meminfo, key string) node.Bytes {
	for line := range strings.Lines(meminfo) {
		if !strings.HasPrefix(line, key) {
			continue
		}
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == key+":" {
			if kib, err := strconv.ParseUint(fields[1], 10, 54); err == nil {
				return node.Measured(kib << 10)
			}
		}
	}
	return node.Bytes{}
}

// lacksSwapCounters reports whether the memory controller works and keeps no swap figures.
func lacksSwapCounters(r probe.Reader, h *cgroupfs.Hierarchy, swapOn bool) bool {
	if h.Mode != cgroupfs.V2 {
		if !swapOn { // then no finding rests on it, and the root's memory.stat is slow to read
			return false
		}
		stat, _ := r.Fields(path.Join(h.Main.Point, "memory.stat"))
		return slices.Contains(stat, "rss") && !slices.Contains(stat, "total_swap")
	}
	// The real root has neither file, so ask its first child that has memory figures.
	for _, entry := range r.List(h.Main.Point) {
		folder := path.Join(h.Main.Point, entry.Name())
		if entry.IsDir() && r.Exists(folder+"/memory.current") {
			// Looking again rules out that the cgroup has just been removed.
			return r.Absent(folder+"/memory.swap.current") && r.Exists(folder+"/memory.current")
		}
	}
	return false
}
