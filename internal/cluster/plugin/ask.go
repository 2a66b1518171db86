package plugin

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

const (
	// slots is how many nodes are asked at once, not counting slow ones.
	slots = 64
	// After slowAfter a node gives its slot to the next, and is still waited for.
	// So hung nodes time out side by side, and do not hold up the rest.
	slowAfter = 500 * time.Millisecond
	// maxAnswerBytes bounds what is read from one node.
	maxAnswerBytes = 64 << 20
)

// answer has a node's value, or else noAnswer.
type answer[T any] struct {
	value    T
	noAnswer *report.NoAnswer
}

// question asks the daemon in one pod.
type question[T any] func(ctx context.Context, pod string) (T, error)

// askAll returns an answer for each node, in their order. It fails only if ctx ends.
func askAll[T any](ctx context.Context, c *cluster, nodes []node, ask question[T]) ([]answer[T], error) {
	answers := make([]answer[T], len(nodes))
	progress := counter{out: c.progress, total: len(nodes)}
	progress.add(0)
	defer progress.erase()

	taken := make(chan struct{}, slots)
	var asking sync.WaitGroup
	for i, n := range nodes {
		taken <- struct{}{}
		freeSlot := sync.OnceFunc(func() { <-taken })
		asking.Go(func() {
			defer freeSlot()
			defer time.AfterFunc(slowAfter, freeSlot).Stop()
			answers[i] = askOne(ctx, n, c.timeout, ask)
			progress.add(1)
		})
	}
	asking.Wait()
	return answers, context.Cause(ctx)
}

func askOne[T any](ctx context.Context, n node, timeout time.Duration, ask question[T]) answer[T] {
	if n.unreachable != nil {
		return answer[T]{noAnswer: n.noAnswer(n.unreachable)}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	// client-go does not end a protocol upgrade when its context ends, so the question has a goroutine of its own.
	answered := make(chan answer[T], 1)
	go func() {
		value, err := ask(ctx, n.pod)
		if err == nil {
			answered <- answer[T]{value: value}
		} else if time.Now().Before(deadline) { // after it, any error is a result of the timeout
			answered <- answer[T]{noAnswer: n.noAnswer(err)}
		}
	}()
	select {
	case a := <-answered:
		return a
	case <-ctx.Done():
		return answer[T]{noAnswer: n.noAnswer(failure{reason: fmt.Sprintf("timed out after %s", timeout)})}
	}
}

// counter shows on one line how many nodes are done.
type counter struct {
	out         io.Writer
	mu          sync.Mutex
	done, total int
}

func (c *counter) add(nodes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done += nodes
	_, _ = fmt.Fprintf(c.out, "\rasked %d of %d nodes", c.done, c.total)
}

func (c *counter) erase() { _, _ = io.WriteString(c.out, "\r\x1b[K") }
