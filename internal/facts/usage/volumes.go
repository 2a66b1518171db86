package usage

import (
	"path"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// WithVolumes returns the parts of a pod's memory. It names the pod's memory-backed volumes if tmpfs is a large part.
func WithVolumes(files *host.Files, use node.MemoryUse, podUID string) *report.MemoryParts {
	parts := use.Parts()
	if podUID == "" || use.Tmpfs < use.Used/4 {
		return &parts
	}
	table, _ := files.ReadKernelFile("/proc/1/mountinfo") // the volumes then go unnamed
	isVolume := func(point string) bool {
		return strings.HasSuffix(path.Dir(point), "/pods/"+podUID+"/volumes/kubernetes.io~empty-dir")
	}
	for _, mount := range host.ParseMounts(string(table), isVolume) {
		if mount.FSType == "tmpfs" {
			parts.Volumes = append(parts.Volumes, path.Base(mount.Mountpoint))
		}
	}
	return &parts
}
