package timeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
)

// unitVerbs has the messages of systemd that a timeline lists, by their ids. An empty verb keeps systemd's own words.
var unitVerbs = map[string]string{
	"39f53479d3a045ac8e11786248231fbf": "started",
	"9d1aaa27d60140bd96365438aad20286": "stopped",
	"98e322203f7a4ed290d09fe03c09fe15": "", // a process has exited
	"d9b373ed55a64feb8242e02dbe79a49c": "", // the unit has failed
}

// reader turns entries into moments. It takes them in order.
type reader struct {
	bootID    string
	sawDaemon bool
	// active holds the findings that are raised in this boot, with their severity.
	active map[[2]string]string
}

func (r *reader) take(entry ask.JournalEntry) (moments []report.Moment) {
	if id := entry.Get("_BOOT_ID"); id != r.bootID {
		r.bootID = id
		r.active = map[[2]string]string{}
		moments = append(moments, report.Moment{Time: entry.Booted(), Kind: report.BootMoment, Summary: "the node booted"})
	}
	isOwn := entry.Get("SYSLOG_IDENTIFIER") == "cgdoctor"
	r.sawDaemon = r.sawDaemon || isOwn
	m := report.Moment{Time: entry.Time(), Summary: entry.Get("MESSAGE"), Pod: entry.Get("CGDOCTOR_POD"), Actors: actorsOf(entry)}
	switch {
	case !isOwn:
		describeUnit(entry, &m)
	case entry.Get("CGDOCTOR_FINDING") != "":
		r.describeFinding(entry, &m)
	case entry.Get("CGDOCTOR_CHANGE") != "":
		describeChange(&m)
	case entry.Get("CGDOCTOR_KILL") != "":
		var kill report.Kill
		if json.Unmarshal([]byte(entry.Get("CGDOCTOR_RECORD")), &kill) == nil {
			m = OfKill(kill)
		}
		m.Kind = report.KillMoment
	case entry.Get("CGDOCTOR_SUPPRESSED") != "":
		m.Kind = report.FindingMoment
	}
	if m.Kind == "" {
		return moments
	}
	return append(moments, m)
}

func describeUnit(entry ask.JournalEntry, m *report.Moment) {
	verb, isListed := unitVerbs[entry.Get("MESSAGE_ID")]
	if !isListed {
		return
	}
	m.Kind = report.UnitMoment
	m.Unit = entry.Get("UNIT")
	if verb != "" {
		m.Summary = m.Unit + " " + verb
	}
}

// describeFinding leaves out the node's info findings, and what each start of the daemon raises again.
func (r *reader) describeFinding(entry ask.JournalEntry, m *report.Moment) {
	m.Finding = report.FindingID(entry.Get("CGDOCTOR_FINDING"))
	m.State = report.State(entry.Get("CGDOCTOR_STATE"))
	m.Severity = report.Severity(entry.Get("CGDOCTOR_SEVERITY"))
	m.Unit = entry.Get("CGDOCTOR_UNIT")
	key := [2]string{string(m.Finding), entry.Get("CGDOCTOR_SUBJECT")}
	isRepeat := m.State == report.Raised && r.active[key] == string(m.Severity) && entry.Get("CGDOCTOR_TRIGGER") == string(report.ByStartup)
	r.active[key] = string(m.Severity)
	if m.State == report.Cleared {
		delete(r.active, key)
	}
	if isRepeat || (m.Severity == report.SeverityInfo && m.Pod == "") {
		return
	}
	m.Kind = report.FindingMoment
	if evidence := entry.Get("CGDOCTOR_EVIDENCE"); evidence != "" {
		m.Summary = strings.TrimSuffix(m.Summary, " ("+evidence+")")
		m.Details = splitEvidence(evidence)
	}
}

// splitEvidence undoes the joining of lines that read "label: text". A text may hold the separator too.
func splitEvidence(joined string) (lines []string) {
	const longestLabel = 12
	for part := range strings.SplitSeq(joined, "; ") {
		if colon := strings.Index(part, ": "); len(lines) == 0 || (colon > 0 && colon <= longestLabel) {
			lines = append(lines, part)
		} else {
			lines[len(lines)-1] += "; " + part
		}
	}
	return lines
}

// describeChange splits a message such as "PATH written by WHO; raised ID; KEY: OLD -> NEW".
func describeChange(m *report.Moment) {
	parts := strings.Split(m.Summary, "; ")
	m.Kind = report.ChangeMoment
	m.Summary = parts[0]
	for _, part := range parts[1:] {
		id, isRaised := strings.CutPrefix(part, "raised ")
		switch {
		case isRaised:
			m.Details = append(m.Details, "raised: "+id)
		case strings.Contains(part, " -> "):
			m.Details = append(m.Details, SettingLabel+part)
		default:
			m.Details = append(m.Details, "note: "+part)
		}
	}
}

// SettingLabel starts each detail of a change that has a setting's old and new value.
const SettingLabel = "setting: "

// actorsOf gives several actors only their names: an entry does not say which of the other values are whose.
func actorsOf(entry ask.JournalEntry) (actors []report.Actor) {
	field := func(name string) []string { return entry["CGDOCTOR_ACTOR_"+name] }
	shared := func(name string) string {
		if len(field(name)) != 1 || len(field("PID")) > 1 {
			return ""
		}
		return field(name)[0]
	}
	for _, comm := range field("COMM") {
		actor := report.Actor{Comm: comm}
		if len(field("COMM")) == 1 {
			actor = report.Actor{Comm: comm, Script: shared("SCRIPT"), Unit: shared("UNIT"), Pod: shared("POD")}
			actor.PID, _ = strconv.Atoi(shared("PID")) // 0 stands for none
			if uid, err := strconv.ParseUint(shared("LOGINUID"), 10, 32); err == nil {
				actor.LoginUID = new(uint32(uid))
			}
		}
		actors = append(actors, actor)
	}
	return actors
}

// OfKill returns the moment of a kill.
func OfKill(kill report.Kill) report.Moment {
	kill.Cursor = ""
	m := report.Moment{
		Time: kill.Time, Kind: report.KillMoment, Summary: kill.Summary, Details: slices.Clone(kill.Evidence), Pod: kill.Pod, Unit: kill.Unit, Kill: &kill,
	}
	if kill.Count > 0 {
		m.Summary = fmt.Sprintf("%d more kills, the last: %s", kill.Count, kill.Summary)
	}
	for _, step := range kill.Fix {
		m.Details = append(m.Details, "fix: "+step)
	}
	if kill.Killer != nil {
		m.Actors = []report.Actor{*kill.Killer}
	}
	return m
}

// OfEvent returns the moment of an event. It reports false for an info finding of the node, which a timeline leaves out.
func OfEvent(event report.Event) (report.Moment, bool) {
	f := event.Finding
	m := report.Moment{
		Time: event.Time, Kind: report.FindingMoment, Summary: fmt.Sprintf("%s cleared (it was: %s)", f.ID, f.Summary),
		Pod: f.Pod, Unit: f.Unit, Finding: f.ID, State: event.State, Severity: f.Severity, Actors: f.Actors,
	}
	if event.State == report.Raised {
		m.Summary = fmt.Sprintf("%s raised: %s", f.ID, f.Summary)
		m.Details = f.Evidence
	}
	return m, f.Severity != report.SeverityInfo || f.Pod != ""
}

// OfChange returns the moment of a change.
func OfChange(change report.Change) report.Moment {
	m := report.Moment{Time: change.Time, Kind: report.ChangeMoment, Summary: change.What() + " " + change.Who(), Pod: change.Pod, Actors: change.Actors}
	for _, id := range change.Raised {
		m.Details = append(m.Details, "raised: "+string(id))
	}
	for _, setting := range change.Settings {
		m.Details = append(m.Details, SettingLabel+setting.String())
	}
	return m
}
