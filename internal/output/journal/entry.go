// Package journal writes the daemon's alerts to journald, with their fields.
package journal

import (
	"fmt"
	"strconv"
	"strings"

	sdjournal "github.com/coreos/go-systemd/v22/journal"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// SummaryMessageID marks the entry that sums up the pod entries past the limit.
const SummaryMessageID = "5d0f6c1b8e7a4f3c9b2d47a1e6c08f94"

// maxValueBytes keeps an entry well within one datagram.
const maxValueBytes = 4096

type field struct{ name, value string }

type entry struct {
	priority sdjournal.Priority
	message  string
	fields   []field
	// maxBytes, if set, takes the place of maxValueBytes.
	maxBytes int
}

func priorityOf(event report.Event) sdjournal.Priority {
	switch {
	case event.Finding.Severity == report.SeverityInfo:
		return sdjournal.PriInfo
	case event.State == report.Cleared:
		return sdjournal.PriNotice
	case event.Finding.Severity == report.SeverityCritical:
		return sdjournal.PriCrit
	}
	return sdjournal.PriWarning
}

// entryFor starts the message with the finding's id, for tools that see nothing else.
func entryFor(event report.Event) entry {
	f := event.Finding
	kind, _ := rules.Lookup(f.ID)
	e := entry{priority: priorityOf(event), message: fmt.Sprintf("%s cleared (it was: %s)", f.ID, f.Summary)}
	e.fields = []field{
		{"MESSAGE_ID", kind.MessageID}, {"CGDOCTOR_FINDING", string(f.ID)}, {"CGDOCTOR_STATE", string(event.State)},
		{"CGDOCTOR_TRIGGER", string(event.Trigger)}, {"CGDOCTOR_SEVERITY", string(f.Severity)},
		{"CGDOCTOR_SUBJECT", f.Subject}, {"CGDOCTOR_POD", f.Pod}, {"CGDOCTOR_CGROUP", f.Cgroup}, {"CGDOCTOR_UNIT", f.Unit},
	}
	if event.State == report.Raised {
		evidence := strings.Join(strings.Fields(strings.Join(f.Evidence, "; ")), " ")
		e.message = fmt.Sprintf("%s raised: %s (%s)", f.ID, f.Summary, evidence)
		e.fields = append(e.fields, field{"CGDOCTOR_EVIDENCE", evidence})
		e.fields = append(e.fields, field{"CGDOCTOR_FIX", strings.Join(f.Fix, "; ")})
		e.fields = append(e.fields, actorFields(f.Actors)...)
	}
	return e
}

// datagram encodes the native protocol. No value holds a newline, so the plain form serves.
func (e entry) datagram() []byte {
	out := make([]byte, 0, 2048)
	always := []field{
		{"SYSLOG_IDENTIFIER", "cgdoctor"}, {"PRIORITY", strconv.Itoa(int(e.priority))}, {"MESSAGE", e.message},
	}
	for _, f := range append(always, e.fields...) {
		value := printable.Line(f.value)
		if limit := max(e.maxBytes, maxValueBytes); len(value) > limit {
			value = strings.ToValidUTF8(value[:limit], "")
		}
		if value != "" {
			out = append(append(append(append(out, f.name...), '='), value...), '\n')
		}
	}
	return out
}

// line is the entry for standard error.
func (e entry) line() string {
	var out strings.Builder
	out.WriteString(printable.Line(e.message))
	for _, f := range e.fields {
		if f.value != "" && f.name != "CGDOCTOR_EVIDENCE" && f.name != recordField {
			fmt.Fprintf(&out, " %s=%q", f.name, f.value)
		}
	}
	return fmt.Sprintf("%s PRIORITY=%d\n", out.String(), e.priority)
}
