// Package doctor installs cgdoctor in a lab guest, and observes it from outside
// as an operator would: through its commands, its socket and the journal.
package doctor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
)

// Socket is where the daemon answers.
const Socket = "/run/cgdoctor/cgdoctor.sock"

// Daemon is cgdoctor, installed in a guest.
type Daemon struct {
	guest *guest.Guest
	// service is the drop-in that systemd has loaded.
	service string
}

// Options change how the daemon starts.
type Options struct {
	// Flags go into /etc/default/cgdoctor.
	Flags []string
	// Service holds lines for a drop-in's [Service] section.
	Service []string
}

// Install copies in the real unit and bin/cgdoctor, or the binary that
// CGDOCTOR_BINARY names. It starts nothing.
func Install(t testing.TB, g *guest.Guest) *Daemon {
	t.Helper()
	binary := os.Getenv("CGDOCTOR_BINARY")
	if binary == "" {
		binary = artifact.InCheckout(t, "bin/cgdoctor")
	}
	if _, err := os.Stat(binary); err != nil {
		t.Fatalf("%v: run make lab, or set CGDOCTOR_BINARY to an absolute path", err)
	}
	g.CopyIn(t, binary, "/usr/bin/cgdoctor")
	g.CopyIn(t, artifact.InCheckout(t, "deploy/systemd/cgdoctor.service"), "/usr/lib/systemd/system/cgdoctor.service")
	return &Daemon{guest: g}
}

// Start starts the daemon, waits until it says that it is ready, and stops it
// when t ends. It returns the journal's end from before the start.
func (d *Daemon) Start(t testing.TB, options Options) guest.Cursor {
	t.Helper()
	d.guest.WriteFile(t, "/etc/default/cgdoctor", `CGDOCTOR_FLAGS="`+strings.Join(options.Flags, " ")+"\"\n")
	if service := strings.Join(options.Service, "\n"); service != d.service {
		d.guest.WriteFile(t, "/etc/systemd/system/cgdoctor.service.d/lab.conf", "[Service]\n"+service+"\n")
		d.guest.Run(t, "systemctl daemon-reload")
		d.service = service
	}
	cursor := d.guest.Cursor(t)
	t.Cleanup(func() { d.Stop(t) })
	d.guest.DumpOnFailure(t,
		"journalctl --no-hostname -o short-monotonic -n 60 -u cgdoctor --cursor='"+string(cursor)+"'",
		"cgdoctor status -o json | tr -s ' \n' ' '")
	// Starts in quick succession must not hit the unit's start limit.
	d.guest.Run(t, "systemctl reset-failed cgdoctor 2>/dev/null || :; systemctl restart cgdoctor")
	return cursor
}

// Stop stops the daemon.
func (d *Daemon) Stop(t testing.TB) {
	t.Helper()
	d.guest.Run(t, "systemctl stop cgdoctor")
}

// Get fetches a path from the socket.
func (d *Daemon) Get(t testing.TB, path string) []byte {
	t.Helper()
	body, err := d.guest.Get("unix", Socket, path)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

// Report fetches /v1/report.
func (d *Daemon) Report(t testing.TB) Report {
	t.Helper()
	return decode[Report](t, d.Get(t, "/v1/report"))
}

// Events fetches /v1/events.
func (d *Daemon) Events(t testing.TB) []Event {
	t.Helper()
	var events []Event
	for line := range bytes.Lines(d.Get(t, "/v1/events")) {
		events = append(events, decode[Event](t, line))
	}
	return events
}

// Command runs a reporting command, such as "status" or "check --ignore x", and
// returns its JSON report and exit status.
func (d *Daemon) Command(t testing.TB, arguments string) (report Report, exitStatus int) {
	t.Helper()
	result := d.guest.Try(t, "cgdoctor "+arguments+" --output json")
	if result.Stdout == "" {
		t.Fatalf("cgdoctor %s gave no report, and exit status %d: %s", arguments, result.ExitCode, result.Stderr)
	}
	return decode[Report](t, []byte(result.Stdout)), result.ExitCode
}

// WaitReport waits until check accepts the daemon's report, and returns that.
func (d *Daemon) WaitReport(t testing.TB, what string, check func(Report) bool) Report {
	t.Helper()
	var report Report
	guest.Eventually(t, what, func() error {
		if report = d.Report(t); !check(report) {
			return fmt.Errorf("the verdict is %s, with the findings %+v", report.Verdict, report.Findings)
		}
		return nil
	})
	return report
}

func decode[T any](t testing.TB, text []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}
