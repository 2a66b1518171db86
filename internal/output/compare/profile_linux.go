package compare

import (
	"strconv"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// noFinding is the value of a finding that does not stand.
const noFinding = "none"

// set compares the kubelet's settings by meaning, and all else by spelling.
func (f facts) set(key, text string, known bool) {
	switch setting, isKubelets := strings.CutPrefix(key, "kubelet."); {
	case !known:
		f.put(key, nil)
	case isKubelets:
		f.put(key, &value{Text: text, Meaning: kubelet.Meaning(setting, text)})
	default:
		f.put(key, &value{Text: text, Meaning: text})
	}
}

// setIfRead takes the empty string for unknown.
func (f facts) setIfRead(key, text string) { f.set(key, text, text != "") }

func (f facts) setSetting(key string, setting node.Setting[string]) {
	text, known := setting.Get()
	f.set(key, text, known)
}

// ProfileOf reduces a judged node. Only with all does it keep what is expected
// to differ between any two nodes.
func ProfileOf(n *node.Node, judgement rules.Judgement, all bool) *Profile {
	p := &Profile{now: facts{}, next: facts{}}
	k, r, nextRuntime := n.Kubelet, n.Runtime, n.Runtime
	if n.NextRuntime != nil {
		nextRuntime = *n.NextRuntime
	}
	p.unread = unreadOf(k.Next, nextRuntime, judgement)
	shared := func(key string) bool { return all || !kubelet.PerNode(key) }
	p.now.addProgram("kubelet", k.Current.Settings.Loaded(k.Program), shared, k.Version, k.Driver)
	p.next.addProgram("kubelet", k.Next.Settings, shared, k.NextVersion, k.NextDriver)
	p.now.addProgram("runtime", runningSettings(r), shared, r.Version, r.Driver)
	p.next.addProgram("runtime", nextRuntime.Next.Settings(), shared, nextRuntime.NextVersion, nextRuntime.NextDriver)
	p.now.setIfRead("runtime.name", string(r.Name))
	p.next.setIfRead("runtime.name", string(nextRuntime.Name))

	// These have no value at the next start, and so the same in both.
	for _, f := range []facts{p.now, p.next} {
		f.addMachine(n, all)
		f.addFindings(judgement)
	}
	return p
}

// unreadOf returns the gaps behind which a difference could hide.
func unreadOf(config node.KubeletConfig, runtime node.Runtime, judgement rules.Judgement) []unreadPart {
	var unread []unreadPart
	for _, gap := range judgement.Gaps {
		if gap.Blocking {
			unread = append(unread, unreadPart{What: gap.What, Why: gap.Why})
		}
	}
	if len(unread) > 0 {
		return unread
	}
	// A config that an archive lacks leaves the verdict alone, but it was not compared either.
	if !config.FailSwapOn.Known() {
		unread = append(unread, unreadPart{What: "the kubelet's configuration", Why: config.FailSwapOn.Note})
	}
	if runtime.Found && !runtime.NextDriver.Known() {
		unread = append(unread, unreadPart{What: "the runtime's configuration", Why: runtime.NextDriver.Note})
	}
	return unread
}

// runningSettings prefers the handlers that the runtime reported to those in its files.
func runningSettings(r node.Runtime) node.Settings {
	settings := r.Current.Settings().Loaded(r.Program)
	if len(r.Handlers) == 0 {
		return settings
	}
	for key, setting := range (node.RuntimeConfig{Handlers: r.Handlers}).Settings() {
		if strings.HasPrefix(key, "handlers.") {
			settings[key] = setting
		}
	}
	return settings
}

func (f facts) addProgram(
	name string, settings node.Settings, keep func(key string) bool,
	version node.Version, driver node.Setting[node.Driver],
) {
	if len(settings) == 0 {
		f.set(name, "", false)
	}
	for key, setting := range settings {
		if keep(key) {
			f.setSetting(name+"."+key, setting)
		}
	}
	f.setIfRead(name+".version", version.String())
	f.setSetting(name+".cgroupDriver", driver.Shown()) // the one in effect, which the files may not give
}

func (f facts) addMachine(n *node.Node, all bool) {
	system := n.System
	f.setIfRead("node.kernel", n.Identity.Kernel)
	f.setIfRead("node.os", n.Identity.OS)
	f.set("node.distribution", n.Distribution, true)
	f.setIfRead("cgroup.mode", string(system.Mode))
	f.set("cgroup.podRoot", n.PodRoot, system.Mode != "")
	f.set("swap.on", strconv.FormatBool(system.Swap.On()), system.Swap.Known)
	f.set("kubelet.running", strconv.FormatBool(n.Kubelet.Up()), true)
	f.set("runtime.running", strconv.FormatBool(n.Runtime.Up()), n.Runtime.Found)
	if all {
		f.setIfRead("node.hostname", system.Hostname)
		f.set("node.pods", strconv.Itoa(len(n.Tree.Pods)), system.Mode != "")
	}
}

// addFindings gives each kind its worst severity. Subjects are left out: most are pods.
func (f facts) addFindings(judgement rules.Judgement) {
	for _, kind := range rules.Kinds() {
		undecided := judgement.Undecided(rules.Key{ID: kind.ID, Subject: rules.NodeSubject})
		f.set("finding."+string(kind.ID), noFinding, !undecided)
	}
	for _, consequence := range judgement.Explained { // as in a report, its cause stands for it
		f.set("finding."+string(consequence.ID), noFinding, true)
	}
	worst := map[rules.ID]report.Severity{}
	for _, finding := range judgement.Findings {
		if severity, seen := worst[finding.ID]; !seen || rules.Milder(severity, finding.Severity) {
			worst[finding.ID] = finding.Severity
			f.set("finding."+string(finding.ID), string(finding.Severity), true)
		}
	}
}
