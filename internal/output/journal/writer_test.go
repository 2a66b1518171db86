package journal

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

func swapping(pod string, state report.State) report.Event {
	return report.Event{State: state, Trigger: report.ByEBPF, Finding: report.Finding{
		ID: report.PodSwapping, Subject: pod, Pod: pod, Severity: report.SeverityWarning, Cgroup: "/kubepods/pod1",
		Summary: "pod " + pod + " is swapping", Evidence: []string{"swap: 1 MiB"}, Fix: []string{"recreate it"},
	}}
}

// journald is a socket that takes entries.
type journald struct{ net.PacketConn }

func listen(t *testing.T, socket string) journald {
	t.Helper()
	conn, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return journald{conn}
}

func (j journald) next(t *testing.T) map[string]string {
	t.Helper()
	buffer := make([]byte, 1<<16)
	_ = j.SetReadDeadline(time.Now().Add(time.Minute))
	n, _, err := j.ReadFrom(buffer)
	if err != nil {
		t.Fatal(err)
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(buffer[:n])) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if _, twice := fields[name]; twice {
			t.Errorf("the field %s comes twice", name)
		}
		fields[name] = value
	}
	return fields
}

func TestAnAlertHasItsFields(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "j")
	journal, stderr := listen(t, socket), new(strings.Builder)
	w := NewWriter(socket, stderr, false)
	w.Alert(swapping("shop/web\nPRIORITY=0", report.Raised))
	w.Alert(swapping("shop/web", report.Cleared))
	w.Close()

	kind, _ := rules.Lookup(report.PodSwapping)
	raised := journal.next(t)
	for name, want := range map[string]string{
		"SYSLOG_IDENTIFIER": "cgdoctor", "PRIORITY": "4", "MESSAGE_ID": kind.MessageID, "CGDOCTOR_FINDING": "pod-swapping",
		"CGDOCTOR_STATE": "raised", "CGDOCTOR_TRIGGER": "ebpf", "CGDOCTOR_POD": `shop/web\nPRIORITY=0`, "CGDOCTOR_CGROUP": "/kubepods/pod1",
	} {
		if raised[name] != want {
			t.Errorf("%s is %q, want %q", name, raised[name], want)
		}
	}
	if _, present := raised["CGDOCTOR_UNIT"]; present {
		t.Error("a field that does not apply is present")
	}
	if cleared := journal.next(t); cleared["CGDOCTOR_STATE"] != "cleared" || cleared["PRIORITY"] != "5" {
		t.Errorf("the clearing entry is %v", cleared)
	}
	if stderr.Len() > 0 {
		t.Errorf("standard error got %q too", stderr)
	}
}

func TestAlertsFollowJournaldToANewSocket(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "j")
	first, w := listen(t, socket), NewWriter(socket, new(strings.Builder), false)
	defer w.Close()
	w.Notice("one")
	first.next(t)
	if err := errors.Join(first.Close(), os.Remove(socket)); err != nil {
		t.Fatal(err)
	}
	second := listen(t, socket)
	w.Notice("two")
	if got := second.next(t)["MESSAGE"]; got != "two" {
		t.Errorf("got the message %q", got)
	}
}

func TestOneSummaryStandsForAFloodOfPods(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "absent") // so that entries go to standard error
	synctest.Test(t, func(t *testing.T) {
		var stderr strings.Builder
		w := NewWriter(socket, &stderr, false)
		for i := range 500 {
			w.Alert(swapping(fmt.Sprint("shop/web-", i), report.Raised))
		}
		w.Alert(report.Event{State: report.Raised, Finding: report.Finding{ID: report.DriverMismatch, Subject: "node", Pod: "shop/web-1"}})
		time.Sleep(time.Minute + time.Second)
		w.Alert(swapping("shop/late", report.Raised))
		w.Close()

		const podEntriesPerWindow = 20
		if !strings.Contains(stderr.String(), "shop/web-499") {
			t.Error("the summary does not name the last pod")
		}
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		if len(lines) != podEntriesPerWindow+3 {
			t.Fatalf("got %d entries, want %d", len(lines), podEntriesPerWindow+3)
		}
		for i, want := range []string{"driver-mismatch raised", "480 more raised", `CGDOCTOR_POD="shop/late"`} {
			if got := lines[podEntriesPerWindow+i]; !strings.Contains(got, want) {
				t.Errorf("got %q, want it to hold %q", got, want)
			}
		}
	})
}

func TestInfoLeavesRoomForAWarning(t *testing.T) {
	var stderr strings.Builder
	w := NewWriter(filepath.Join(t.TempDir(), "absent"), &stderr, false)
	for range 100 {
		allowed := swapping("shop/allowed", report.Raised)
		allowed.Finding.Severity = report.SeverityInfo
		w.Alert(allowed)
	}
	w.Alert(swapping("shop/forbidden", report.Raised))
	w.Close()
	if !strings.Contains(stderr.String(), "shop/forbidden") {
		t.Errorf("the warning is missing from:\n%s", &stderr)
	}
}

func TestAChangeHasItsFields(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "j")
	journal, w := listen(t, socket), NewWriter(socket, new(strings.Builder), false)
	actor := report.Actor{PID: 7, Comm: "rm\nPRIORITY=0", Script: "/opt/a.sh", Unit: "a.service", LoginUID: new(uint32(0))}
	change := report.Change{
		Kind: report.FileChange, Path: "/etc/a", Action: report.Deleted, Actors: []report.Actor{actor},
		Settings: []report.SettingChange{{Key: "k", Old: "v"}},
	}
	w.Change(change)
	change.Actors = nil
	w.Change(change)
	w.Close()

	named := journal.next(t)
	for name, want := range map[string]string{
		"CGDOCTOR_CHANGE": "file", "CGDOCTOR_PATH": "/etc/a", "CGDOCTOR_FINDING": "", "PRIORITY": "5", "CGDOCTOR_ACTOR_PID": "7",
		"CGDOCTOR_ACTOR_COMM": `rm\nPRIORITY=0`, "CGDOCTOR_ACTOR_UNIT": "a.service", "CGDOCTOR_ACTOR_SCRIPT": "/opt/a.sh",
		"CGDOCTOR_ACTOR_LOGINUID": "0", "CGDOCTOR_ACTOR_POD": "",
	} {
		if named[name] != want {
			t.Errorf("%s is %q, want %q", name, named[name], want)
		}
	}
	const want = "/etc/a deleted by a writer that is not known; k: v -> not set"
	if unnamed := journal.next(t); unnamed["MESSAGE"] != want || unnamed["CGDOCTOR_ACTOR_COMM"] != "" {
		t.Errorf("got %v", unnamed)
	}
}
