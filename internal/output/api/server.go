// Package api is the daemon's read-only HTTP interface. Package collector/client is its client.
package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/net/netutil"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/explain"
	"github.com/cgdoctor/cgdoctor/internal/output/metrics"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
	"github.com/cgdoctor/cgdoctor/internal/output/survey"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/since"
)

// Limits that keep idle or stuck clients from tying the daemon up.
const (
	maxClients   = 512
	readDeadline = 5 * time.Second
	sendDeadline = 10 * time.Second
	// Followers may stay for ever and surveys are slow, so both must leave room for others.
	maxFollowers = maxClients / 2
	maxSurveys   = maxClients / 4
	pingTimeout  = sendDeadline - time.Second
)

// Health is what the routes for monitoring answer from.
type Health interface {
	Report() report.Report
	Ping(context.Context) error
	SwapFigures() metrics.SwapFigures
	KillCounts() *metrics.Kills
}

// State is what all the routes answer from.
type State interface {
	Health
	// ReadEvents, ReadChanges and ReadKills yield the entries after a cursor. With follow they wait for more.
	ReadEvents(ctx context.Context, after string, follow bool) iter.Seq[report.Event]
	ReadChanges(ctx context.Context, after string, follow bool) iter.Seq[report.Change]
	ReadKills(ctx context.Context, after string, follow bool) iter.Seq[report.Kill]
	// ReportIgnoring is Report, with these findings ignored as well.
	ReportIgnoring(rules.Ignores) report.Report
	Node() *node.Node
	Survey() (*survey.Survey, error)
	// Timeline says what happened to a pod or a unit, or with an empty subject to the node.
	Timeline(ctx context.Context, subject string, since time.Time) (report.Timeline, error)
}

// Monitoring narrows all the routes to those that may also be served over TCP.
func Monitoring(all http.Handler) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", all)
	routes.Handle("GET /healthz", all)
	return routes
}

// Forwarded narrows all the routes to those that the kubectl plugin reaches by port-forward.
func Forwarded(all http.Handler) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /v1/report", all)
	routes.Handle("GET /v1/why", all)
	routes.Handle("GET /healthz", all)
	return routes
}

func monitoring(state Health, out *outbox) *http.ServeMux {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", out.bounded(metrics.Handler(state.Report, state.SwapFigures, state.KillCounts())))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // it would end the wait sooner
		ctx, cancel := context.WithTimeout(r.Context(), pingTimeout)
		defer cancel()
		if err := state.Ping(ctx); err != nil {
			http.Error(w, "the main loop has stalled: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return routes
}

// Routes returns all the routes of the socket.
func Routes(state State) *http.ServeMux {
	out := new(outbox)
	followers := newQuota(maxFollowers, "too many clients are following")
	surveys := newQuota(maxSurveys, "too many clients are waiting for a survey")
	surveyed := func(view func(*survey.Survey, *http.Request) (any, error)) http.Handler {
		return surveys.admit(out.bounded(answer(func(r *http.Request) (any, error) {
			s, err := state.Survey()
			if err != nil {
				return nil, err
			}
			return view(s, r)
		})))
	}
	routes := monitoring(state, out)
	routes.Handle("GET /v1/report", out.bounded(answer(func(r *http.Request) (any, error) {
		var ignores rules.Ignores
		for _, text := range r.URL.Query()["ignore"] {
			if err := ignores.Set(text); err != nil {
				return nil, badRequest{err}
			}
		}
		current := state.Report
		if len(ignores) > 0 {
			current = func() report.Report { return state.ReportIgnoring(ignores) }
		}
		if r.URL.Query().Get("pods") == "count" {
			return overviewOf(current()), nil
		}
		return current(), nil
	})))
	routes.Handle("GET /v1/events", stream(state.ReadEvents, followers))
	routes.Handle("GET /v1/config", out.bounded(answer(func(r *http.Request) (any, error) {
		all, _ := strconv.ParseBool(r.URL.Query().Get("all"))
		return explain.ConfigOf(state.Node(), all), nil
	})))
	routes.Handle("GET /v1/changes", stream(state.ReadChanges, followers))
	routes.Handle("GET /v1/kills", stream(state.ReadKills, followers))
	routes.Handle("GET /v1/why", surveys.admit(out.bounded(answer(func(r *http.Request) (any, error) {
		start, err := since.Parse(cmp.Or(r.URL.Query().Get("since"), since.Default), time.Now())
		if err != nil {
			return nil, badRequest{err}
		}
		return state.Timeline(r.Context(), r.URL.Query().Get("q"), start)
	}))))
	routes.Handle("GET /v1/top", surveyed(func(s *survey.Survey, r *http.Request) (any, error) {
		return s.Top(r.Context()), nil
	}))
	routes.Handle("GET /v1/tree", surveyed(func(s *survey.Survey, r *http.Request) (any, error) {
		return s.Subtree(r.URL.Query().Get("q"))
	}))
	routes.Handle("GET /v1/swap", surveyed(func(s *survey.Survey, _ *http.Request) (any, error) {
		return s.Swap(), nil
	}))
	routes.Handle("GET /v1/who", surveyed(func(s *survey.Survey, r *http.Request) (any, error) {
		if !r.URL.Query().Has("q") {
			return nil, errNoQuery
		}
		return s.Who(r.URL.Query().Get("q"))
	}))
	return routes
}

// badRequest is a fault in what a client asks.
type badRequest struct{ error }

var errNoQuery = badRequest{errors.New("give the PID, cgroup, container or pod as ?q=")}

// answer serves a value as JSON.
func answer(value func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v, err := value(r)
		_, isBadRequest := errors.AsType[badRequest](err)
		switch {
		case errors.Is(err, survey.ErrNoMatch):
			http.Error(w, err.Error(), http.StatusNotFound)
		case isBadRequest:
			http.Error(w, printable.Line(err.Error()), http.StatusBadRequest)
		case err != nil:
			http.Error(w, printable.Line(err.Error()), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = printable.WriteJSON(w, v, "") // into memory, and of types that always encode
		}
	})
}

// stream serves one JSON object per line: those so far and, with ?follow=1, those to come.
func stream[T any](read func(ctx context.Context, after string, follow bool) iter.Seq[T], followers quota) http.Handler {
	following := followers.admit(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writeLines(w, read(r.Context(), r.URL.Query().Get("after"), true))
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if follows, _ := strconv.ParseBool(r.URL.Query().Get("follow")); follows {
			following.ServeHTTP(w, r)
		} else {
			writeLines(w, read(r.Context(), r.URL.Query().Get("after"), false))
		}
	})
}

func writeLines[T any](w http.ResponseWriter, values iter.Seq[T]) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{}) // or the server would end a quiet stream
	_ = control.Flush()                      // the first write tells of a client that has left
	for value := range values {
		_ = control.SetWriteDeadline(time.Now().Add(sendDeadline))
		if printable.WriteJSON(w, value, "") != nil || control.Flush() != nil {
			return
		}
	}
}

// Serve answers until ctx ends, then closes the listener and every connection.
func Serve(ctx context.Context, listener net.Listener, routes http.Handler) error {
	server := &http.Server{
		Handler: routes, ReadTimeout: readDeadline, WriteTimeout: sendDeadline, MaxHeaderBytes: 8 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // clients' faults must not flood the journal
	}
	// One request to a connection, or clients that pipeline would keep every place for themselves.
	server.SetKeepAlivesEnabled(false)
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	if err := server.Serve(netutil.LimitListener(listener, maxClients)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
