package unitfile

import (
	"path"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// MemoryMaxKeys are systemd's names for a unit's memory limit.
var MemoryMaxKeys = []string{"MemoryMax", "MemoryLimit"}

// Limit returns the line that sets a limit on a unit's cgroup, as "KEY=VALUE", or
// the zero Word. Each key is a name for that limit. Its errors are those of Values.
func Limit(files *host.Files, unit string, keys ...string) (node.Word, error) {
	section, hasCgroup := map[string]string{".service": "Service", ".slice": "Slice", ".scope": "Scope"}[path.Ext(unit)]
	if !hasCgroup {
		return node.Word{}, nil
	}
	for _, key := range keys {
		values, err := Values(files, unit, section, key)
		if err != nil {
			return node.Word{}, err
		}
		if len(values) == 0 {
			continue
		}
		if last := values[len(values)-1]; last.Text != "" && last.Text != "infinity" {
			return node.Word{Text: key + "=" + last.Text, Place: last.Place}, nil
		}
	}
	return node.Word{}, nil
}
