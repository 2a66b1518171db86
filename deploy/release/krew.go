package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// krewHead starts the manifest of krew, kubectl's plugin manager. It takes the version.
const krewHead = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: cgdoctor
spec:
  version: %q
  homepage: https://github.com/cgdoctor/cgdoctor
  shortDescription: Find cgroup, swap and memory faults on nodes
  description: |
    Asks cgdoctor on every node for cgroup driver, swap and memory faults, and
    groups the nodes by finding. It also tells why a pod was killed, tests an
    upgrade, compares nodes, and saves a node's evidence.
  caveats: |
    The cluster needs cgdoctor's DaemonSet:
    https://github.com/cgdoctor/cgdoctor/blob/main/docs/clusters.md
  platforms:
`

// krewPlatform takes the system, the processor, the archive's address and checksum, and the program's name.
const krewPlatform = `    - selector:
        matchLabels: {os: %s, arch: %s}
      uri: %q
      sha256: "%x"
      bin: %s
`

var krewVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+`)

// pluginRelease is the kubectl plugin, with one binary for each platform.
type pluginRelease struct {
	// url is the directory from which krew will download the archives.
	url, version string
	license      string
	binaries     []string
	date         time.Time
}

// files returns an archive for each binary and the krew manifest, by their names.
func (p pluginRelease) files() (map[string][]byte, error) {
	if !krewVersion.MatchString(p.version) {
		return nil, fmt.Errorf("krew needs a version such as v1.2.3, not %q: build in a git clone, or give VERSION=v1.2.3", p.version)
	}
	files := map[string][]byte{}
	manifest := fmt.Appendf(nil, krewHead, p.version)
	for _, binary := range p.binaries {
		platform, err := platformOf(binary)
		if err != nil {
			return nil, err
		}
		program := "kubectl-cgdoctor"
		if platform.OS == "windows" {
			program += ".exe"
		}
		archive, err := p.archive(binary, program)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("kubectl-cgdoctor_%s_%s_%s.tar.gz", p.version[1:], platform.OS, platform.Architecture)
		files[name] = archive
		manifest = fmt.Appendf(manifest, krewPlatform, platform.OS, platform.Architecture, p.url+"/"+name, sha256.Sum256(archive), program)
	}
	files["cgdoctor.yaml"] = manifest // krew wants it named after the plugin
	return files, nil
}

func (p pluginRelease) archive(binary, program string) ([]byte, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	license, err := os.ReadFile(p.license)
	if err != nil {
		return nil, err
	}
	packed, err := tree{program: {content: content, executable: true}, filepath.Base(p.license): {content: license}}.pack(p.date)
	if err != nil {
		return nil, err
	}
	return compress(packed)
}
