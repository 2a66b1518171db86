//go:build lab

package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/history"
	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
)

// scriptedDaemon serves a daemon's socket with the findings and kills that a test gives it.
type scriptedDaemon struct {
	socket string
	server *http.Server
	events *history.Log[report.Event]
	kills  *history.Log[report.Kill]

	mu       sync.Mutex
	findings []report.Finding
}

func startScriptedDaemon(t *testing.T) *scriptedDaemon {
	t.Helper()
	d := &scriptedDaemon{socket: filepath.Join(t.TempDir(), "s"), events: history.NewEvents(), kills: history.NewKills()}
	routes := http.NewServeMux()
	routes.HandleFunc("/v1/report", func(w http.ResponseWriter, _ *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		_ = json.NewEncoder(w).Encode(report.Report{SchemaVersion: report.SchemaVersion, Findings: d.findings})
	})
	routes.Handle("/v1/events", followHandler(d.events.Read))
	routes.Handle("/v1/kills", followHandler(d.kills.Read))
	listener, err := net.Listen("unix", d.socket)
	if err != nil {
		t.Fatal(err)
	}
	d.server = &http.Server{Handler: routes}
	go func() { _ = d.server.Serve(listener) }()
	t.Cleanup(d.stop)
	return d
}

func followHandler[T any](read func(context.Context, string, bool) iter.Seq[T]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for entry := range read(r.Context(), r.URL.Query().Get("after"), true) {
			if json.NewEncoder(w).Encode(entry) != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
		}
	}
}

func (d *scriptedDaemon) stop() { _ = d.server.Close() }

func (d *scriptedDaemon) raise(f report.Finding) {
	f.Severity = report.SeverityWarning
	d.mu.Lock()
	d.findings = append(d.findings, f)
	d.mu.Unlock()
	d.events.Add(report.Event{Time: time.Now(), State: report.Raised, Finding: f})
}

// killIn is a kill for the node's lack of memory, which another tenant's pod has caused.
func killIn(pod, uid string) report.Kill {
	return report.Kill{
		Time: time.Now(), Cause: report.KilledByMachine, Pod: pod, Container: "app", Cgroup: podCgroup(uid),
		Summary: "container app of " + pod + " was OOM-killed", Evidence: []string{"grew: batch/leaker"},
		Grew: &report.Growth{Subject: "batch/leaker"},
	}
}

func podCgroup(uid string) string {
	return "/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice"
}

// publisherRun is a running cgdoctor-publisher for node1.
type publisherRun struct {
	pid int
	// stop ends it with SIGTERM, and returns how it exited.
	stop func() error
}

func startPublisher(t *testing.T, program, kubeconfig string, daemon *scriptedDaemon) publisherRun {
	t.Helper()
	command := exec.Command(program, "--node=node1", "--kubeconfig="+kubeconfig, "--socket="+daemon.socket)
	command.Env = []string{"GOMEMLIMIT=32MiB"}
	command.Stderr = t.Output()
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceValue(func() error {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait tells of one that has ended
		return command.Wait()
	})
	t.Cleanup(func() { _ = stop() })
	return publisherRun{pid: command.Process.Pid, stop: stop}
}

func (s chartServer) waitForStatuses(t *testing.T, want string) {
	t.Helper()
	guest.Eventually(t, "the conditions "+want, func() error {
		if got := s.statuses(t, "node1"); got != want {
			return fmt.Errorf("they are %q", got)
		}
		return nil
	})
}

// waitForDescription waits until "kubectl describe" matches a regular expression, and returns its output.
func (s chartServer) waitForDescription(t *testing.T, object, pattern string) (description string) {
	t.Helper()
	guest.Eventually(t, pattern, func() error {
		description = s.kubectl(t, "describe "+object)
		if !regexp.MustCompile(pattern).MatchString(description) {
			return fmt.Errorf("%s is described as\n%s", object, description)
		}
		return nil
	})
	return description
}

// TestPublisher runs the program with the chart's rights, between a scripted daemon and a real API server.
func TestPublisher(t *testing.T) {
	program := artifact.GoProgram(t, "cmd/cgdoctor-publisher")
	s := startChartServer(t)
	kubeconfig := s.installPublisher(t)
	s.kubectl(t, "create namespace shop")
	webUID := s.addPod(t, "shop", "web", "")
	const staticHash = "5f1c0e8b9d7a4c3b2a1908f7e6d5c4b3"
	s.kubectlWith(t, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "static-node1", "annotations": {"kubernetes.io/config.mirror": "`+staticHash+`"}},
		"spec": {"nodeName": "node1", "containers": [{"name": "app", "image": "app"}]}}`, "-n shop create -f -")
	eventNames := func() string {
		return sortedNames(s.kubectl(t, "get events -A -o name --field-selector=reportingComponent=cgdoctor"))
	}

	daemon := startScriptedDaemon(t)
	run := startPublisher(t, program, kubeconfig, daemon)
	s.waitForStatuses(t, "False False False False")

	daemon.kills.Add(killIn("gone/web", webUID), killIn("shop/web", webUID), killIn("shop/web", webUID))
	daemon.raise(report.Finding{
		ID: report.PodSwapping, Area: "swap", Subject: "shop/static-node1", Pod: "shop/static-node1", Cgroup: podCgroup(staticHash), Summary: strings.Repeat("long ", 500),
	})
	s.waitForDescription(t, "pod -n shop web", `Warning +OOMKilledByNode +\S+ \(x2 over \S+\) +cgdoctor +container app .* a pod in another namespace`)
	s.waitForDescription(t, "pod -n shop static-node1", `Warning +PodSwapping .* cgdoctor +pod-swapping: long .*#pod-swapping`)
	s.waitForDescription(t, "node node1", `(?s)Ready +True.*SwapProblem +True|SwapProblem +True.*Ready +True`)
	s.waitForDescription(t, "node node1", `Warning +OOMKilledByNode .* shop/web .* batch/leaker`)
	for _, namespace := range []string{"shop", "default"} {
		if events := s.kubectl(t, "get events -o json -n "+namespace); strings.Contains(events, "leaker") {
			t.Errorf("%s learns of another namespace's pod: %s", namespace, events)
		}
	}

	t.Log("a restart")
	before := eventNames()
	expectEqual(t, "how it stopped", run.stop(), nil)
	expectEqual(t, "the conditions of a stopped publisher", s.statuses(t, "node1"), "Unknown Unknown Unknown Unknown")
	daemon.kills.Add(killIn("shop/web", webUID))
	run = startPublisher(t, program, kubeconfig, daemon)
	s.waitForDescription(t, "pod -n shop web", `OOMKilledByNode +\S+ \(x3 over`)
	s.waitForDescription(t, "node node1", `OOMKilledByNode +\S+ \(x3 over`)
	s.waitForStatuses(t, "False True False False")
	expectEqual(t, "the Events after a restart", eventNames(), before)

	t.Log("an outage of the API server")
	s.Stop()
	daemon.raise(report.Finding{ID: report.DriverMismatchOnRestart, Area: "driver", Subject: "node", Summary: "they will differ"})
	time.Sleep(12 * time.Second) // so that both writes fail at least once
	s.Resume(t)
	s.waitForStatuses(t, "True True False False")
	s.waitForDescription(t, "node node1", `Warning +DriverMismatchOnRestart .* cgdoctor `)

	t.Log("the daemon has gone")
	daemon.stop()
	s.waitForStatuses(t, "Unknown Unknown Unknown Unknown")
	expectEqual(t, "how it stopped", run.stop(), nil)

	t.Run("the chart's hook removes the conditions", func(t *testing.T) {
		s.kubectlWith(t, s.helm(t, "get", "hooks", "cgdoctor"), "create -f -")
		cleanup := s.Kubeconfig(t, s.kubectl(t, "-n cgdoctor create token cgdoctor-cleanup"))
		output := artifact.Run(t, nil, program, "remove-conditions", "--all-nodes", "--kubeconfig="+cleanup)
		expectEqual(t, "the output", output, "node1: conditions removed\n")
		left := strings.Fields(s.kubectl(t, "get node node1 -o jsonpath={.status.conditions[*].type}"))
		expectEqual(t, "the conditions that are left", fmt.Sprint(slices.Sorted(slices.Values(left))), "[MemoryPressure Ready]")
	})

	t.Run("with the kubelet's identity", func(t *testing.T) {
		content, err := os.ReadFile(s.admin)
		if err != nil {
			t.Fatal(err)
		}
		asKubelet := filepath.Join(t.TempDir(), "kubelet.conf")
		content = []byte(strings.Replace(string(content), "user: {", `user: {as: "system:node:node1", as-groups: ["system:nodes"], `, 1))
		if err := os.WriteFile(asKubelet, content, 0o600); err != nil {
			t.Fatal(err)
		}
		daemon := startScriptedDaemon(t)
		daemon.raise(report.Finding{ID: report.CgroupLeak, Area: "cgroup", Subject: "node"})
		startPublisher(t, program, asKubelet, daemon)
		s.waitForStatuses(t, "False False True False")
		s.waitForDescription(t, "node node1", `Warning +CgroupLeak `)
		refusal, _ := s.try(t, "", program, "remove-conditions", "--node=node2", "--kubeconfig="+asKubelet)
		expectMentions(t, "a write to another node", refusal, `is not allowed to modify node "node2"`)
	})
}
