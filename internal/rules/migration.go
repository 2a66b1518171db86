package rules

import (
	"errors"
	"slices"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// Migration is a state that an operator wants to move a node to.
type Migration string

// The migrations, as "fix --to" takes them.
const (
	ToSystemd     Migration = "driver=systemd"
	ToCgroupV2    Migration = "cgroup=v2"
	ToLimitedSwap Migration = "swap=limited"
	ToNoSwap      Migration = "swap=off"
)

// Migrations lists them.
var Migrations = []Migration{ToSystemd, ToCgroupV2, ToLimitedSwap, ToNoSwap}

// MigrationID is the id under which fix lists a migration. No report has it.
const MigrationID ID = "migration"

// Remaining returns what is left of a migration, as a finding whose plan does
// the rest, so that it is patched and verified like any other. There is none
// for a node that has arrived. The error says why a node cannot.
func (m Migration) Remaining(n *node.Node) ([]Finding, error) {
	step := map[Migration]func(*node.Node) (Finding, error){
		ToSystemd: toSystemd, ToCgroupV2: toCgroupV2, ToLimitedSwap: toLimitedSwap, ToNoSwap: toNoSwap,
	}[m]
	if !n.Kubelet.Found {
		return nil, nil
	}
	f, err := step(n)
	if err != nil {
		f.Summary = "this node cannot move to " + string(m)
	}
	if f.Summary == "" {
		return nil, nil
	}
	f.ID, f.Subject, f.Severity = MigrationID, string(m), info
	return []Finding{f}, err
}

func toSystemd(n *node.Node) (Finding, error) {
	k, r := &n.Kubelet, &n.Runtime
	if !n.System.Systemd {
		return Finding{}, errors.New("this host does not run systemd")
	}
	fix := alignDrivers(n, node.Systemd)
	// A kubelet that asks its runtime ignores its own setting, which would then mislead whoever reads it.
	if own := k.Next.Driver; k.NextDriver.From == node.FromRuntime && own.Is(node.Cgroupfs) && own.From != node.FromDefault {
		fix.Merge(plan.Plan{Remedies: []node.Remedy{k.Next.SetDriver[node.Systemd]}})
	}
	if len(fix.Remedies) == 0 && k.Driver.Is(node.Systemd) && r.Driver.Is(node.Systemd) {
		return Finding{}, nil
	}
	for _, root := range n.Tree.Roots {
		if root.Driver == node.Cgroupfs {
			fix.OldPodRoots = append(fix.OldPodRoots, root.Cgroup)
		}
	}
	return Finding{Summary: "move the kubelet and " + runtimeName(n) + " to the systemd cgroup driver", Plan: fix}, nil
}

func toNoSwap(n *node.Node) (Finding, error) {
	switch swap := n.System.Swap; {
	case !swap.Known:
		return Finding{}, errors.New("it is not known whether swap is on")
	case slices.ContainsFunc(n.AllGaps(), func(gap node.Gap) bool { return gap.Topic == node.SwapAtBoot && gap.Blocking }):
		return Finding{}, errors.New("it is not known what turns swap on at boot")
	case !swap.On() && len(swap.AtBoot) == 0:
		return Finding{}, nil
	case n.System.Nested:
		return Finding{}, errors.New("swap belongs to the outer host: turn it off there")
	}
	return Finding{Summary: "turn swap off, now and at boot", Plan: turnSwapOff(n)}, nil
}

// LimitedSwapSettings is the part of a KubeletConfiguration that ToLimitedSwap
// needs. The node must be read with it as its expectation.
func LimitedSwapSettings(kubelet node.Version) []byte {
	settings := "failSwapOn: false\nmemorySwap: {swapBehavior: LimitedSwap}\n"
	if !kubelet.AtLeast(1, 30) {
		settings += "featureGates: {NodeSwap: true}\n"
	}
	return []byte(settings)
}

func toLimitedSwap(n *node.Node) (Finding, error) {
	k, swap := &n.Kubelet, n.System.Swap
	switch {
	case !k.NextVersion.Known():
		return Finding{}, errors.New("its settings depend on the kubelet's version, which is not known (give --kubelet-version)")
	case !k.NextVersion.AtLeast(1, 28):
		return Finding{}, errors.New("LimitedSwap shares swap by memory request only from kubelet 1.28")
	case n.System.Mode != cgroupfs.V2:
		return Finding{}, errors.New("the kubelet gives pods swap only on cgroup v2: go to cgroup=v2 first")
	case swap.Unaccounted:
		return Finding{}, errors.New("this kernel can neither measure nor limit a pod's swap")
	}
	// A container gets its swap limit as it is made.
	fix := plan.Plan{RestartKubelet: true, RecreatePods: true}
	for _, expected := range k.Next.Expected {
		if expected.Differs && !expected.Proposed {
			fix.Remedies = append(fix.Remedies, expected.Remedy)
		}
	}
	if !swap.On() {
		fix.Notes = []string{"no pod can swap until the node has swap: add a device or file, turn it on, " +
			"and list it in /etc/fstab. Then restart the kubelet and recreate the pods that should use it"}
	}
	if len(fix.Remedies) == 0 && node.Loaded(k.Program, k.Current.SwapPolicy).Is(node.LimitedSwap) {
		return Finding{}, nil
	}
	return Finding{Summary: "let Burstable pods swap, under LimitedSwap", Plan: fix}, nil
}
