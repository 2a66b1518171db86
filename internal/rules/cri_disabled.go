package rules

import (
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.CRIDisabled, Area: node.DriverArea, MessageID: "78226b52166247c9bf41fe4688728f2a",
		Severity: "critical; warning until containerd restarts",
		Meaning:  "The kubelet's containerd does not serve CRI. Docker's containerd.io package ships it that way.",
		Fix:      "Remove cri from disabled_plugins, and set SystemdCgroup in the same edit to avoid a driver mismatch.",
	},
	order: 60,
	// Its fix sets the drivers too.
	explains: map[ID]condition{
		report.DriverMismatch: brokenAlready, report.DriverMismatchOnRestart: always, report.HandlerDriverDiffers: brokenAlready,
		report.DriverNeedsSystemd: brokenAlready, report.DriverNotRecommended: brokenAlready, report.DriverFallbackDeprecated: brokenAlready,
	},
	check: checkCRIDisabled,
})

func checkCRIDisabled(n *node.Node) answer {
	if !n.Runtime.Found || !n.Kubelet.Current.Endpoint.Known() {
		return unknown()
	}
	return presentRuntimeLacksCRI(n).and(nextRuntimeLacksCRI(n))
}

func presentRuntimeLacksCRI(n *node.Node) answer {
	r, disabled := &n.Runtime, n.Runtime.Next.CRIDisabled
	if !r.CRIIsPlugin {
		return answer{}
	}
	refusesCalls := r.Reported != nil && r.Reported.NoCRI
	// A CRI plugin that failed to load refuses calls too. That is config-invalid.
	switchedOff := refusesCalls && !slices.ContainsFunc(r.Next.Problems, isRefusal)
	if !disabled.Is(true) && !switchedOff {
		return clearIf(disabled.Known())
	}
	f := Finding{
		Severity: critical, Unit: r.Unit.Name, Plan: alignDrivers(n, preferredDriver(n)),
		StopsKubelet: true,
		Summary:      "containerd does not serve CRI, so the kubelet cannot run pods",
	}
	f.Plan.RestartRuntime, f.Plan.RestartKubelet = true, true
	if stillServesCRI(n) {
		f.Severity, f.Summary = warning, "containerd will stop serving CRI at its next start"
		f.Plan = plan.Plan{Remedies: f.Plan.Remedies}
	}
	if disabled.Is(true) {
		f.Evidence = append(f.Evidence, disabledEvidence(disabled))
	}
	if refusesCalls {
		f.Evidence = append(f.Evidence, evidence("proof", "%s answers CRI calls with Unimplemented", n.Kubelet.Current.Endpoint))
	}
	return raised(f)
}

func stillServesCRI(n *node.Node) bool {
	if reported := n.Runtime.Reported; reported != nil {
		return !reported.NoCRI
	}
	return n.Runtime.Stale != "" && n.Kubelet.Up()
}

// nextRuntimeLacksCRI covers the move from Docker to the containerd that came with it.
func nextRuntimeLacksCRI(n *node.Node) answer {
	next := n.NextRuntime
	if next == nil || !next.CRIIsPlugin {
		return answer{}
	}
	if !next.Next.CRIDisabled.Is(true) {
		return clearIf(next.Next.CRIDisabled.Known())
	}
	return raised(Finding{
		Severity: warning, Unit: next.Unit.Name,
		Summary:  "the kubelet moves to containerd at its next start, and that does not serve CRI",
		Evidence: []Evidence{disabledEvidence(next.Next.CRIDisabled)},
		Plan: plan.Plan{
			Remedies: alignDrivers(n, preferredDriver(n)).Remedies,
			Notes:    []string{"restart containerd before the kubelet moves to it"},
		},
	})
}

func disabledEvidence(disabled node.Setting[bool]) Evidence {
	return evidence("disabled", "%s lists the CRI plugin in disabled_plugins", disabled.Source())
}
