package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // go-digest leaves the choice of hashes to its user
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// containerdName is the annotation by which "ctr images import" names an image.
const containerdName = "io.containerd.image.name"

var ociVersion = specs.Versioned{SchemaVersion: 2}

// imagePrograms go into /usr/bin. The first is the entry point.
var imagePrograms = []string{"cgdoctor", "cgdoctor-publisher"}

// image is a container image with one platform for each build.
type image struct {
	name, version string
	license       string
	// builds are directories, each with the imagePrograms for one platform.
	builds []string
	date   time.Time
}

// file is a member of a tar archive.
type file struct {
	content    []byte
	executable bool
	link       string
}

// tree holds an archive's members by name.
type tree map[string]file

// archive returns the image as an OCI layout in a tar archive.
func (i image) archive() ([]byte, error) {
	_, tag, _ := strings.Cut(path.Base(i.name), ":")
	if tag == "" || !strings.Contains(i.name, "/") {
		return nil, fmt.Errorf("the image's name %q needs a registry and a tag, as in localhost/cgdoctor:latest", i.name)
	}
	layout := tree{}
	platforms := oci.Index{Versioned: ociVersion, MediaType: oci.MediaTypeImageIndex}
	for _, build := range i.builds {
		manifest, err := i.addPlatform(layout, build)
		if err != nil {
			return nil, err
		}
		platforms.Manifests = append(platforms.Manifests, manifest)
	}
	top := layout.addBlob(oci.MediaTypeImageIndex, encode(platforms))
	top.Annotations = map[string]string{containerdName: i.name, oci.AnnotationRefName: tag}
	layout[oci.ImageIndexFile] = file{content: encode(oci.Index{Versioned: ociVersion, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{top}})}
	layout[oci.ImageLayoutFile] = file{content: encode(oci.ImageLayout{Version: oci.ImageLayoutVersion})}
	return layout.pack(i.date)
}

// addPlatform adds the blobs for one build, and returns its manifest.
func (i image) addPlatform(layout tree, build string) (oci.Descriptor, error) {
	platform, err := platformOf(filepath.Join(build, imagePrograms[0]))
	if err != nil {
		return oci.Descriptor{}, err
	}
	layer, err := i.layer(build)
	if err != nil {
		return oci.Descriptor{}, err
	}
	compressed, err := compress(layer)
	if err != nil {
		return oci.Descriptor{}, err
	}
	config := oci.Image{
		Created: &i.date, Platform: platform,
		Config: oci.ImageConfig{
			Entrypoint: []string{"/usr/bin/cgdoctor"}, Cmd: []string{"check", "--root=/host"}, Env: []string{"PATH=/usr/bin"},
			Labels: map[string]string{oci.AnnotationTitle: "cgdoctor", oci.AnnotationVersion: i.version, oci.AnnotationLicenses: "Apache-2.0"},
		},
		RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
	}
	manifest := layout.addBlob(oci.MediaTypeImageManifest, encode(oci.Manifest{
		Versioned: ociVersion, MediaType: oci.MediaTypeImageManifest,
		Config: layout.addBlob(oci.MediaTypeImageConfig, encode(config)),
		Layers: []oci.Descriptor{layout.addBlob(oci.MediaTypeImageLayerGzip, compressed)},
	}))
	manifest.Platform = &platform
	return manifest, nil
}

func (i image) layer(build string) ([]byte, error) {
	license, err := os.ReadFile(i.license)
	if err != nil {
		return nil, err
	}
	root := tree{"LICENSE": {content: license}}
	for _, name := range imagePrograms {
		program, err := os.ReadFile(filepath.Join(build, name))
		if err != nil {
			return nil, err
		}
		root["usr/bin/"+name] = file{content: program, executable: true}
	}
	// cgdoctor runs the node's "kubelet --version", which needs the node's loader and libc.
	for _, libraries := range []string{"lib", "lib64", "usr/lib", "usr/lib64"} {
		root[libraries] = file{link: "/host/" + libraries}
	}
	return root.pack(i.date)
}

// platformOf asks the binary, so that no image is labelled for another processor.
func platformOf(binary string) (oci.Platform, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return oci.Platform{}, err
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["CGO_ENABLED"] != "0" {
		return oci.Platform{}, fmt.Errorf("%s was built with cgo, and the image has no C library", binary)
	}
	return oci.Platform{OS: settings["GOOS"], Architecture: settings["GOARCH"]}, nil
}

func (t tree) addBlob(mediaType string, content []byte) oci.Descriptor {
	id := digest.FromBytes(content)
	t[path.Join(oci.ImageBlobsDir, id.Algorithm().String(), id.Encoded())] = file{content: content}
	return oci.Descriptor{MediaType: mediaType, Digest: id, Size: int64(len(content))}
}

// pack writes the members in order, each after its folders.
func (t tree) pack(date time.Time) ([]byte, error) {
	members := maps.Clone(t)
	for name := range t {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			members[folder+"/"] = file{executable: true}
		}
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member := members[name]
		header := tar.Header{Name: name, Mode: 0o644, Size: int64(len(member.content)), Linkname: member.link, ModTime: date}
		if member.executable {
			header.Mode = 0o755
		}
		if member.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(member.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

func compress(content []byte) ([]byte, error) {
	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	_, err := compressor.Write(content)
	err = errors.Join(err, compressor.Close())
	return compressed.Bytes(), err
}

func encode(document any) []byte {
	text, err := json.Marshal(document)
	if err != nil {
		panic(err) // the specification's types always encode
	}
	return text
}
