package plugin

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on a simulated clock.

func TestHungNodesTimeOutSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout = 10 * time.Second
		nodes := make([]node, 1000)
		for i := range 100 { // more than there are slots, and all first
			nodes[i].pod = "hung"
		}
		var progress strings.Builder
		var busy, lastAnswer atomic.Int64
		start := time.Now()
		answers, err := askAll(t.Context(), &cluster{timeout: timeout, progress: &progress}, nodes, func(ctx context.Context, pod string) (bool, error) {
			if pod == "hung" {
				<-ctx.Done()
				return false, ctx.Err()
			}
			if busy.Add(1) > slots {
				t.Error("too many nodes are asked at once")
			}
			defer busy.Add(-1)
			time.Sleep(50 * time.Millisecond)
			lastAnswer.Store(int64(time.Since(start)))
			return true, nil
		})
		must(t, err)
		if last, total := time.Duration(lastAnswer.Load()), time.Since(start); last > 1500*time.Millisecond || total > timeout+last {
			t.Errorf("the last answer came after %s, and the end after %s", last, total)
		}
		for i, a := range answers {
			if isHung := i < 100; a.value == isHung || (isHung && a.noAnswer.Reason != "timed out after 10s") {
				t.Fatalf("node %d has %+v", i, a)
			}
		}
		if want := "\rasked 1000 of 1000 nodes\r\x1b[K"; !strings.HasSuffix(progress.String(), want) {
			t.Errorf("the progress does not end with %q", want)
		}
	})
}

func TestASlowAPIServerIsNotOverrun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// It shares its time among all requests, and has enough for 20 a second.
		const steps, step = 5, 10 * time.Millisecond
		processor := make(chan struct{}, 1)
		c := &cluster{timeout: 10 * time.Second, progress: io.Discard}
		answers, err := askAll(t.Context(), c, make([]node, 1000), func(ctx context.Context, _ string) (bool, error) {
			for range steps {
				processor <- struct{}{}
				time.Sleep(step)
				<-processor
			}
			return true, ctx.Err()
		})
		must(t, err)
		if late := slices.DeleteFunc(answers, func(a answer[bool]) bool { return a.value }); len(late) > 0 {
			t.Errorf("%d nodes have no answer: %+v", len(late), late[0].noAnswer)
		}
		time.Sleep(time.Hour) // for the requests that were given up
	})
}

func TestAnInterruptEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, interrupt)
		start := time.Now()
		_, err := askAll(ctx, &cluster{timeout: time.Hour, progress: io.Discard}, make([]node, 1000), func(context.Context, string) (bool, error) {
			<-t.Context().Done() // as in a protocol upgrade, which ignores its context
			return true, nil
		})
		if !errors.Is(err, context.Canceled) || time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}
