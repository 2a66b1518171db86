// Package daemon is the process around a collector.Watcher: its listeners, its
// journal, its memory and what it tells systemd.
package daemon

import (
	"context"
	"errors"
	"io"
	"iter"
	"os/signal"
	"sync"
	"syscall"

	sdjournal "github.com/coreos/go-systemd/v22/journal"

	"github.com/cgdoctor/cgdoctor/collector"
	"github.com/cgdoctor/cgdoctor/internal/output/api"
	"github.com/cgdoctor/cgdoctor/internal/output/journal"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/target"
)

// Options are the daemon's settings.
type Options struct {
	collector.WatchOptions
	Socket string
	// MetricsAddress, if set, also serves /metrics and /healthz over TCP.
	MetricsAddress string
	// ForwardAddress, if set, also serves /v1/report, /v1/why and /healthz over TCP. It must be on the loopback.
	ForwardAddress string
}

// Run follows the node until ctx ends or a listener fails.
func Run(ctx context.Context, options Options, stderr io.Writer) error {
	signal.Ignore(syscall.SIGPIPE) // standard error is a socket to journald, which may go away
	staySmall()
	// The listeners come first: a second daemon must end before it alerts.
	listeners, err := listen(options)
	if err != nil {
		return err
	}
	defer closeAll(listeners)
	isService, _ := sdjournal.StderrIsJournalStream()
	writer := journal.NewWriter(journalSocket(options.Root), stderr, !isService)
	defer writer.Close()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options.Logf = writer.Notice
	watcher, err := collector.Watch(ctx, options.WatchOptions)
	if errors.Is(err, context.Canceled) {
		return nil // it was told to stop while it started
	} else if err != nil {
		return err
	}
	var workers sync.WaitGroup
	serveErrs := make([]error, len(listeners))
	for i, l := range listeners {
		workers.Go(func() {
			serveErrs[i] = api.Serve(ctx, l, l.narrow(watcher.Handler()))
			stop()
		})
	}
	// These end with the watcher, so that its last entries are written too.
	untilClosed := context.WithoutCancel(ctx)
	workers.Go(func() { forward(watcher.FollowEvents(untilClosed), writer.Alert) })
	workers.Go(func() { forward(watcher.FollowChanges(untilClosed), writer.Change) })
	workers.Go(func() { forward(watcher.FollowKills(untilClosed), writer.Kill) })
	workers.Go(settleMemory)

	supervise(ctx, watcher, notifySystemd, watchdogInterval())
	err = watcher.Close()
	workers.Wait()
	return errors.Join(err, errors.Join(serveErrs...))
}

func forward[T any](values iter.Seq[T], write func(T)) {
	for value := range values {
		write(value)
	}
}

// journalSocket returns where the node's journald listens, or will. A bundle has none.
func journalSocket(root string) string {
	root, err := target.NodeRoot(root, false)
	if err != nil {
		return ""
	}
	files, err := host.Open(root)
	if err != nil {
		return ""
	}
	socket, _ := files.Locate(journal.Socket) // journald may come later
	return socket
}
