package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/facts/programs"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

type member struct {
	name, body string
	kind       byte
}

var emptyManifest = member{name: manifestName, body: `{"format": 1}`}

// tarOf takes a link's target from its body.
func tarOf(t testing.TB, members ...member) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, m := range members {
		header := &tar.Header{Name: m.name, Typeflag: m.kind, Size: int64(len(m.body))}
		if m.kind != 0 {
			header.Linkname, header.Size, m.body = m.body, 0, ""
		}
		if err := archive.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(archive, m.body)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func zip(content []byte) []byte {
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = zipped.Write(content)
	_ = zipped.Close()
	return out.Bytes()
}

func format1(t testing.TB) []byte {
	archive, err := os.ReadFile(filepath.Join(testnode.Testdata(t), "bundles", "format-1.tar.gz"))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func TestRefusals(t *testing.T) {
	with := func(members ...member) []byte { return zip(tarOf(t, append([]member{emptyManifest}, members...)...)) }
	manifest := func(text string) []byte { return zip(tarOf(t, member{name: manifestName, body: text})) }
	link := func(name, target string) member { return member{name, target, tar.TypeSymlink} }
	flipped := format1(t)
	flipped[len(flipped)-6]++
	var hugeHeader bytes.Buffer
	_ = tar.NewWriter(&hugeHeader).WriteHeader(&tar.Header{Name: "a", Size: 1 << 40})

	temporary := t.TempDir()
	for name, test := range map[string]struct {
		archive []byte
		why     string
	}{
		"empty":               {nil, "not a directory, a bundle"},
		"text":                {[]byte("this is a note, and no archive"), "not a directory, a bundle"},
		"no tar inside":       {zip(bytes.Repeat([]byte("text"), 500)), "damaged"},
		"wrong checksum":      {flipped, "damaged"},
		"plain dump":          {zip(tarOf(t, member{name: "etc/fstab"})), "unpack it"},
		"newer format":        {manifest(`{"format": 2, "paths": "changed"}`), "format 2, and this cgdoctor reads up to format 1"},
		"no format":           {manifest(`null`), "states no format"},
		"bad manifest":        {manifest(`{"format": 1, "paths": 1}`), "damaged"},
		"member lost":         {manifest(`{"format": 1, "paths": {"/a": {"content": true}}}`), `truncated: it lacks "a"`},
		"note climbs":         {manifest(`{"format": 1, "paths": {"/../a": {}}}`), "points outside"},
		"name climbs":         {with(member{name: "../a"}), "points outside"},
		"name climbs later":   {with(member{name: "a/../../b"}), "points outside"},
		"absolute name":       {with(member{name: "/a"}), "points outside"},
		"absolute link":       {with(link("a", "/etc")), "points outside"},
		"link climbs":         {with(link("a/b", "../..")), "points outside"},
		"link through a link": {with(link("a", "."), link("b", "a/..")), "points outside"},
		"file below a link":   {with(link("a", "b"), member{name: "a/c"}), "below a link"},
		"link over a folder":  {with(member{name: "a/c"}, link("a", "b")), "twice"},
		"device":              {with(member{name: "a", kind: tar.TypeChar}), "device"},
		"hard link":           {with(member{"a", "b", tar.TypeLink}), "hard link"},
		"long name":           {with(member{name: strings.Repeat("a/", maxPathBytes) + "b"}), "too long"},
		"large":               {make([]byte, maxArchiveBytes+1), "too large"},
		"large member":        {zip(hugeHeader.Bytes()), "too large once unpacked"},
		"large padding":       {append(with(), bytes.Repeat(zip(make([]byte, 1<<20)), maxUnpackedBytes>>20)...), "too large once unpacked"},
	} {
		file := filepath.Join(t.TempDir(), "bundle")
		if err := os.WriteFile(file, test.archive, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := open(file, temporary); err == nil || !strings.Contains(err.Error(), test.why) {
			t.Errorf("%s: got %v, want %q", name, err, test.why)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	archive := format1(t)
	for size := len(archive) - 1; size > 0; size -= 1 + (len(archive)-size)/8 {
		if _, err := read(bytes.NewReader(archive[:size])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("the first %d bytes: %v", size, err)
		}
	}
}

// The tar of macOS fills up its last block when it writes to a pipe.
func TestPaddingIsNoDamage(t *testing.T) {
	want, err := read(bytes.NewReader(format1(t)))
	if err != nil {
		t.Fatal(err)
	}
	got, err := read(bytes.NewReader(append(format1(t), make([]byte, 4096)...)))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("with padding it is another bundle, and the error is %v", err)
	}
}

// A later release may write more, and may ask for more than an earlier one wrote.
func TestUnknownIsNeitherRefusedNorMissing(t *testing.T) {
	c, err := read(bytes.NewReader(zip(tarOf(t, member{name: "etc/named"}, member{name: "etc/probed", body: placeholder}, member{name: "d/", kind: tar.TypeDir},
		member{name: manifestName, body: `{"format": 1, "later": 1, "paths": {"/etc": {"later": 1}, "/etc/probed": {}, "/d": {"listing": "all"},
			"/etc/absent": {"error": "no such file or directory"}}}`}))))
	if err != nil {
		t.Fatal(err)
	}
	files := host.Replay(c.entries, t.TempDir(), false)
	for name, missing := range map[string]bool{"/etc/absent": true, "/d/a": true, "/etc/named": false, "/etc/probed": false, "/etc/other": false} {
		if _, err := files.ReadFile(name); host.Missing(err) != missing || errors.Is(err, host.ErrNotRecorded) == missing {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzRead varies the tar, since gzip's checksum would stop nearly every change outside it.
func FuzzRead(f *testing.F) {
	f.Add(tarOf(f, member{name: manifestName, body: `{"format":1,"answers":{"live":true,"versions":{"/a":{"value":"1.30"}}},"paths":{"/proc":{"listing":"folders"},
		"/proc/1":{},"/proc/1/mountinfo":{"content":true},"/c":{"listing":"all"},"/etc":{"error":"not a directory"}}}`},
		member{name: "proc/1/mountinfo", body: "2 1 0:2 / /c rw - cgroup2 none rw\n"}, member{name: "c/kubepods/", kind: tar.TypeDir}))
	f.Add(tarOf(f, member{name: manifestName, body: `{"format":1,"paths":{"/proc":{"target":"/proc"},"/run":{"listing":"all"}}}`},
		member{"proc", "run", tar.TypeSymlink}, member{name: "run/memory.stat", body: "a"}))
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, archive []byte) {
		c, err := read(bytes.NewReader(zip(archive)))
		if err != nil {
			return
		}
		for name := range c.entries {
			if !filepath.IsAbs(name) || filepath.Clean(name) != name {
				t.Fatalf("%q was let in", name)
			}
		}
		reportOn(facts.Inspect(t.Context(), host.Replay(c.entries, folder, !c.answers.Live), &ask.Recording{Answers: c.answers}, programs.Options{}))
	})
}
