package rules

import (
	"cmp"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// report.RestartPending is raised by the daemon alone, which remembers what a program loaded.
var _ = register(rule{
	Kind: Kind{
		ID: report.RestartPending, Area: node.DriverArea, MessageID: "b7e4c1a95d2f4e08a36c70f1d94b25e6",
		Severity: "info",
		Meaning: "The daemon saw a setting change that the running kubelet or runtime has not loaded. It takes effect at " +
			"that program's next start, planned or not.",
		Fix: `If the change is intended, fix any warning and restart the program. If not, "cgdoctor changes" says who ` +
			"made it.",
	},
	order: 175,
	check: func(n *node.Node) answer {
		kubelet := restartPending("kubelet", n.Kubelet.Program)
		return kubelet.and(restartPending(string(n.Runtime.Name), n.Runtime.Program))
	},
})

// maxPending settings are spelled out.
const maxPending = 10

func restartPending(name string, p node.Program) answer {
	if len(p.Pending) == 0 {
		hasUnknownNext := p.Running && !p.NextDriver.Known()
		if hasUnknownNext || p.Stale != "" {
			return answer{undecided: []string{name}}
		}
		return answer{}
	}
	f := Finding{Subject: name, Severity: info, Unit: p.Unit.Name}
	var keys []string
	for _, s := range p.Pending[:min(maxPending, len(p.Pending))] {
		keys = append(keys, s.Key)
		f.Evidence = append(f.Evidence, evidence("pending", "%s is %s now, and %s at the next start: %s",
			s.Key, cmp.Or(s.Running.String(), "not set"), cmp.Or(s.Next.String(), "not set"), s.Next.Source()))
	}
	if more := len(p.Pending) - maxPending; more > 0 {
		keys = append(keys, count(more, "other setting"))
	}
	f.Summary = name + " has not loaded a change to " + strings.Join(keys, ", ")
	return raised(f)
}
