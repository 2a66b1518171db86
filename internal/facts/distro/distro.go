// Package distro describes each way of setting up a node: how to know it, how it
// starts its kubelet, which files it writes, and where a lasting change goes.
package distro

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// All are the distributions. The first that matches a node wins, so each comes
// before those that it builds on.
var All = []Distribution{
	rke2, k3s, microK8s, canonicalKubernetes, kubeletSnap, k0s, talos, bottlerocket, openShift, nixOS, kOps, gardener,
	eksctl, eksAL2023, eksAL2, gke, aks, minikube, kind, kubespray, kubeadm,
}

// Distribution is one way of setting up nodes. The zero Distribution is a node set up by hand.
type Distribution struct {
	Name string
	// A node is known by the ID in its os-release, or by a path that is on disk
	// or in the kubelet's command line. A Launcher that is found settles it too.
	OSIDs, Paths []string
	Launcher     Launcher
	// JoinWrites are files that joining a cluster leaves, where the image has a
	// kubelet's unit and config already.
	JoinWrites []string
	// BootWrites are files that each boot writes before the kubelet starts, with their usual content.
	BootWrites map[string]string
	// Join, if set, says what is written as a node joins.
	Join func(Unjoined) Join
	// ToolFolders hold clients such as crictl, besides the usual folders.
	ToolFolders []string
	// Subcommands are the clients that are run as a subcommand of Multicall.
	Multicall   string
	Subcommands []string

	// Files are those that it generates. The first that matches counts.
	Files []File
	// WithoutSetting says what to do about a change that no setting leads to.
	WithoutSetting string
	// ToCgroupV2 says how to move to cgroup v2, where it owns the kernel's arguments and undoes a change by hand.
	ToCgroupV2 string
}

// Launcher is a program that starts the kubelet, in place of kubelet.service.
type Launcher struct {
	Style   Style
	Program string
	// Hosts are the names of the processes that have the kubelet inside them. Without any, it is a child.
	Hosts []string
	Units []string
	// Configs are where a Supervisor writes the kubelet's config, the newest release's first.
	Configs []string
	// Socket is that of its own containerd, and RuntimeUnit its unit if it has one to itself.
	Socket, RuntimeUnit string
	// Binary is the kubelet that a SnapWrapper runs, and Arguments the file that holds its arguments.
	Binary, Arguments string
}

// Style is how a launcher makes the kubelet's command line.
type Style int

// The styles.
const (
	// NoLauncher leaves the kubelet to a unit of its own.
	NoLauncher Style = iota
	// Supervisor makes it from sources that are not on the node.
	Supervisor
	// Rancher makes it from /etc/rancher.
	Rancher
	// ArgsFile reads it from a snap's file.
	ArgsFile
	// SnapWrapper reads it from a snap's file too, for a kubelet that is a process of its own.
	SnapWrapper
)

// File is a set of files that a distribution generates.
type File struct {
	// Pattern is a glob. One that ends in "/" takes in everything below it.
	Pattern string
	Written Moment
	// Source completes "make the change in ...". It is empty where no setting leads to the file.
	Source string
	// Lacks are the subjects for which Source has no setting.
	Lacks []Subject
	// Mark, if set, is the text without which the distribution leaves the file alone.
	Mark string
	// Parts, if set, is the glob of the files that it is merged from.
	Parts string
}

// Moment is when a generated file is written again.
type Moment int

// The moments.
const (
	// AtJoin is also at an upgrade, and on the node that replaces this one.
	AtJoin Moment = iota
	AtBoot
	// Always is at each start, or whenever an edit is noticed. Such a file is not worth editing.
	Always
)

// Subject is what a change is about.
type Subject int

// The subjects.
const (
	Other Subject = iota
	Driver
	FailSwapOn
	// Machine is a change to neither kubelet nor runtime, such as one to fstab.
	Machine
)

// Named returns the distribution of that name, or the zero one.
func Named(name string) Distribution {
	if i := slices.IndexFunc(All, func(d Distribution) bool { return d.Name == name }); i >= 0 {
		return All[i]
	}
	return Distribution{}
}

// Identify returns a node's distribution, given its kubelet's command line. An
// error says that os-release could not be read, so that the answer may be wrong.
func Identify(files *host.Files, kubelet []node.Word) (Distribution, error) {
	id, err := osID(files)
	marks := func(name string) bool {
		if slices.ContainsFunc(kubelet, func(arg node.Word) bool { return strings.Contains(arg.Text, name) }) {
			return true
		}
		_, unreached := files.Stat(name) // one below a closed folder proves nothing
		return unreached == nil
	}
	for _, d := range All {
		if slices.Contains(d.OSIDs, id) || slices.ContainsFunc(d.Paths, marks) {
			return d, err
		}
	}
	return Distribution{}, err
}

func osID(files *host.Files) (string, error) {
	content, err := files.ReadFile("/etc/os-release")
	if host.Missing(err) {
		content, err = files.ReadFile("/usr/lib/os-release")
	}
	for line := range strings.Lines(string(content)) {
		if id, ok := strings.CutPrefix(line, "ID="); ok {
			return strings.Trim(id, "\"'\r\n"), nil
		}
	}
	return "", err
}
