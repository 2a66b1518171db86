//go:build lab && bench

package lab

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/ratio"
)

const (
	// statusTimeout is the default of "kubectl cgdoctor status".
	statusTimeout = 10 * time.Second
	// These are the targets for ten times the nodes.
	maxStatusGrowth = 12
	maxStatusBytes  = 200 << 20
)

// statusSamples holds the seconds and the peak resident bytes of some runs.
type statusSamples struct{ seconds, bytes []float64 }

// benchCluster is a cluster with its samples.
type benchCluster struct {
	*simulatedCluster
	answering, hung statusSamples
}

// TestBenchCluster measures "kubectl cgdoctor status" on a cluster and on one ten times
// its size, with and without a tenth of the nodes hung. It fails only where it cannot measure.
func TestBenchCluster(t *testing.T) {
	nodes, rounds := 100, 5
	if chosenBenchSize() == smokeBench {
		nodes, rounds = 40, 2
	}
	program := artifact.GoProgram(t, "cmd/kubectl-cgdoctor")
	guest.ReserveMachine(t) // a guest would take the processors, and nodes would time out
	small := &benchCluster{simulatedCluster: startSimulatedCluster(t)}
	large := &benchCluster{simulatedCluster: startSimulatedCluster(t)}
	small.growTo(t, nodes)
	large.growTo(t, 10*nodes)
	for range rounds {
		for _, c := range []*benchCluster{small, large} {
			c.hanging.Store(false)
			c.measureStatus(t, program, &c.answering)
			c.hanging.Store(true)
			c.measureStatus(t, program, &c.hung)
		}
	}
	small.logCosts(t)
	large.logCosts(t)
	logGrowth(t, "all answering", small.answering, large.answering)
	logGrowth(t, "a tenth hung", small.hung, large.hung)
}

func (c *benchCluster) logCosts(t *testing.T) {
	with, without := ratio.Median(c.hung.seconds), ratio.Median(c.answering.seconds)
	added := (with - without) / statusTimeout.Seconds()
	t.Logf("%d nodes | %.2f s, and %.2f s with a tenth hung | they add %.3f timeouts | at most 1 | %s",
		c.nodes, without, with, added, verdictOn(added, 1))
	peak := slices.Max(slices.Concat(c.answering.bytes, c.hung.bytes))
	t.Logf("%d nodes | peak memory %s | at most %s | %s", c.nodes, inMebibytes(peak), inMebibytes(maxStatusBytes), verdictOn(peak, maxStatusBytes))
}

func logGrowth(t *testing.T, state string, small, large statusSamples) {
	growth := ratio.Comparison{Subject: large.seconds, Peer: small.seconds, By: ratio.Median}
	t.Logf("ten times the nodes, %s | ratio %s | spread %.1f%% | at most %d | %s",
		state, ratioText(growth.Ratio()), 100*(growth.Spread()-1), maxStatusGrowth, growth.Against(maxStatusGrowth))
}

func verdictOn(value, limit float64) ratio.Verdict {
	if value > limit {
		return ratio.Missed
	}
	return ratio.Met
}

// measureStatus runs the plugin once. It asks for JSON, which takes more memory than text.
func (c *simulatedCluster) measureStatus(t *testing.T, program string, samples *statusSamples) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, "status", "--output=json", "--kubeconfig="+c.Kubeconfig(t, c.AdminToken))
	command.Stderr = os.Stderr
	pipe, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	// At its first byte the plugin has done all its work, and the full pipe keeps it alive.
	// The peak that wait4 reports would include this process's own.
	stdout := bufio.NewReader(pipe)
	_, _ = stdout.Peek(1) // Decode reports a failure
	samples.bytes = append(samples.bytes, peakResidentBytes(t, command.Process.Pid))
	var got report.Cluster
	if err := json.NewDecoder(stdout).Decode(&got); err != nil {
		t.Fatal(err)
	}
	_ = command.Wait() // it exits with 1 for the findings
	samples.seconds = append(samples.seconds, time.Since(start).Seconds())

	want := report.NodeCounts{Critical: c.nodes / 20}
	if c.hanging.Load() {
		want.NoAnswer = c.nodes / 10
	}
	want.Healthy = c.nodes - want.Critical - want.NoAnswer
	if got.Counts != want {
		reasons := map[string]int{}
		for _, n := range got.Nodes {
			if n.NoAnswer != nil {
				reasons[n.NoAnswer.Reason+": "+n.NoAnswer.Detail]++
			}
		}
		t.Errorf("the nodes are %+v, want %+v; those without an answer: %v", got.Counts, want, reasons)
	}
}

func peakResidentBytes(t *testing.T, pid int) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Fatal(err)
	}
	var kibibytes float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(peak, &kibibytes); err != nil {
		t.Fatalf("the plugin has ended too soon: %v", err)
	}
	return kibibytes * 1024
}
