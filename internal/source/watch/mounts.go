package watch

import (
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// mountsSeen holds the ids of the mounts at each point that an interest has.
type mountsSeen struct {
	interest interest
	ids      map[string][]int
}

// Remounted returns the watched paths, and the folders above them, that have been
// mounted over or unmounted since the last call. inotify tells of neither.
func (w *Files) Remounted() []string {
	table, err := w.files.ReadKernelFile("/proc/1/mountinfo")
	if err != nil {
		return nil // the scan reports that
	}
	before, now := w.mounts, mountsSeen{interest: w.interest, ids: map[string][]int{}}
	for point := range before.ids {
		now.ids[point] = nil
	}
	for _, mount := range host.ParseMounts(string(table), now.interest.has) {
		now.ids[mount.Mountpoint] = append(now.ids[mount.Mountpoint], mount.ID)
	}
	var changed []string
	for point, ids := range now.ids {
		if before.interest.has(point) && now.interest.has(point) && !slices.Equal(ids, before.ids[point]) {
			changed = append(changed, point)
		}
		if ids == nil {
			delete(now.ids, point)
		}
	}
	w.mounts = now
	return changed
}
