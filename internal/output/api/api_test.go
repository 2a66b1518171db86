package api

import (
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/metrics"
	"github.com/cgdoctor/cgdoctor/internal/output/survey"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// twoEvents has one event at first, and a second once more is closed.
type twoEvents struct {
	more    chan struct{}
	stalled bool
}

func (twoEvents) Report() report.Report                        { return report.Report{Verdict: report.Warning} }
func (twoEvents) Survey() (*survey.Survey, error)              { return nil, errors.New("no hierarchy") }
func (s twoEvents) ReportIgnoring(rules.Ignores) report.Report { return s.Report() }

func (twoEvents) Timeline(_ context.Context, subject string, since time.Time) (report.Timeline, error) {
	return report.Timeline{Subject: subject, Since: since}, nil
}

func (twoEvents) Node() *node.Node {
	n := &node.Node{}
	n.Kubelet.Next.Settings = node.Settings{
		"maxPods": node.NewSetting("58", node.FromFile, node.Place{Path: "/c", Line: 3}), "port": node.Default("10250"),
	}
	return n
}

func (s twoEvents) Ping(context.Context) error {
	if s.stalled {
		return errors.New("no answer")
	}
	return nil
}

func (twoEvents) Events() iter.Seq[report.Event] {
	return slices.Values([]report.Event{{State: report.Raised}})
}

func (s twoEvents) FollowEvents(ctx context.Context) iter.Seq[report.Event] {
	return func(yield func(report.Event) bool) {
		if yield(report.Event{State: report.Raised}) {
			<-s.more
			yield(report.Event{State: report.Cleared})
			<-ctx.Done()
		}
	}
}

func (twoEvents) ReadChanges(context.Context, string, bool) iter.Seq[report.Change] {
	return slices.Values([]report.Change{{Path: "/a"}})
}

func (s twoEvents) ReadEvents(ctx context.Context, _ string, follow bool) iter.Seq[report.Event] {
	if follow {
		return s.FollowEvents(ctx)
	}
	return s.Events()
}

func serve(t *testing.T, state State) (client.Client, context.CancelFunc) {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- Serve(ctx, listener, Routes(state)) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return client.Client{Socket: socket, Timeout: time.Minute}, stop
}

func TestTheSocketAnswersItsOwnerAndGroupAlone(t *testing.T) {
	daemon, _ := serve(t, twoEvents{})
	if info, err := os.Stat(daemon.Socket); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("got %v and error %v", info, err)
	}
	if r, err := daemon.Report(t.Context()); err != nil || r.Verdict != report.Warning {
		t.Errorf("got %+v and error %v", r, err)
	}
	if _, err := daemon.Tree(t.Context(), ""); err == nil || err.Error() != "no hierarchy" {
		t.Errorf("a failure came as %v", err)
	}
}

func TestFollowingEventsUntilTheDaemonStops(t *testing.T) {
	state := twoEvents{more: make(chan struct{})}
	daemon, stop := serve(t, state)
	var got []string
	var err error
	for event, failure := range daemon.FollowEvents(t.Context(), "") {
		if failure != nil {
			err = failure
			break
		}
		got = append(got, string(event.State))
		if len(got) == 1 {
			close(state.more)
		} else {
			stop()
		}
	}
	if strings.Join(got, " ") != "raised cleared" || err == nil || !strings.Contains(err.Error(), "stopped") {
		t.Errorf("got %q and error %v", got, err)
	}
}

func TestListenTakesOverOnlyAStaleSocket(t *testing.T) {
	daemon, _ := serve(t, twoEvents{})
	if _, err := Listen(daemon.Socket); err == nil || !strings.Contains(err.Error(), "another daemon") {
		t.Errorf("beside a live daemon, got error %v", err)
	}

	file := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(file, []byte("precious"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(file); err == nil || !strings.Contains(err.Error(), "not a socket") {
		t.Errorf("over a file, got error %v", err)
	}

	stale := filepath.Join(t.TempDir(), "s")
	killed, err := net.ListenUnix("unix", &net.UnixAddr{Name: stale})
	if err != nil {
		t.Fatal(err)
	}
	killed.SetUnlinkOnClose(false)
	_ = killed.Close()
	if _, err := (client.Client{Socket: stale}).Report(t.Context()); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("a client of a stale socket got error %v", err)
	}
	listener, err := Listen(stale)
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
}

func TestStatusCodes(t *testing.T) {
	socket := Routes(twoEvents{})
	tcp, forwarded := Monitoring(socket), Forwarded(socket)
	for _, test := range []struct {
		routes        http.Handler
		method, route string
		want          int
	}{
		{socket, http.MethodGet, "/healthz", http.StatusOK},
		{socket, http.MethodGet, "/metrics", http.StatusOK},
		{socket, http.MethodPost, "/v1/report", http.StatusMethodNotAllowed},
		{tcp, http.MethodGet, "/metrics", http.StatusOK},
		{tcp, http.MethodGet, "/v1/report", http.StatusNotFound},
		{tcp, http.MethodGet, "/v1/why", http.StatusNotFound},
		{socket, http.MethodGet, "/v1/why?since=soon", http.StatusBadRequest},
		{forwarded, http.MethodGet, "/v1/report", http.StatusOK},
		{forwarded, http.MethodGet, "/v1/why", http.StatusOK},
		{forwarded, http.MethodGet, "/healthz", http.StatusOK},
		{forwarded, http.MethodGet, "/v1/config", http.StatusNotFound},
		{forwarded, http.MethodGet, "/v1/events", http.StatusNotFound},
		{forwarded, http.MethodGet, "/metrics", http.StatusNotFound},
		{Monitoring(Routes(twoEvents{stalled: true})), http.MethodGet, "/healthz", http.StatusServiceUnavailable},
	} {
		response := httptest.NewRecorder()
		test.routes.ServeHTTP(response, httptest.NewRequest(test.method, test.route, nil))
		if response.Code != test.want {
			t.Errorf("%s %s: got %d, want %d", test.method, test.route, response.Code, test.want)
		}
	}
}

func TestWhyGetsItsSubjectAndTime(t *testing.T) {
	daemon, _ := serve(t, twoEvents{})
	start := time.Date(2026, 5, 1, 3, 0, 0, 5, time.FixedZone("", 2*60*60))
	got, err := daemon.Why(t.Context(), "shop/web", start)
	if err != nil || got.Subject != "shop/web" || !got.Since.Equal(start) {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err = daemon.Why(t.Context(), "", time.Time{})
	if days := time.Since(got.Since).Round(24*time.Hour) / (24 * time.Hour); err != nil || days != 7 {
		t.Errorf("without a time, got %+v, %v", got, err)
	}
}

// largeReport does not fit into a socket's buffer.
type largeReport struct{ twoEvents }

func (largeReport) Report() report.Report {
	return report.Report{Distribution: strings.Repeat("x", maxUnsentBytes/4)}
}

func TestClientsThatNeverReadAreCutOffOldestFirst(t *testing.T) {
	daemon, _ := serve(t, largeReport{})
	var stuck []net.Conn
	for range 8 {
		conn, err := net.Dial("unix", daemon.Socket)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, "GET /v1/report HTTP/1.0\r\n\r\n")
		if _, err := conn.Read(make([]byte, 1)); err != nil { // so that they wait in this order
			t.Fatal(err)
		}
		stuck = append(stuck, conn)
	}
	r, err := daemon.Report(t.Context())
	if err != nil {
		t.Errorf("a client that reads got error %v", err)
	}
	if got, _ := io.Copy(io.Discard, stuck[0]); got >= int64(len(r.Distribution)) {
		t.Errorf("the oldest client's %d bytes were all kept for it", got)
	}
}

// stuckSurvey never finishes a survey while the test runs.
type stuckSurvey struct {
	twoEvents
	ends <-chan struct{}
}

func (s stuckSurvey) Survey() (*survey.Survey, error) {
	<-s.ends
	return s.twoEvents.Survey()
}

func TestClientsThatPipelineSurveysLeaveRoomForStatus(t *testing.T) {
	daemon, _ := serve(t, stuckSurvey{ends: t.Context().Done()})
	for range maxClients + 88 {
		conn, err := net.Dial("unix", daemon.Socket)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, strings.Repeat("GET /v1/tree HTTP/1.1\r\nHost: a\r\n\r\n", 50))
	}
	if _, err := daemon.Report(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestConfigRoute(t *testing.T) {
	for route, wantsDefaults := range map[string]bool{"/v1/config": false, "/v1/config?all=1": true} {
		response := httptest.NewRecorder()
		Routes(twoEvents{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, route, nil))
		body := response.Body.String()
		if !strings.Contains(body, `"value":"58"`) || strings.Contains(body, `"key":"port"`) != wantsDefaults {
			t.Errorf("%s gives %s", route, body)
		}
	}
}

func (twoEvents) SwapFigures() metrics.SwapFigures { return metrics.SwapFigures{} }

func (twoEvents) KillCounts() *metrics.Kills { return new(metrics.Kills) }

func (twoEvents) ReadKills(context.Context, string, bool) iter.Seq[report.Kill] {
	return func(func(report.Kill) bool) {}
}
