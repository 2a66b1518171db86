package rules

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.SwapReturnsAtBoot, Area: node.SwapArea, MessageID: "4c94c44fd10e4b49964e2ff17ad0911c",
		Severity: "warning",
		Meaning: "The next boot will turn swap on, and the kubelet will then refuse to start. The source is fstab, a unit, " +
			"a script, cron, zram, a swap partition or a cloud's agent, and failSwapOn is true.",
		Fix: `Remove the source that the finding names, or set "failSwapOn: false".`,
	},
	order:     150,
	dependsOn: []node.Topic{node.SwapAtBoot},
	check:     checkSwapReturnsAtBoot,
})

func checkSwapReturnsAtBoot(n *node.Node) answer {
	k, swap := &n.Kubelet, n.System.Swap
	switch refuses, known := k.Next.FailSwapOn.Get(); {
	case !swap.Known, !known:
		return unknown()
	case !refuses, swap.On(), len(swap.AtBoot) == 0:
		return answer{}
	}
	var devices []string
	for _, source := range swap.AtBoot {
		devices = append(devices, source.Device)
	}
	switch stays := staysOn(k, devices); {
	case !stays.Known():
		return unknown(blocking(whetherUnitTurnsSwapOff, stays.Note))
	case stays.Is(false):
		return answer{}
	}
	f := swapRefused(n)
	f.Severity, f.Summary = warning, "swap comes back at the next boot, and the kubelet will then refuse to start"
	return raised(f)
}
