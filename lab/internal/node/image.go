package node

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	// Image holds busybox. It serves as the sandbox and as every pod's image.
	Image        = "localhost/busybox:lab"
	imageArchive = "/var/lib/lab/busybox.tar"
)

type tarEntry struct {
	name    string
	content []byte
	link    string
}

// podImage writes Image in the archive format that both ctr and docker load,
// and returns its path.
func podImage(t testing.TB, busyboxPath string) string {
	t.Helper()
	busybox, err := os.ReadFile(busyboxPath)
	must(t, err)
	files := []tarEntry{{name: "bin/"}, {name: "bin/busybox", content: busybox}}
	for applet := range strings.FieldsSeq("cat dd head mkdir sh sleep") {
		files = append(files, tarEntry{name: "bin/" + applet, link: "busybox"})
	}
	layer := makeTar(t, files)
	config := fmt.Appendf(nil, `{"architecture": "amd64", "os": "linux",
		"config": {"Env": ["PATH=/bin"], "Cmd": ["/bin/sleep", "2147483647"]},
		"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, sha256.Sum256(layer))
	manifest := fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, Image)

	path := filepath.Join(t.TempDir(), "image.tar")
	must(t, os.WriteFile(path, makeTar(t, []tarEntry{
		{name: "layer.tar", content: layer},
		{name: "config.json", content: config},
		{name: "manifest.json", content: manifest},
	}), 0o644))
	return path
}

func makeTar(t testing.TB, entries []tarEntry) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		header := tar.Header{Name: entry.name, Mode: 0o755, Size: int64(len(entry.content)), Linkname: entry.link}
		if entry.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		must(t, writer.WriteHeader(&header))
		_, err := writer.Write(entry.content)
		must(t, err)
	}
	must(t, writer.Close())
	return archive.Bytes()
}
