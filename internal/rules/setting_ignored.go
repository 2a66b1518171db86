package rules

import (
	"cmp"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.SettingIgnored, Area: node.DriverArea, MessageID: "ba9c4ed2eda444dda6a2f346f6e86232",
		Severity: "info",
		Meaning:  "A setting in a file or flag has no effect: it is overridden, misspelled or misplaced.",
		Fix:      `Make the change in the place that takes effect. "cgdoctor explain SETTING" lists every place.`,
	},
	order: 180,
	check: checkSettingIgnored,
})

// checkSettingIgnored raises one finding for each file that has a setting without effect.
func checkSettingIgnored(n *node.Node) answer {
	k, r := &n.Kubelet, &n.Runtime
	ignored := slices.Concat(k.NextDriver.Overridden(), r.NextDriver.Overridden(), k.Next.Overridden())
	for _, handler := range r.Next.Handlers {
		if !handler.Default {
			ignored = append(ignored, handler.Driver.Overridden()...)
		}
	}
	for _, unloaded := range []*node.Ignored{k.Unloaded, r.Unloaded} {
		if unloaded != nil {
			ignored = append(ignored, *unloaded)
		}
	}
	// A file that does not parse shows no settings.
	allParse := len(k.Next.Problems) == 0 && len(r.Next.Problems) == 0
	reply := clearIf(allParse && k.NextDriver.Known() && r.NextDriver.Known())
	for _, setting := range ignored {
		reply = reply.and(raised(Finding{
			Subject: setting.Place.Path, Severity: info,
			Summary:  setting.Text + " in " + cmp.Or(setting.Place.Path, "a command line") + " has no effect",
			Evidence: []Evidence{evidence("ignored", "%s", setting)},
			Plan:     plan.Plan{Notes: []string{"move or correct " + setting.Text + " so that it takes effect, or remove it"}},
		}))
	}
	return reply
}
