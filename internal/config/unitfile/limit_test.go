package unitfile_test

import (
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

func TestLimit(t *testing.T) {
	files := hosttest.Files(t, map[string]string{
		"/etc/systemd/system/old.service":             "[Service]\nMemoryMax=infinity\nMemoryLimit=1G\n",
		"/etc/systemd/system/lifted.service":          "[Service]\nMemoryMax=20M\n",
		"/etc/systemd/system/lifted.service.d/a.conf": "[Service]\nMemoryMax=\n",
		"/etc/systemd/system/runtime.slice":           "[Slice]\nMemoryMax=1G\nMemoryMax=2G\n",
	})
	for unit, want := range map[string]string{
		"old.service": "MemoryLimit=1G", "runtime.slice": "MemoryMax=2G", "lifted.service": "", "kubepods": "",
	} {
		got, err := unitfile.Limit(files, unit, unitfile.MemoryMaxKeys...)
		if err != nil || got.Text != want || want != "" && got.Place.Line != 3 {
			t.Errorf("%s: got %+v and %v, want %q", unit, got, err, want)
		}
	}
}
