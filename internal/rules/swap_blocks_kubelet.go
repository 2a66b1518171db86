package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.SwapBlocksKubelet, Area: node.SwapArea, MessageID: "f5b7c956e0dd489fbcbee5023b6ab48f",
		Severity: "critical; warning while the kubelet still runs",
		Meaning: "Swap is on and failSwapOn is true, so the kubelet refuses to start. It checks that only as it starts, so " +
			"a running one fails at its next restart.",
		Fix: `Set "failSwapOn: false", or turn swap off, at boot too.`,
	},
	order:    120,
	explains: map[ID]condition{report.SwapAccountingOff: always, report.PodCanSwap: aboutTheNode},
	check:    checkSwapBlocksKubelet,
})

func checkSwapBlocksKubelet(n *node.Node) answer {
	k, swap := &n.Kubelet, n.System.Swap
	switch refuses, known := k.Next.FailSwapOn.Get(); {
	case !swap.On():
		return clearIf(swap.Known)
	case !refuses:
		return clearIf(known)
	}
	var devices []string
	for _, device := range swap.Devices {
		devices = append(devices, device.Path)
	}
	// No swapoff works inside a container, and one that a crash loop has run has evidently not worked.
	switch stays := staysOn(k, devices); {
	case n.System.Nested, k.Restarting:
	case !stays.Known():
		return unknown(blocking(whetherUnitTurnsSwapOff, stays.Note))
	case stays.Is(false):
		return answer{}
	}
	f := swapRefused(n)
	f.Severity = atStartSeverity(k.Program)
	f.StopsKubelet = true
	f.Summary = "swap is on, so the kubelet will refuse to start when it next restarts"
	if !k.Up() {
		f.Summary, f.Plan.RestartKubelet = "swap is on, so the kubelet refuses to start", true
	}
	return raised(f)
}
