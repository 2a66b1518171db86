package plugin

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// maxAnswerBytes bounds what is read from one node.
const maxAnswerBytes = 64 << 20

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

	pace := newPacer()
	var asking sync.WaitGroup
	// Nodes that hang together, as those of one pool, have names that sort together. In order, they could take every slot.
	for _, i := range rand.Perm(len(nodes)) {
		n := nodes[i]
		if n.unreachable != nil {
			answers[i].noAnswer = n.noAnswer(n.unreachable)
			progress.add(1)
			continue
		}
		turn := pace.begin()
		if ctx.Err() != nil {
			pace.giveUp(turn)
			break
		}
		asking.Go(func() {
			value, err := askWithin(ctx, c.timeout, n.pod, ask)
			if err != nil {
				pace.giveUp(turn)
				answers[i].noAnswer = n.noAnswer(err)
			} else {
				pace.answered(turn)
				answers[i].value = value
			}
			progress.add(1)
		})
	}
	asking.Wait()
	return answers, context.Cause(ctx)
}

// askWithin does not wait for the question to notice the timeout: client-go ignores its context during a protocol upgrade.
func askWithin[T any](ctx context.Context, timeout time.Duration, pod string, ask question[T]) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type result struct {
		value T
		err   error
	}
	returned := make(chan result, 1)
	go func() {
		value, err := ask(ctx, pod)
		returned <- result{value, err}
	}()
	var r result
	select {
	case r = <-returned:
	case <-ctx.Done():
		r.err = ctx.Err()
	}
	// The connection has the same deadline, and may be the first to fail.
	if deadline, _ := ctx.Deadline(); r.err != nil && !time.Now().Before(deadline) {
		r.err = failure{reason: fmt.Sprintf("timed out after %s", timeout)}
	}
	return r.value, r.err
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
