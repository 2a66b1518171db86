package plugin

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

var (
	healthy  = reporting(report.Healthy, report.Finding{ID: report.DriverNotRecommended, Severity: report.SeverityInfo})
	mismatch = report.Finding{
		ID: report.DriverMismatch, Severity: report.SeverityCritical, Summary: "the drivers differ", Evidence: []string{"kubelet: systemd"},
		Change: &report.Change{
			Path: "/etc/docker/daemon.json", Action: report.Deleted, Actors: []report.Actor{{Comm: "rm", Unit: "gpu-prep.service"}},
		},
	}
	exhausted = report.Finding{ID: report.MemoryExhausted, Severity: report.SeverityWarning, Summary: "memory has run out"}
)

// unschedule makes a pod one that a DaemonSet has created and the scheduler cannot place.
func unschedule(pod *mockPod) {
	term := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
		{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName}},
	}}
	pod.Spec = corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
	}}}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Too many pods"},
	}}
}

func troubledCluster() *mockCluster {
	m := new(mockCluster)
	for i := range 6 {
		m.addNode(fmt.Sprint("batch-", i), reporting(report.Warning, exhausted, exhausted), "pool=batch", "zone=a")
	}
	m.addNode("gpu-7", reporting(report.Critical, mismatch), "pool=gpu", "zone=a")
	m.addNode("web-1", healthy, "pool=web", "zone=a")
	down, _ := m.addNode("web-3", nil, "pool=web")
	down.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionUnknown},
		{Type: "SwapProblem", Status: corev1.ConditionTrue, Message: "swap is on", LastHeartbeatTime: metav1.Date(2026, 5, 1, 3, 0, 0, 0, time.Local)},
	}
	_, pending := m.addNode("web-88", healthy, "pool=web")
	unschedule(pending)
	windows, _ := m.addNode("win-1", nil)
	windows.Status.NodeInfo.OperatingSystem = "windows"
	return m
}

func TestStatusGroupsNodesByFinding(t *testing.T) {
	troubledCluster().run(t, "status").expect(t, 1,
		"10 nodes: 1 healthy, 6 warning, 1 critical, 2 without an answer",
		"do not run Linux: win-1",
		"CRITICAL driver-mismatch 1 node gpu-7: /etc/docker/daemon.json deleted by gpu-prep.service "+
			"WARNING memory-exhausted 6 nodes batch-0, batch-1 and 4 more, all in pool=batch "+
			"UNKNOWN no answer 2 nodes web-3 (NotReady), web-88 (its pod is Pending)",
		"SwapProblem=True: swap is on", "2026-05-01 03:00:00", "Too many pods",
		"kubectl cgdoctor status gpu-7")
}

func TestStatusAsJSONListsEveryNode(t *testing.T) {
	c := decode[report.Cluster](t, troubledCluster().run(t, "status", "-o", "json"))
	if want := (report.NodeCounts{Healthy: 1, Warning: 6, Critical: 1, NoAnswer: 2}); c.Counts != want || c.Verdict != report.Critical {
		t.Errorf("got %s and %+v", c.Verdict, c.Counts)
	}
	for _, n := range c.Nodes {
		if (n.Report == nil) == (n.NoAnswer == nil) || (n.NoAnswer != nil && n.Verdict != report.Unknown) {
			t.Errorf("got %+v", n)
		}
	}
	if len(c.Nodes) != 10 || len(c.Findings) != 2 || len(c.Findings[1].Nodes) != 6 {
		t.Errorf("got %d nodes and %+v", len(c.Nodes), c.Findings)
	}
}

func TestNodesAreChosenByNameOrLabel(t *testing.T) {
	m := troubledCluster()
	m.run(t, "status", "gpu-7").expect(t, 1, "node gpu-7", "the drivers differ", "kubelet systemd")
	m.run(t, "status", "web-1", "web-1").expect(t, 0, "HEALTHY")
	m.run(t, "status", "web-88").expect(t, 2, "its pod is Pending")
	m.run(t, "status", "web-1", "web-2", "win-1").expect(t, 2, "no such node", "does not run Linux")
	m.run(t, "status", "-l", "pool=web").expect(t, 2, "3 nodes: 1 healthy, 2 without an answer")
	m.run(t, "status", "-l", "pool=web,zone=a").expect(t, 0, "1 node: 1 healthy")
	m.run(t, "status", "-l", "pool=none").expect(t, 2, `no Linux node matches "pool=none"`)
	m.run(t, "status", "-l", "pool=web", "web-1").expect(t, 2, "not both")
}

func TestANodeWithoutAReportIsNeverHealthy(t *testing.T) {
	answering := func(code int, body string) func(*mockPod) {
		return func(pod *mockPod) {
			pod.daemon = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(code)
				_, _ = io.WriteString(w, body)
			})
		}
	}
	refusing := func(err *apierrors.StatusError) func(*mockPod) {
		return func(pod *mockPod) { pod.intercept = func(w http.ResponseWriter, _ *http.Request) { refuse(w, err) } }
	}
	for want, spoil := range map[string]func(*mockPod){
		"connection refused":       func(pod *mockPod) { pod.daemon = nil },
		"it has no cgdoctor pod":   func(pod *mockPod) { pod.Labels = nil },
		"its pod is Failed":        func(pod *mockPod) { pod.Status.Phase = corev1.PodFailed },
		"(forbidden)":              refusing(apierrors.NewForbidden(corev1.Resource("pods/portforward"), "p", io.EOF)),
		"no route to host":         refusing(apierrors.NewServiceUnavailable("no route to host")),
		"too many clients":         answering(http.StatusServiceUnavailable, "too many clients"),
		"unexpected EOF":           answering(http.StatusOK, `{"schemaVersion": 1, "verdict": "healthy"`),
		"its schemaVersion is 2":   answering(http.StatusOK, `{"schemaVersion": 2, "verdict": "healthy"}`),
		"its schemaVersion is 0":   answering(http.StatusOK, `null`),
		"1 without a verdict":      answering(http.StatusOK, `{"schemaVersion": 1, "verdict": "fine"}`),
		"determine the swap state": answering(http.StatusOK, `{"schemaVersion": 1, "verdict": "unknown", "unknown": [{"what": "the swap state", "blocking": true}]}`),
		"ImagePullBackOff": func(pod *mockPod) {
			pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
		},
	} {
		m := new(mockCluster)
		_, pod := m.addNode("a", healthy)
		spoil(pod)
		m.run(t, "status").expect(t, 2, "1 node: 0 healthy", want)
	}
}

func TestAHungKubeletOrDaemonTimesOut(t *testing.T) {
	hang := func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }
	m := new(mockCluster)
	m.addNode("a", http.HandlerFunc(hang))
	_, pod := m.addNode("b", healthy)
	pod.intercept = hang
	for _, command := range []string{"status", "check"} {
		m.run(t, command, "b", "--timeout", "50ms").expect(t, 2, "timed out after 50ms")
	}
	m.run(t, "status", "a", "--timeout", "50ms").expect(t, 2, "timed out after 50ms")
}

func TestOnlyCgdoctorsNamespaceAnswers(t *testing.T) {
	m := new(mockCluster)
	_, own := m.addNode("a", nil)
	own.Labels = nil
	m.addPod("shop", "lookalike", "a").intercept = func(http.ResponseWriter, *http.Request) { t.Error("a tenant's pod was asked") }
	m.addPod("monitoring", "cgdoctor", "a").daemon = healthy
	for _, command := range []string{"status", "check"} {
		m.run(t, command, "-n", "shop").expect(t, 2, "it has no cgdoctor pod")
		m.run(t, command, "--cgdoctor-namespace=").expect(t, 2, "must be the name of a namespace")
	}
	m.run(t, "status", "--cgdoctor-namespace", "monitoring").expect(t, 0)
}

func TestTheRunningPodIsAskedDuringAnUpdate(t *testing.T) {
	m := new(mockCluster)
	_, old := m.addNode("a", nil)
	old.DeletionTimestamp = new(metav1.Now())
	m.addPod("cgdoctor", "new", "a").daemon = healthy
	unschedule(m.addPod("cgdoctor", "newer", "a"))
	m.run(t, "status").expect(t, 0)
}

func TestANodesTextStaysText(t *testing.T) {
	const hostile = "\x1b[2J\u009b\u202e\nHEALTHY"
	m := new(mockCluster)
	m.addNode("a", reporting(report.Critical, report.Finding{ID: hostile, Severity: hostile, Summary: hostile, Evidence: []string{hostile}}))
	n, _ := m.addNode("b", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, hostile, http.StatusTeapot) }))
	n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: "SwapProblem", Status: corev1.ConditionTrue, Message: hostile})
	for _, args := range []string{"status", "status a b", "status -o json", "why --node b"} {
		got := m.run(t, strings.Fields(args)...)
		output := got.stdout + got.stderr
		if strings.ContainsAny(output, "\x1b\u009b\u202e") || strings.Contains(output, "\nHEALTHY") || !strings.Contains(output, "[2J") {
			t.Errorf("%s gives %q", args, output)
		}
	}
}

func TestIgnoresReachTheDaemon(t *testing.T) {
	m := new(mockCluster)
	m.addNode("a", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reporting(report.Warning, report.Finding{Severity: report.SeverityWarning, Summary: r.URL.RawQuery}).ServeHTTP(w, r)
	}))
	m.run(t, "status", "--ignore", "limit-hit:shop/*").expect(t, 1,
		"ignore=limit-hit%3Ashop%2F%2A", "kubectl cgdoctor status --ignore 'limit-hit:shop/*' a")
}

func TestALabelIsNamedOnlyIfItSetsTheGroupApart(t *testing.T) {
	var nodes []node
	for i := range 90 {
		labels := map[string]string{"os": "linux", "zone": fmt.Sprint(i % 3), "pool": fmt.Sprint(i / 5), "example.com/pool": fmt.Sprint(i / 5)}
		nodes = append(nodes, node{labels: labels})
	}
	for _, test := range []struct {
		group []int
		want  string
	}{
		{[]int{0, 1, 2, 3, 4}, "pool=0"},
		{[]int{0, 3}, "pool=0"},
		{[]int{0, 30}, ""},
		{[]int{0, 30, 45, 60}, "zone=0"},
		{[]int{0, 31, 47, 60}, ""},
		{[]int{0}, ""},
	} {
		var group []node
		for _, i := range test.group {
			group = append(group, nodes[i])
		}
		if got := countLabels(nodes).sharedBy(group); got != test.want {
			t.Errorf("%v: got %q, want %q", test.group, got, test.want)
		}
	}
}

func TestBadUsageIsNamed(t *testing.T) {
	for args, want := range map[string]string{
		"status -o yaml":         "one of text, json; to list the flags, run: kubectl cgdoctor status --help",
		"status --timeout 0":     "--timeout must be more than 0",
		"status --context other": `"other" does not exist`,
		"why":                    "name one pod",
		"why a/b/c":              "not the name of a pod",
		"why a/b -n c":           "not in the namespace c",
		"why web --since soon":   "is not a time",
		"check --expect=":        "--expect:",
		"bundle":                 "name one node",
		"diff gpu-7":             "at least two nodes",
		"statsu":                 "you may mean: kubectl cgdoctor status",
	} {
		troubledCluster().run(t, strings.Fields(args)...).expect(t, 2, want)
	}
}
