package doctor

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
)

// State says whether a finding came or went.
type State string

// The states of an alert or event.
const (
	Raised  State = "raised"
	Cleared State = "cleared"
)

// The journal priorities of the severities that alert.
const (
	PriorityCritical = 2
	PriorityWarning  = 4
)

// Alert is a journal entry about a finding.
type Alert struct {
	Finding   string
	State     State
	Trigger   string
	Priority  int
	Pod       string
	Cgroup    string
	Unit      string
	Message   string
	MessageID string
	// MonotonicMicros is when journald took the entry, since the guest's boot.
	MonotonicMicros int64
}

// IsProblem reports whether the entry raises a warning or worse.
func (a Alert) IsProblem() bool { return a.State == Raised && a.Priority <= PriorityWarning }

// Alerts returns the daemon's entries about findings after a cursor.
func (d *Daemon) Alerts(t testing.TB, after guest.Cursor) []Alert {
	t.Helper()
	var alerts []Alert
	for _, entry := range d.guest.Journal(t, after, "SYSLOG_IDENTIFIER=cgdoctor") {
		if entry["CGDOCTOR_FINDING"] == "" {
			continue
		}
		alerts = append(alerts, Alert{
			Finding:         entry["CGDOCTOR_FINDING"],
			State:           State(entry["CGDOCTOR_STATE"]),
			Trigger:         entry["CGDOCTOR_TRIGGER"],
			Priority:        int(number(t, entry, "PRIORITY")),
			Pod:             entry["CGDOCTOR_POD"],
			Cgroup:          entry["CGDOCTOR_CGROUP"],
			Unit:            entry["CGDOCTOR_UNIT"],
			Message:         entry["MESSAGE"],
			MessageID:       entry["MESSAGE_ID"],
			MonotonicMicros: number(t, entry, "__MONOTONIC_TIMESTAMP"),
		})
	}
	return alerts
}

// WaitAlert waits for the first entry after a cursor that gives a finding this state.
func (d *Daemon) WaitAlert(t testing.TB, after guest.Cursor, finding string, state State) Alert {
	t.Helper()
	var match Alert
	guest.Eventually(t, fmt.Sprintf("%s to be %s in the journal", finding, state), func() error {
		alerts := d.Alerts(t, after)
		for _, match = range alerts {
			if match.Finding == finding && match.State == state {
				return nil
			}
		}
		return fmt.Errorf("it holds %+v", alerts)
	})
	return match
}

func number(t testing.TB, entry guest.Entry, field string) int64 {
	t.Helper()
	value, err := strconv.ParseInt(entry[field], 10, 64)
	if err != nil {
		t.Fatalf("%s of the entry %v: %v", field, entry, err)
	}
	return value
}
