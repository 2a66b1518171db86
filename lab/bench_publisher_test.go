//go:build lab && bench

package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

const publisherAuditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, users: ["system:serviceaccount:cgdoctor:cgdoctor"]}
`

// TestBenchPublisher gives the publisher's memory, and its requests as a real API server's audit log has them.
func TestBenchPublisher(t *testing.T) {
	quiet, storm := 11*time.Minute+10*time.Second, 2*time.Minute // the first holds two heartbeats
	if chosenBenchSize() == smokeBench {
		quiet, storm = 2*time.Second, 2*time.Second
	}
	program := artifact.GoProgram(t, "cmd/cgdoctor-publisher")
	directory := t.TempDir()
	policy, auditLog := filepath.Join(directory, "policy.yaml"), filepath.Join(directory, "audit.log")
	if err := os.WriteFile(policy, []byte(publisherAuditPolicy), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startChartServer(t, "--audit-policy-file="+policy, "--audit-log-path="+auditLog)
	kubeconfig := s.installPublisher(t)
	daemon := startScriptedDaemon(t)
	run := startPublisher(t, program, kubeconfig, daemon)
	s.waitForStatuses(t, "False False False False")

	time.Sleep(quiet)
	requests := auditedRequests(t, auditLog)
	t.Logf("quiet for %s: %d requests with the first; %s", quiet, len(requests), describeMemoryOf(t, run.pid))
	if gaps := len(requests) - 1; gaps > 0 {
		hourly := float64(gaps) / requests[gaps].Sub(requests[0]).Hours()
		t.Logf("that is %.1f requests an hour, and by arithmetic %.1f a second from 5,000 nodes", hourly, hourly*5000/3600)
	}

	// Each kill is of another pod, so none counts as a repeat.
	kills := 0
	for end := time.Now().Add(storm); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		kill := killIn(fmt.Sprint("default/job-", kills), fmt.Sprintf("%032x", kills))
		kill.Evidence = []string{strings.Repeat("long ", 400)}
		daemon.kills.Add(kill)
		kills++
	}
	t.Logf("%d kills in %s: %d requests; %s", kills, storm, len(auditedRequests(t, auditLog))-len(requests), describeMemoryOf(t, run.pid))
}

// auditedRequests returns when each request in an audit log came.
func auditedRequests(t *testing.T, path string) (times []time.Time) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		var entry struct{ RequestReceivedTimestamp time.Time }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		times = append(times, entry.RequestReceivedTimestamp)
	}
	return times
}

func describeMemoryOf(t *testing.T, pid int) string {
	t.Helper()
	process, err := procfs.NewProc(pid)
	if err != nil {
		t.Fatal(err)
	}
	status, err := process.NewStatus()
	if err != nil {
		t.Fatal(err)
	}
	const mebibyte = 1 << 20
	return fmt.Sprintf("%.1f MiB resident, of which %.1f anonymous; at most %.1f",
		float64(status.VmRSS)/mebibyte, float64(status.RssAnon)/mebibyte, float64(status.VmHWM)/mebibyte)
}
