package render

import (
	"fmt"
	"path"
	"regexp"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

var longID = regexp.MustCompile(`([0-9a-f]{12})[0-9a-f]{52}`)

// figure shows a dash for an amount that is not known.
func figure(amount report.Bytes) string {
	if !amount.Known() {
		return "-"
	}
	return amount.String()
}

// Tree draws the hierarchy.
func Tree(tree report.Tree, style Style) string {
	p := &page{style: style}
	p.labelled(plain, "", 0, fmt.Sprintf("cgroup %s at %s", tree.Mode, tree.Mount))
	var rows []tableRow
	var draw func(c report.CgroupInfo, indent, below string)
	draw = func(c report.CgroupInfo, indent, below string) {
		name := path.Base(c.Path)
		unit := c.Unit
		isRootUnit := c.Path == "/" && unit != ""
		if unit == name || isRootUnit {
			unit = "own"
		}
		row := tableRow{indent: indent, cells: []string{
			longID.ReplaceAllString(name, "$1…"), holds(c), longID.ReplaceAllString(unit, "$1…"), figure(c.MemoryBytes), figure(c.SwapBytes),
		}}
		if c.Container != nil && c.Container.OutsidePod {
			row.colour = red
		} else if c.Kind == report.PodCgroup || c.Kind == report.NestedNodeCgroup {
			row.colour = cyan
		}
		rows = append(rows, row)
		for i, child := range c.Children {
			if i < len(c.Children)-1 {
				draw(child, below+"├─", below+"│ ")
			} else {
				draw(child, below+"└─", below+"  ")
			}
		}
	}
	draw(tree.Root, "", "")
	p.compactTable([]column{{title: "CGROUP"}, {title: "HOLDS"}, {title: "UNIT"}, {title: "MEMORY", figure: true}, {title: "SWAP", figure: true}}, rows)
	for _, gap := range tree.Unknown {
		p.row("unknown", "%s: %s", gap.What, gap.Why)
	}
	return p.String()
}

func holds(c report.CgroupInfo) string {
	switch {
	case c.Kind == report.NestedNodeCgroup:
		return "nested node"
	case c.Kind == report.PodRootCgroup:
		return "pod root"
	case c.Container != nil && c.Container.OutsidePod:
		return "OUTSIDE " + c.Pod.Subject() + " " + c.Container.Label()
	case c.Container != nil:
		return c.Container.Label()
	case c.Kind == report.PodCgroup && c.Pod != nil:
		return c.Pod.Subject()
	}
	return ""
}

// Who describes the owners of one thing.
func Who(who report.Who, style Style) string {
	p := &page{style: style}
	if who.Process != nil {
		p.row("process", "%d (%s)", who.Process.PID, who.Process.Name)
	}
	if who.Gone != "" {
		p.row("gone", "%s", who.Gone)
	}
	for i, c := range who.Matches {
		if i > 0 {
			p.blank()
		}
		switch {
		case c.Nested != nil:
			p.row("node", "a nested node, whose kubelet is PID %d: run cgdoctor inside it", c.Nested.KubeletPID)
		case c.Pod != nil:
			p.row("pod", "%s (%s, UID %s)", c.Pod.Subject(), c.Pod.QoS, c.Pod.UID)
		default:
			p.row("pod", "none")
		}
		if c.Container != nil {
			p.row("container", "%s", containerLine(*c.Container))
		}
		p.row("cgroup", "%s", c.Path)
		if c.SystemdOwned != nil && !*c.SystemdOwned && c.Unit != "" {
			p.row("unit", "%s; the cgroup was created below it without systemd", c.Unit)
		} else if c.Unit != "" {
			p.row("unit", "%s", c.Unit)
		}
		p.row("memory", "%s", c.MemoryBytes)
		p.row("swap", "%s", c.SwapBytes)
		p.details(c.CgroupDetails)
		for _, child := range c.Children {
			if child.Container != nil {
				p.row("container", "%s, memory %s, swap %s", containerLine(*child.Container), child.MemoryBytes, child.SwapBytes)
				if !child.Container.Sandbox {
					p.row("", "%s", limits(child.CgroupDetails))
				}
				p.stuck(child.CgroupDetails)
			}
		}
	}
	return p.String()
}

func containerLine(c report.ContainerRef) string {
	line := fmt.Sprintf("%s (%.12s)", c.Label(), c.ID)
	if c.OutsidePod {
		line += ", OUTSIDE its pod's cgroup"
	}
	return line
}

func (p *page) details(d *report.CgroupDetails) {
	p.row("limits", "%s", limits(d))
	if d.CPUs != "" {
		p.row("cpuset", "CPUs %s, NUMA nodes %s", d.CPUs, d.MemoryNodes)
	}
	p.stuck(d)
	if d.Pids.Known() {
		p.row("pids", "%s of %s", number(d.Pids, ""), number(d.PidsLimit, ""))
	}
	if d.OOMKills.Known() {
		p.row("OOM kills", "%s", number(d.OOMKills, ""))
	}
	if t := d.Throttling; t != nil && t.Periods > 0 {
		p.row("throttled", "in %d of %d periods, for %.1f s", t.ThrottledPeriods, t.Periods, t.ThrottledSeconds)
	}
	if d.MemoryPressure != nil || d.CPUPressure != nil {
		p.row("pressure", "waited %s of the last minute for memory, and %s for CPU", stalled(d.MemoryPressure), stalled(d.CPUPressure))
	}
}

func (p *page) stuck(d *report.CgroupDetails) {
	if d.Frozen {
		p.row("frozen", "its processes do not run")
	}
	for _, process := range d.Uninterruptible {
		p.row("stuck", "%s (pid %d) is in uninterruptible sleep (state D)", process.Name, process.PID)
	}
}

func limits(d *report.CgroupDetails) string {
	both := func(r report.Resources) string {
		return "memory " + r.Memory.String() + ", CPU " + number(r.MilliCPU, "m")
	}
	enforced := both(d.Enforced)
	if d.MemoryHigh.Or(report.NoLimit) != report.NoLimit {
		enforced += ", memory.high " + d.MemoryHigh.String()
	}
	if d.Asked == nil {
		return enforced
	}
	return "enforced: " + enforced + "; asked for: " + both(*d.Asked)
}

func number(count report.Count, unit string) string {
	if !count.Known() || count.Is(report.NoLimit) {
		return count.String()
	}
	return fmt.Sprint(count.Or(0), unit)
}

func stalled(pressure *report.Pressure) string {
	if pressure == nil {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", pressure.Some.Avg60)
}
