package fix

import (
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

// Text is all that goes with the patch, for a person. The style's FixCommand is the one that printed the patch.
func Text(f report.Fix, style render.Style) string {
	var patchSteps []report.FixStep
	if f.Patch != "" {
		patchSteps = []report.FixStep{
			{Text: "save the patch; if this is not the node, copy fix.patch there", Command: style.FixCommand + " >fix.patch"},
			{Text: "apply the patch", Command: ApplyCommand, Where: report.OnNode},
		}
	}
	return render.Fix(f, patchSteps, style)
}
