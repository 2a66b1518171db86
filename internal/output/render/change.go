package render

import (
	"fmt"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// Change is one entry of "cgdoctor changes".
func Change(change report.Change, style Style) string {
	p := &page{style: style}
	const width = len(time.DateTime) + 2
	if change.Missed > 0 {
		p.labelled(plain, "", width, missed(change.Missed, "changes"))
	}
	p.labelled(cyan, change.Time.Local().Format(time.DateTime), width, change.What())
	for _, setting := range change.Settings {
		p.labelled(plain, "", width, setting.String())
	}
	p.labelled(plain, "", width, change.Who())
	if change.Note != "" {
		p.labelled(plain, "", width, change.Note)
	}
	for _, id := range change.Raised {
		p.labelled(plain, "", width, "raised "+string(id))
	}
	return p.String()
}

func missed(count int, what string) string {
	return fmt.Sprintf("(%d %s before this one are no longer kept; the journal has them)", count, what)
}
