package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/spf13/pflag"

	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/output/journal"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

var someDate = time.Unix(1e9, 0).UTC()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gunzip(t *testing.T, compressed []byte) []byte {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	check(t, err)
	content, err := io.ReadAll(reader)
	check(t, err)
	return content
}

func TestJournalctlExplainsEveryMessage(t *testing.T) {
	if _, err := exec.LookPath("journalctl"); err != nil {
		t.Skip(err)
	}
	root := t.TempDir()
	check(t, run([]string{"files", root + "/usr"}))
	output, err := exec.Command("sh", "-ec", `journalctl --root="$0" --update-catalog; journalctl --root="$0" --dump-catalog`, root).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	entries := map[string]string{}
	for entry := range strings.SplitSeq("\n"+string(output), "\n-- ") {
		id, text, _ := strings.Cut(entry, "\n")
		entries[id] = strings.Join(strings.Fields(text), " ")
	}
	for _, kind := range append(rules.Kinds(), rules.Kind{MessageID: journal.SummaryMessageID, Meaning: "sums up the rest"}) {
		if text := entries[kind.MessageID]; !strings.Contains(text, kind.Meaning) || !strings.Contains(text, kind.Fix) {
			t.Errorf("%s %s is explained as %q", kind.ID, kind.MessageID, text)
		}
	}
}

func TestCatalogFitsAndNamesOnlyFieldsThatAreAlwaysSet(t *testing.T) {
	for line := range strings.Lines(string(catalog())) {
		if len(line) > catalogWidth+1 && !strings.HasPrefix(line, "Subject:") {
			t.Errorf("too long: %q", line)
		}
		for _, field := range regexp.MustCompile(`@[A-Z_]+@`).FindAllString(line, -1) {
			if !slices.Contains([]string{"@CGDOCTOR_KILL@", "@CGDOCTOR_PATH@", "@CGDOCTOR_STATE@", "@CGDOCTOR_SUBJECT@", "@CGDOCTOR_SUPPRESSED@"}, field) {
				t.Errorf("an entry may lack %s", field)
			}
		}
	}
}

func TestManPagesKeepEveryWordOfTheHelp(t *testing.T) {
	files, err := manuals(someDate)
	check(t, err)
	plain := strings.NewReplacer(`\&`, "", `\-`, "-", `\\`, `\`).Replace
	for _, command := range cli.NewCommand().Commands() {
		if command.Hidden {
			continue
		}
		page := plain(string(gunzip(t, files["share/man/man1/cgdoctor-"+command.Name()+".1.gz"])))
		texts := []string{command.Short, command.Long, command.Example}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Hidden {
				return
			}
			value, usage := pflag.UnquoteUsage(flag)
			texts = append(texts, "--"+flag.Name, value, usage)
		})
		for word := range strings.FieldsSeq(strings.Join(texts, " ")) {
			if !strings.Contains(page, word) {
				t.Errorf("the page of %s lacks %q", command.Name(), word)
			}
		}
	}
}

// tinyProgram builds an empty program named cgdoctor, which still says what it was built for.
func tinyProgram(t *testing.T, env ...string) string {
	t.Helper()
	folder := t.TempDir()
	check(t, os.WriteFile(folder+"/main.go", []byte("package main\nfunc main() {}\n"), 0o644))
	build := exec.Command("go", "build", "-o", "cgdoctor", "main.go")
	build.Dir, build.Env = folder, append(os.Environ(), env...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(folder, "cgdoctor")
}

func untar(t *testing.T, archive []byte) map[string][]byte {
	t.Helper()
	members := map[string][]byte{}
	for reader := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		check(t, err)
		members[header.Name], err = io.ReadAll(reader)
		check(t, err)
	}
}

func decode[T any](t *testing.T, text []byte) (document T) {
	t.Helper()
	check(t, json.Unmarshal(text, &document))
	return document
}

func TestImageHasAPlatformForEachBinary(t *testing.T) {
	arches := []string{"amd64", "arm64"}
	i := image{name: "registry.example:5000/cgdoctor:v1", version: "v1", license: "../../LICENSE", date: someDate}
	for _, arch := range arches {
		program := tinyProgram(t, "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
		check(t, os.WriteFile(program+"-publisher", []byte(arch), 0o755))
		i.builds = append(i.builds, filepath.Dir(program))
	}
	archive, err := i.archive()
	check(t, err)
	if again, _ := i.archive(); !bytes.Equal(archive, again) {
		t.Error("two builds differ")
	}

	layout := untar(t, archive)
	blob := func(descriptor oci.Descriptor) []byte {
		content := layout["blobs/sha256/"+descriptor.Digest.Encoded()]
		if descriptor.Digest.Algorithm().FromBytes(content) != descriptor.Digest || int64(len(content)) != descriptor.Size {
			t.Fatalf("no blob matches %+v", descriptor)
		}
		return content
	}
	top := decode[oci.Index](t, layout["index.json"]).Manifests[0]
	if top.Annotations[containerdName] != i.name || top.Annotations[oci.AnnotationRefName] != "v1" {
		t.Errorf("the image is named %v", top.Annotations)
	}
	platforms := decode[oci.Index](t, blob(top)).Manifests
	for n, arch := range arches {
		manifest := decode[oci.Manifest](t, blob(platforms[n]))
		config := decode[oci.Image](t, blob(manifest.Config))
		layer := gunzip(t, blob(manifest.Layers[0]))
		if id := config.RootFS.DiffIDs[0]; platforms[n].Platform.Architecture != arch || config.Architecture != arch || id.Algorithm().FromBytes(layer) != id {
			t.Errorf("%s has the platform %+v and the config %+v", arch, platforms[n].Platform, config)
		}
		program, err := os.ReadFile(filepath.Join(i.builds[n], "cgdoctor"))
		check(t, err)
		if !bytes.Equal(untar(t, layer)[config.Config.Entrypoint[0][1:]], program) {
			t.Errorf("the entry point of %s is not its binary", arch)
		}
		if string(untar(t, layer)["usr/bin/cgdoctor-publisher"]) != arch {
			t.Errorf("%s lacks its publisher", arch)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	archive := t.TempDir() + "/image.tar"
	for cause, args := range map[string][]string{
		"usage":                {"files"},
		"a registry and a tag": {"image", archive, "localhost:5000/cgdoctor", "v1", "../../LICENSE", "unread"},
		"unrecognized file":    {"plugin", t.TempDir(), "https://downloads.example", "v1.2.3", "../../LICENSE", "../../LICENSE"},
		"such as v1.2.3":       {"plugin", t.TempDir(), "https://downloads.example", "devel", "../../LICENSE", "unread"},
		"built with cgo":       {"image", archive, "localhost/cgdoctor:1", "v1", "../../LICENSE", filepath.Dir(tinyProgram(t, "CGO_ENABLED=1"))},
	} {
		if err := run(args); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v: got %v, want %q", args, err, cause)
		}
	}
	t.Setenv("SOURCE_DATE_EPOCH", "yesterday")
	if err := run(nil); err == nil || !strings.Contains(err.Error(), "SOURCE_DATE_EPOCH") {
		t.Errorf("got %v for a date in words", err)
	}
}
