package host

import (
	"strings"

	"github.com/moby/sys/mountinfo"
)

// ParseMounts returns the mounts of a mountinfo file whose mount point is wanted. It
// goes line by line, because one bad line fails the library's whole parse.
func ParseMounts(table string, isWanted func(point string) bool) (mounts []*mountinfo.Info) {
	const pointField = 4
	for line := range strings.Lines(table) {
		// A node has thousands of mounts. Only a point with an escape in it must be parsed to be compared.
		fields := strings.SplitN(line, " ", pointField+2)
		if len(fields) <= pointField {
			continue
		}
		if point := fields[pointField]; !strings.Contains(point, `\`) && !isWanted(point) {
			continue
		}
		parsed, err := mountinfo.GetMountsFromReader(strings.NewReader(line), nil)
		if err == nil && len(parsed) == 1 && isWanted(parsed[0].Mountpoint) {
			mounts = append(mounts, parsed[0])
		}
	}
	return mounts
}
