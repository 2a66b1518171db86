package rules

import (
	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.KernelLacksFeature, Area: node.CgroupArea, MessageID: "c1d0a6f3b7e24d5c9a48e3f61b27d904",
		Severity: "critical",
		Meaning: "The kernel lacks a feature that every container needs, so none can start. That is CPU quotas, the device " +
			"filter of cgroup v2, or memory.swap.max under kubelets 1.28.0 to 1.28.2.",
		Fix: "Boot a kernel with that feature, or run a kubelet that does not need it.",
	},
	order:     75,
	explains:  map[ID]condition{report.SwapAccountingOff: always},
	dependsOn: []node.Topic{node.SwapFigures, node.KernelConfig},
	check:     checkKernelLacksFeature,
})

func checkKernelLacksFeature(n *node.Node) answer { return lackedOption(n).and(lackedSwapLimit(n)) }

func lackedOption(n *node.Node) answer {
	hazards := n.Usage.Hazards
	if hazards.LackedOption == "" {
		return clearIf(n.Kubelet.Next.Settings.Get("cpuCFSQuota").Known())
	}
	f := Finding{
		Severity: critical, Summary: "the kernel was built without " + hazards.LackedOption + ", so containers fail to start",
		Evidence: []Evidence{evidence("kernel", "%s", hazards.Sign)},
		Plan:     plan.Plan{Remedies: []node.Remedy{bootKernelWith(n, hazards.LackedOption)}},
	}
	if hazards.LackedOption == "CONFIG_CFS_BANDWIDTH" {
		f.Plan.Alternatives = []plan.Alternative{{
			Purpose: "to run without CPU limits", Safer: true,
			Remedy: advice(`set "cpuCFSQuota: false" in the kubelet's config file, and restart the kubelet`),
		}}
	}
	return raised(f)
}

func lackedSwapLimit(n *node.Node) answer {
	// Docker's shim never passes the limit on.
	if n.System.Mode != cgroupfs.V2 || !n.System.Swap.Unaccounted || n.Runtime.Name == node.Docker {
		return clearIf(n.System.Mode != "")
	}
	for _, version := range []node.Version{n.Kubelet.Version, n.Kubelet.NextVersion} {
		if version.Major != 1 || version.Minor != 28 || version.Patch > 2 {
			continue
		}
		cause, fix := enableSwapAccounting(n)
		return raised(Finding{
			Severity: critical, Unit: n.Kubelet.Unit.Name,
			Summary:  "kubelet " + version.String() + " sets memory.swap.max, which this kernel lacks, so no container starts",
			Evidence: []Evidence{cause},
			Plan: plan.Plan{
				Remedies:     []node.Remedy{advice("upgrade the kubelet to 1.28.3 or later")},
				Alternatives: []plan.Alternative{{Purpose: "to keep this kubelet", Remedy: fix}},
			},
		})
	}
	return clearIf(n.Kubelet.NextVersion.Known())
}
