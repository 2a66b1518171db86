package host_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

func TestAReadingAsksOnceAboutEachPath(t *testing.T) {
	large := strings.Repeat("x", host.MaxConfigBytes)
	disk := hosttest.Files(t, map[string]string{"/etc/small": "a", "/etc/large": large, "/proc/uptime": "1"})
	asked := map[string]int{}
	files, forget := disk.WithFault(func(name string, access host.Access) error {
		if access != host.Linked || name == "/etc" {
			asked[name]++
		}
		return nil
	}).Remembering()
	for range 2 {
		traced, trace := files.Traced()
		for name, want := range map[string]string{"/etc/small": "a", "/etc/large": large, "/proc/uptime": "1"} {
			content, err := traced.ReadFile(name)
			if string(content) != want || trace.Paths()[name] != host.Read {
				t.Fatalf("%s: got %.10q and %v, with the trace %v", name, content, err, trace.Paths())
			}
			clear(content) // it is the caller's own
		}
		if _, err := files.Stat("/etc/missing"); !host.Missing(err) {
			t.Errorf("got %v for a missing file", err)
		}
	}
	if want := map[string]int{"/etc": 1, "/etc/small": 1, "/etc/large": 2, "/proc/uptime": 2}; !maps.Equal(asked, want) {
		t.Errorf("the disk was asked %v, want %v", asked, want)
	}

	forget()
	root, _ := disk.Locate("/")
	for _, content := range []string{"b", "c"} {
		if err := hosttest.Write(root, "/etc/small", content); err != nil {
			t.Fatal(err)
		}
		if got, err := files.ReadFile("/etc/small"); string(got) != content {
			t.Errorf("after the reading, got %q and %v, want %q", got, err, content)
		}
	}
}
