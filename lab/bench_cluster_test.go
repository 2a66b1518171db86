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

// TestBenchCluster measures "kubectl cgdoctor status" as a cluster grows tenfold, with
// and without a tenth of its nodes hung. It fails only where it cannot measure.
func TestBenchCluster(t *testing.T) {
	small, rounds := 100, 5
	if chosenBenchSize() == smokeBench {
		small, rounds = 40, 2
	}
	program := artifact.GoProgram(t, "cmd/kubectl-cgdoctor")
	c := startSimulatedCluster(t)

	answering, hung := map[int]*statusSamples{}, map[int]*statusSamples{}
	large := 10 * small
	for _, nodes := range []int{small, large} {
		c.growTo(t, nodes)
		answering[nodes], hung[nodes] = new(statusSamples), new(statusSamples)
		for range rounds {
			c.hanging.Store(false)
			c.measureStatus(t, program, answering[nodes])
			c.hanging.Store(true)
			c.measureStatus(t, program, hung[nodes])
		}
		with, without := ratio.Median(hung[nodes].seconds), ratio.Median(answering[nodes].seconds)
		added := (with - without) / statusTimeout.Seconds()
		t.Logf("%d nodes | %.2f s, and %.2f s with a tenth hung | they add %.3f timeouts | at most 1 | %s",
			nodes, without, with, added, verdictOn(added, 1))
		peak := slices.Max(slices.Concat(answering[nodes].bytes, hung[nodes].bytes))
		t.Logf("%d nodes | peak memory %s | at most %s | %s", nodes, inMebibytes(peak), inMebibytes(maxStatusBytes), verdictOn(peak, maxStatusBytes))
	}
	for state, samples := range map[string]map[int]*statusSamples{"all answering": answering, "a tenth hung": hung} {
		growth := ratio.Comparison{Subject: samples[large].seconds, Peer: samples[small].seconds, By: ratio.Median}
		t.Logf("%d nodes over %d, %s | ratio %s | spread %.1f%% | at most %d | %s",
			large, small, state, ratioText(growth.Ratio()), 100*(growth.Spread()-1), maxStatusGrowth, growth.Against(maxStatusGrowth))
	}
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
	expectEqual(t, "the count of nodes", got.Counts, want)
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
