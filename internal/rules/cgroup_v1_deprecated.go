package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CgroupV1Deprecated, Area: node.CgroupArea, MessageID: "1db05542a6114ef38b18c0e6f0190ae5",
		Severity: "info",
		Meaning:  "The node runs cgroup v1, which kubelets refuse by default from 1.35.",
		Fix:      `Plan the move to v2: "cgdoctor check --upgrade-to cgroup=v2" says what it would break.`,
	},
	order: 210,
	check: checkCgroupV1Deprecated,
})

func checkCgroupV1Deprecated(n *node.Node) answer {
	if !willRunV1(n) {
		return clearIf(n.System.Mode != "")
	}
	why, fix := leaveV1(n)
	return raised(Finding{
		Severity: info, Summary: "this node runs cgroup v1, which kubelets refuse by default from 1.35",
		Evidence: []Evidence{why}, Plan: fix,
	})
}
