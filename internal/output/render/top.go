package render

import (
	"cmp"
	"fmt"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
)

// topRows fill a screen. The JSON has them all.
const topRows = 15

// Top shows the node's memory budget, and the pods and services that suffer most.
func Top(top report.Top, style Style) string {
	p := &page{style: style}
	if top.Memory == nil {
		p.row("memory", "unknown")
	} else {
		p.nodeMemory(top.Memory)
		p.eviction(top.Memory)
	}
	if top.Pids.Known() {
		p.row("pids", "%s of %s", number(top.Pids, ""), number(top.PidsLimit, ""))
	}
	for _, gap := range joinedByCause(top.Unknown) {
		p.row("unknown", "%s: %s", gap.What, gap.Why)
	}
	p.blank()

	var rows []tableRow
	for _, r := range top.Rows[:min(len(top.Rows), topRows)] {
		row := tableRow{cells: []string{cmp.Or(r.Pod, r.Unit), figure(r.WorkingSetBytes), figure(r.LimitBytes), "-", r.Suffers}}
		if r.OOMKills.Known() {
			row.cells[3] = number(r.OOMKills, "")
		}
		if r.Suffers != "" {
			row.colour = yellow
		}
		rows = append(rows, row)
	}
	p.table([]column{{title: "POD OR SERVICE"}, {title: "WORKING SET", figure: true}, {title: "LIMIT", figure: true}, {title: "KILLS", figure: true}, {title: "PROBLEM"}}, rows)
	if more := len(top.Rows) - topRows; more > 0 {
		p.labelled(faint, "", 0, fmt.Sprintf("and %d more; --output json lists them all", more))
	}
	return p.String()
}

func (p *page) nodeMemory(m *report.NodeMemory) {
	p.row("memory", "%s", report.Measured(m.TotalBytes))
	p.row("available", "%s by the kubelet's count, %s by the kernel's", report.Measured(m.KubeletAvailableBytes), report.Measured(m.KernelAvailableBytes))
	label := "difference"
	for _, item := range m.Differences {
		if item.Bytes > 0 {
			p.row(label, "the kubelet counts %s as available: %s", report.Measured(uint64(item.Bytes)), item.What)
		} else {
			p.row(label, "the kubelet counts %s as used: %s", report.Measured(uint64(-item.Bytes)), item.What)
		}
		label = ""
	}
	if m.Pressure != nil {
		p.row("pressure", "tasks waited for memory for %s of the last minute", stalled(m.Pressure))
	}
	p.row("not pods", "services use %s and the kernel %s; reserved: %s", m.ServicesBytes, report.Measured(m.KernelBytes), m.ReservedBytes)
}

func (p *page) eviction(m *report.NodeMemory) {
	label := "eviction"
	switch {
	case m.Thresholds == nil:
		p.row(label, "the kubelet's thresholds are not known")
		return
	case len(m.Thresholds) == 0:
		p.row(label, "no memory threshold is set, so the kubelet never evicts for memory")
		return
	}
	for _, t := range m.Thresholds {
		kind := "hard"
		if t.Soft {
			kind = "soft"
		}
		if t.AvailableBytes < t.Bytes {
			p.row(label, "%s is BELOW its %s threshold", t.Signal, kind)
		} else {
			p.row(label, "%s is %s above its %s threshold", t.Signal, report.Measured(t.AvailableBytes-t.Bytes), kind)
		}
		label = ""
		if t.Signal == "memory.available" { // the other signal has the same
			p.row(label, "the threshold is %s: %s", t.Setting.Value, view.Source(t.Setting))
		}
	}
	switch {
	case m.EvictsInTime == nil:
	case *m.EvictsInTime:
		p.row(label, "if pods grow slowly, eviction comes before the OOM killer")
	default:
		p.row(label, "if pods keep growing, the OOM killer comes before eviction")
	}
}
