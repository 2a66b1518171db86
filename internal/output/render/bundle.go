package render

import (
	"fmt"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// Bundle says what was written, and whether it gives the same report as its node.
func Bundle(summary report.BundleSummary, style Style) string {
	p := &page{style: style}
	p.labelled(plain, "", 0, fmt.Sprintf("Wrote %s (%s).", summary.Path, report.Measured(uint64(summary.SizeBytes))))
	if len(summary.Differences) == 0 {
		p.labelled(plain, "", 0, "It gives the same report as the node, whose verdict is "+string(summary.Verdict)+".")
		return p.String()
	}
	p.labelled(plain, "", 0, `Its report differs from the node's. Send the output of "cgdoctor check" with it:`)
	for _, difference := range summary.Differences {
		p.labelled(plain, "", 2, difference)
	}
	return p.String()
}
