// Package client asks a running cgdoctor daemon over its unix socket. A program
// that uses it links none of the code that reads a node.
//
// The socket admits root and the members of the cgdoctor group.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// DefaultSocket is where the daemon listens unless it is given another path.
const DefaultSocket = "/run/cgdoctor/cgdoctor.sock"

// maxErrorBytes bounds the daemon's explanation of a failed request.
const maxErrorBytes = 1024

// ErrNoDaemon is matched by the error of a call that got no answer: the daemon
// is not running, is stuck, or does not admit this user. In the last case the
// error also matches [fs.ErrPermission].
var ErrNoDaemon = errors.New("no daemon answers")

// Client asks one daemon. The zero value is ready to use. Each call has its own
// connection, so a Client is safe for concurrent use and needs no closing.
type Client struct {
	// Socket is the path of the daemon's socket. Empty means DefaultSocket.
	Socket string
	// Timeout is how long the daemon may take to start an answer. Zero means no
	// limit. To limit a whole call, use its context.
	Timeout time.Duration
}

// Report returns the daemon's current report. Each ignore is "ID" or "ID:GLOB",
// and keeps the matching findings out of this report's verdict.
func (c Client) Report(ctx context.Context, ignore ...string) (report.Report, error) {
	return get[report.Report](ctx, c, "/v1/report", url.Values{"ignore": ignore})
}

// Overview is like [Client.Report], but only counts the pods. It is much smaller on a large node.
func (c Client) Overview(ctx context.Context, ignore ...string) (report.Overview, error) {
	return get[report.Overview](ctx, c, "/v1/report", url.Values{"ignore": ignore, "pods": {"count"}})
}

// Config returns the kubelet's settings that are written in a file or a flag.
// With all, it also returns those that have their default.
func (c Client) Config(ctx context.Context, all bool) (report.Config, error) {
	return get[report.Config](ctx, c, "/v1/config", url.Values{"all": {strconv.FormatBool(all)}})
}

// Tree returns the cgroup hierarchy, from the first cgroup that [Client.Who]
// finds for the query. An empty query gives the whole hierarchy.
func (c Client) Tree(ctx context.Context, query string) (report.Tree, error) {
	return get[report.Tree](ctx, c, "/v1/tree", url.Values{"q": {query}})
}

// Who looks up a PID, cgroup, unit, container or pod. It fails if nothing matches.
func (c Client) Who(ctx context.Context, query string) (report.Who, error) {
	return get[report.Who](ctx, c, "/v1/who", url.Values{"q": {query}})
}

// Swap returns the swap that each pod and service uses.
func (c Client) Swap(ctx context.Context) (report.SwapUsage, error) {
	return get[report.SwapUsage](ctx, c, "/v1/swap", nil)
}

// Top returns the node's memory budget, and how its pods and services fare.
func (c Client) Top(ctx context.Context) (report.Top, error) {
	return get[report.Top](ctx, c, "/v1/top", nil)
}

// Why returns what happened to a pod or a unit since a time, as "cgdoctor why"
// does. An empty subject means the whole node, and a zero time the last 7 days.
func (c Client) Why(ctx context.Context, subject string, since time.Time) (report.Timeline, error) {
	query := url.Values{"q": {subject}}
	if !since.IsZero() {
		query.Set("since", since.Format(time.RFC3339Nano))
	}
	return get[report.Timeline](ctx, c, "/v1/why", query)
}

func (c Client) socket() string { return cmp.Or(c.Socket, DefaultSocket) }

// get decodes an answer that is one JSON value.
func get[T any](ctx context.Context, c Client, route string, query url.Values) (T, error) {
	var value, zero T
	body, err := c.open(ctx, route, query)
	if err != nil {
		return zero, err
	}
	defer func() { _ = body.Close() }()
	if err := json.NewDecoder(body).Decode(&value); err != nil {
		return zero, c.unreadable(err)
	}
	return value, nil
}

func (c Client) unreadable(err error) error {
	return fmt.Errorf("the answer on %s cannot be read: %w", c.socket(), err)
}

// open sends a request, and returns the body of a successful answer. The caller closes it.
func (c Client) open(ctx context.Context, route string, query url.Values) (io.ReadCloser, error) {
	socket := c.socket()
	transport := &http.Transport{
		DisableKeepAlives:     true,
		ResponseHeaderTimeout: c.Timeout,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	address := url.URL{Scheme: "http", Host: "cgdoctor", Path: route, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w this user on %s: %w; run as root or join the cgdoctor group",
			ErrNoDaemon, socket, fs.ErrPermission)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf(`%w on %s; start cgdoctor.service, or use "cgdoctor check"`, ErrNoDaemon, socket)
	case err != nil:
		return nil, fmt.Errorf("%w on %s: %w", ErrNoDaemon, socket, err)
	case response.StatusCode != http.StatusOK:
		defer func() { _ = response.Body.Close() }()
		message, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // without it, the status must do
		return nil, errors.New(cmp.Or(strings.TrimSpace(string(message)), response.Status))
	}
	return response.Body, nil
}
