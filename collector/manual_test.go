package collector

import (
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit/timeline"
	"github.com/cgdoctor/cgdoctor/internal/manual"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

// The README's kill is what the daemon records when a service leaks until the node runs out of memory.
func TestManualShowsARecordedKill(t *testing.T) {
	simulate(t, webAndService, WatchOptions{}, func(s *simulated) {
		for step := 1; step <= 24; step++ {
			s.hold(logAgent, 256*step)
			s.leaveAvailable(6144 - 256*step)
			s.pass(15 * time.Second)
		}
		victim := bpf.Victim{PID: 2754, Comm: "nginx", Memory: bpf.Charge{Used: 41 * mebibyte, Limit: 128 * mebibyte}}
		s.send(bpf.Event{Kind: bpf.OOMVictim, Cgroup: s.app(), Victim: victim, Actor: bpf.Actor{PID: 812, Comm: "log-agent", Cgroup: logAgent}})
		s.pass(2 * time.Second)

		kills := s.kills()
		if len(kills) != 1 {
			s.Fatalf("the kills are %+v", kills)
		}
		moment := timeline.OfKill(kills[0])
		moment.Time = time.Date(2026, time.March, 2, 3, 12, 41, 0, time.Local)
		why := render.Timeline(report.Timeline{Entries: []report.Moment{moment}}, render.Style{})
		why = why[strings.Index(why, "03:12:41"):]
		why = manual.Omit(s, why, "victim ", "grew ")
		why = manual.Omit(s, why, "eviction ", "")
		manual.ExpectSection(s, "README.md", "why", manual.Console("sudo cgdoctor why shop/web", why))
	})
}
