package render

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

func alarmAbout(name string) report.Report {
	f := report.Finding{ID: report.PodSwapping, Severity: report.SeverityWarning, Summary: name, Evidence: []string{name + ": " + name}, Fix: []string{name}}
	return report.Report{Verdict: report.Warning, Findings: []report.Finding{f, f}}
}

func treeOf(name string) report.Tree {
	stray := report.CgroupInfo{
		Path: "/system.slice/" + name, Kind: report.ContainerCgroup, Unit: name, MemoryBytes: node.Measured(3 << 29),
		Pod: &report.PodRef{Namespace: "shop", Name: name}, Container: &report.ContainerRef{Name: name, OutsidePod: true},
		CgroupDetails: &report.CgroupDetails{},
	}
	return report.Tree{Root: report.CgroupInfo{Path: "/", Children: []report.CgroupInfo{{Path: "/system.slice", Children: []report.CgroupInfo{stray}}}}}
}

func TestNamesStayText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := string(rapid.SliceOf(rapid.Byte()).Draw(t, "name")) + "\x1b[2J\r"
		style := Style{Width: rapid.IntRange(0, 120).Draw(t, "width")}
		tree, r := treeOf(name), alarmAbout(name)
		stray := tree.Root.Children[0].Children[0]
		for _, text := range []string{
			Report(report.Overview{Report: r}, style), Event(report.Event{Finding: r.Findings[0]}, style), Tree(tree, style),
			Who(report.Who{Process: &report.Process{Name: name}, Matches: []report.CgroupInfo{stray}}, style),
			Swap(report.SwapUsage{Pods: []report.PodSwap{{PodRef: *stray.Pod, Containers: []report.ContainerSwap{{ContainerRef: *stray.Container}}}}}, style),
		} {
			if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
				t.Fatalf("a control character got through: %q", text)
			}
		}
	})
}

func TestBriefFitsNodeProblemDetector(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := Brief(alarmAbout(rapid.StringN(0, 200, -1).Draw(t, "summary")))
		text := strings.TrimSuffix(line, " (+1 more)\n")
		if len(line) > 80 || text == line || !strings.HasPrefix(line, "pod-swapping: ") || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("got %q", line)
		}
	})
}

func TestBriefDoesNotCallAStoppedKubeletHealthy(t *testing.T) {
	stopped := report.Finding{ID: "kubelet-not-running", Severity: report.SeverityInfo, Summary: "the kubelet is starting"}
	ignored := report.Finding{ID: "driver-mismatch", Severity: report.SeverityCritical, Ignored: true}
	for want, findings := range map[string][]report.Finding{
		"healthy":                 {ignored},
		"the kubelet is starting": {stopped, ignored},
	} {
		if got := Brief(report.Report{Verdict: report.Healthy, Findings: findings}); got != want+"\n" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTreeFitsTheTerminalAndKeepsWhatMatters(t *testing.T) {
	for _, columns := range []int{60, 80, 132} {
		text := Tree(treeOf(strings.Repeat("long-name.", 20)), Style{Width: columns})
		for line := range strings.Lines(text) {
			if width(line)-1 > columns {
				t.Errorf("this line is wider than %d: %s", columns, line)
			}
		}
		if !strings.Contains(text, "OUTSIDE") || !strings.Contains(text, "1.5 GiB") {
			t.Errorf("at %d columns the mark or the figure is lost:\n%s", columns, text)
		}
	}
}

func TestWrappingLeavesPathsWhole(t *testing.T) {
	long := "/etc/" + strings.Repeat("x", 60)
	if got := strings.Join(wrap("set the option in "+long+" and then restart the runtime", 24), "|"); got != "set the option in|"+long+"|and then restart the|runtime" {
		t.Errorf("got %s", got)
	}
}

func TestColourOnlyWhenAsked(t *testing.T) {
	if style := StyleFor(new(strings.Builder)); style != (Style{}) {
		t.Errorf("a buffer gets the style %+v", style)
	}
	if !strings.HasPrefix(Report(report.Overview{Report: alarmAbout("x")}, Style{Colour: true}), "\x1b[1;33mWARNING\x1b[0m") {
		t.Error("a terminal gets no colour")
	}
}

func TestWrappingKeepsPhrasesAndSplitsLongLists(t *testing.T) {
	for text, want := range map[string]string{
		`first you should run "cgdoctor fix" again`:           `first you should run|"cgdoctor fix" again`,
		"a process was killed at 128 MiB":                     "a process was killed at|128 MiB",
		"add Exec=/bin/sh -c 'mkdir /cpu,cpuacct/a /b' to it": "add|Exec=/bin/sh -c 'mkdir /cpu,cpuacct/a /b'|to it",
		"set the option Cgroup = true":                        "set the option|Cgroup = true",
		"TLS_AES_128_GCM_SHA256,TLS_AES_256_GCM":              "TLS_AES_128_GCM_SHA256,|TLS_AES_256_GCM",
	} {
		if got := strings.Join(wrap(text, 27), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyThePathOfACgroupIsAbbreviated(t *testing.T) {
	const pod = "/sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod97375646_b1de_b3d2_d5c4_06cd15750035.slice"
	file := "/etc/" + strings.Repeat("a/", 40) + "config.toml"
	for path, want := range map[string]string{
		pod + "/crio-" + strings.Repeat("1f", 32) + ".scope/memory.max": "/sys/fs/cgroup/kubepods.slice/…/crio-1f1f1f….scope/memory.max",
		file: file,
	} {
		if got := abbreviateCgroups("read "+path, 66); got != "read "+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestATableFitsAndCutsNoCell(t *testing.T) {
	name, value := strings.Repeat("n", 70), strings.Repeat("value,", 30)
	p := &page{}
	p.table([]column{{title: "NAME"}, {title: "VALUE"}}, []tableRow{{cells: []string{name, value}}, {cells: []string{"maxPods", "110"}}})
	for line := range strings.Lines(p.String()) {
		if width(line)-1 > defaultWidth {
			t.Errorf("this line is too wide: %s", line)
		}
	}
	if joined := strings.Join(strings.Fields(p.String()), ""); !strings.Contains(joined, name) || !strings.Contains(joined, value) {
		t.Errorf("a cell is cut:\n%s", p)
	}
}

func TestOnlyAVerboseReportHasWhatNeedsNoAction(t *testing.T) {
	r := report.Overview{Report: report.Report{
		Verdict:  report.Healthy,
		Findings: []report.Finding{{ID: report.DriverFallbackDeprecated, Severity: report.SeverityInfo}},
		Sources: []report.Source{
			{Name: report.DBus, Working: true}, {Name: report.CRI, Why: "no socket"},
			{Name: report.EBPF, Working: true, Counts: &report.Counts{DroppedEvents: 3}},
		},
	}}
	for text, isAlwaysShown := range map[string]bool{"driver-fallback-deprecated": false, "dbus": false, "no socket": true, "3 dropped": true} {
		if strings.Contains(Report(r, Style{}), text) != isAlwaysShown || !strings.Contains(Report(r, Style{Verbose: true}), text) {
			t.Errorf("%q should be shown always: %t; got\n%s", text, isAlwaysShown, Report(r, Style{}))
		}
	}
}

func TestHistoryFitsTheScreen(t *testing.T) {
	long := strings.Repeat("a few more words ", 12)
	details := []string{"limit: " + long, "a rather long label: " + long}
	for _, text := range []string{
		Timeline(report.Timeline{Notes: []string{long}, Entries: []report.Moment{{Summary: long, Details: details}}}, Style{}),
		Kill(report.Kill{Summary: long, Evidence: details, Fix: []string{long}}, Style{}),
		Change(report.Change{Path: "/etc/fstab", Note: long}, Style{}),
	} {
		for line := range strings.Lines(text) {
			if width(line)-1 > defaultWidth {
				t.Errorf("this line is too wide: %s", line)
			}
		}
	}
}
