package support_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/cgdoctor/cgdoctor/internal/bundle/support"
	"github.com/cgdoctor/cgdoctor/internal/bundle/support/supporttest"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// repacked returns the files of testdata/archives/repacked that match a pattern.
func repacked(t testing.TB, pattern string) []string {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(testnode.Testdata(t), "archives/repacked", pattern))
	if len(names) == 0 {
		t.Fatal("no file matches", pattern)
	}
	return names
}

func contentOf(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func openContent(t *testing.T, content []byte) (*support.Node, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "archive")
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return support.Open(t.Context(), name, nil)
}

// sameNode leaves out /proc/stat, which has the time of the packing.
func sameNode(a, b *support.Node) bool {
	delete(a.Entries, "/proc/stat")
	delete(b.Entries, "/proc/stat")
	return reflect.DeepEqual(a.Entries, b.Entries) && reflect.DeepEqual(a.Answers.Runtimes, b.Answers.Runtimes)
}

func TestEachPackingGivesTheSameNode(t *testing.T) {
	want, err := support.Open(t.Context(), supporttest.Folder(t, supporttest.Files(t, "aks")), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range repacked(t, "read/*") {
		t.Run(filepath.Base(name), func(t *testing.T) {
			content := contentOf(t, name)
			if got, err := openContent(t, content); err != nil || !sameNode(got, want) {
				t.Fatalf("got %+v and %v, want %+v", got, err, want)
			}
			// Padding may be changed or cut without harm. Anything else must be noticed.
			const place = 400
			if _, err := openContent(t, content[:place]); !strings.Contains(fmt.Sprint(err), "truncated") {
				t.Errorf("cut short, it gives %v", err)
			}
			content[place] ^= 0x10
			if got, err := openContent(t, content); err == nil && !sameNode(got, want) {
				t.Error("with a bit changed, it gives another node")
			}
		})
	}
}

func TestRefusedPackingsSayWhy(t *testing.T) {
	want := map[string]string{
		"encrypted.zip":       "encrypted",
		"encrypted.7z":        "encrypted",
		"deflate64.zip":       "another method than Deflate",
		"ppmd.7z":             "another method than LZMA",
		"window.tar.zst":      "over 64 MiB of memory",
		"window.tar.xz":       "over 64 MiB of memory",
		"window.7z":           "over 64 MiB of memory",
		"names.7z":            "too many members",
		"node.zip.gz":         "compressed .zip",
		"thrice.tar.gz.gz.gz": "compressed over 2 times",
		"two-inside.zip":      "holds 2 other archives",
		"inside-thrice.zip":   `another archive, "fifo.zip"`,
	}
	for file, why := range want {
		_, err := support.Open(t.Context(), repacked(t, "refused/"+file)[0], nil)
		if !strings.Contains(fmt.Sprint(err), why) {
			t.Errorf("%s: got %v, want %q", file, err, why)
		}
	}
	if _, err := openContent(t, []byte("Rar!\x1a\x07\x01\x00")); !strings.Contains(fmt.Sprint(err), ".rar file") {
		t.Errorf("a RAR gives %v", err)
	}
}

func TestArchiveInsideAnother(t *testing.T) {
	inner := contentOf(t, supporttest.Tar(t, supporttest.Files(t, "eks")))
	zipped := func(content []byte) string {
		return supporttest.Zip(t, []txtar.File{{Name: "notes.txt"}, {Name: "__MACOSX/._node7.tgz"}, {Name: "node7.tgz", Data: content}})
	}
	whole, cut, other := zipped(inner), zipped(inner[:len(inner)/2]), zipped([]byte("text"))
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	if _, err := support.Open(t.Context(), whole, nil); err != nil {
		t.Error(err)
	}
	for name, want := range map[string]string{cut: `"node7.tgz": the archive is truncated`, other: `another archive, "node7.tgz"`} {
		if _, err := support.Open(t.Context(), name, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func FuzzPackings(f *testing.F) {
	for _, name := range repacked(f, "read/*") {
		f.Add(contentOf(f, name))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if imported, err := openContent(t, content); err == nil && imported.Archive.Kind == "" {
			t.Error("an archive of no kind was read")
		}
	})
}

// The library reads a 7z's list of members, which is at the end, before it looks at that list's checksum.
func TestDamagedListOfA7z(t *testing.T) {
	const listBytes = 30
	whole := contentOf(t, repacked(t, "read/lzma2.7z")[0])
	for place := len(whole) - listBytes; place < len(whole); place++ {
		for _, value := range []byte{0xf8, 0xfc, 0xff} { // each starts a very large number
			damaged := slices.Clone(whole)
			damaged[place] = value
			if _, err := openContent(t, damaged); err == nil && whole[place] != value {
				t.Errorf("%#x at %d is not noticed", value, place)
			}
		}
	}
}
