package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheKrewManifestLeadsToItsArchive(t *testing.T) {
	const url = "https://downloads.example/v1.2.3"
	dist, binary := t.TempDir(), tinyProgram(t, "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64")
	check(t, run([]string{"plugin", dist, url, "v1.2.3", "../../LICENSE", binary}))
	read := func(name string) []byte {
		content, err := os.ReadFile(name)
		check(t, err)
		return content
	}
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector struct {
					MatchLabels struct{ OS, Arch string } `yaml:"matchLabels"`
				}
				URI, SHA256, Bin string
			}
		}
	}
	check(t, yaml.Unmarshal(read(filepath.Join(dist, "cgdoctor.yaml")), &manifest))
	if manifest.Spec.Version != "v1.2.3" || len(manifest.Spec.Platforms) != 1 {
		t.Fatalf("the manifest has %+v", manifest.Spec)
	}
	platform := manifest.Spec.Platforms[0]
	if labels := platform.Selector.MatchLabels; labels.OS != "linux" || labels.Arch != "arm64" {
		t.Errorf("the archive is offered to %+v", labels)
	}
	archive := read(filepath.Join(dist, strings.TrimPrefix(platform.URI, url)))
	if sum := fmt.Sprintf("%x", sha256.Sum256(archive)); sum != platform.SHA256 {
		t.Errorf("the archive's checksum is %s, and the manifest says %s", sum, platform.SHA256)
	}
	members := untar(t, gunzip(t, archive))
	if !bytes.Equal(members[platform.Bin], read(binary)) || len(members["LICENSE"]) == 0 {
		t.Errorf("the archive lacks %s or the license", platform.Bin)
	}
}
