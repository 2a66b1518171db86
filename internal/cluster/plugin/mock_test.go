package plugin

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cluster/plugin/kubelettest"
)

// mockPageSize makes every list of nodes take several requests.
const mockPageSize = 2

// mockCluster is an API server with its nodes. Fill it in before run.
type mockCluster struct {
	nodes  []*corev1.Node
	pods   []*mockPod
	events []corev1.Event
}

type mockPod struct {
	corev1.Pod
	// daemon answers port-forwards. If it is nil, the port is closed.
	daemon http.Handler
	// exec takes the command line.
	exec func(args []string) kubelettest.Program
	// intercept, if set, answers in place of the kubelet.
	intercept http.HandlerFunc
}

// addNode adds a ready Linux node with a running cgdoctor pod.
func (m *mockCluster) addNode(name string, daemon http.Handler, nodeLabels ...string) (*corev1.Node, *mockPod) {
	set, _ := labels.ConvertSelectorToLabelsMap(strings.Join(append(nodeLabels, "kubernetes.io/os=linux"), ","))
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	m.nodes = append(m.nodes, n)
	pod := m.addPod("cgdoctor", "cgdoctor-"+name, name)
	pod.daemon = daemon
	return n, pod
}

// addPod adds a running pod with cgdoctor's label and container.
func (m *mockCluster) addPod(namespace, name, nodeName string) *mockPod {
	pod := &mockPod{}
	pod.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/name": "cgdoctor"}}
	pod.Spec.NodeName = nodeName
	pod.Status.Phase = corev1.PodRunning
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "cgdoctor", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		{Name: "publisher", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}},
	}
	m.pods = append(m.pods, pod)
	return pod
}

func respond(w http.ResponseWriter, code int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value)
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	respond(w, int(status.Code), status)
}

func matches(r *http.Request, object metav1.ObjectMeta, objectFields fields.Set) bool {
	byLabel, _ := labels.Parse(r.FormValue("labelSelector"))
	byField := fields.ParseSelectorOrDie(r.FormValue("fieldSelector"))
	return object.Namespace == r.PathValue("namespace") && byLabel.Matches(labels.Set(object.Labels)) && byField.Matches(objectFields)
}

func (m *mockCluster) listNodes(w http.ResponseWriter, r *http.Request) {
	var list corev1.NodeList
	start, _ := strconv.Atoi(r.FormValue("continue"))
	end := min(start+mockPageSize, len(m.nodes))
	for _, n := range m.nodes[start:end] {
		if matches(r, n.ObjectMeta, nil) {
			list.Items = append(list.Items, *n)
		}
	}
	if end < len(m.nodes) {
		list.Continue = strconv.Itoa(end)
	}
	respond(w, http.StatusOK, list)
}

func (m *mockCluster) getNode(w http.ResponseWriter, r *http.Request) {
	if i := slices.IndexFunc(m.nodes, func(n *corev1.Node) bool { return n.Name == r.PathValue("name") }); i >= 0 {
		respond(w, http.StatusOK, m.nodes[i])
	} else {
		refuse(w, apierrors.NewNotFound(corev1.Resource("nodes"), r.PathValue("name")))
	}
}

func (m *mockCluster) listPods(w http.ResponseWriter, r *http.Request) {
	var list corev1.PodList
	for _, pod := range m.pods {
		if matches(r, pod.ObjectMeta, fields.Set{"spec.nodeName": pod.Spec.NodeName}) {
			list.Items = append(list.Items, pod.Pod)
		}
	}
	respond(w, http.StatusOK, list)
}

func (m *mockCluster) listEvents(w http.ResponseWriter, r *http.Request) {
	var list corev1.EventList
	for _, event := range m.events {
		about := event.InvolvedObject
		if matches(r, event.ObjectMeta, fields.Set{"involvedObject.kind": about.Kind, "involvedObject.name": about.Name}) {
			list.Items = append(list.Items, event)
		}
	}
	respond(w, http.StatusOK, list)
}

func (m *mockCluster) servePod(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(m.pods, func(pod *mockPod) bool {
		return pod.Namespace == r.PathValue("namespace") && pod.Name == r.PathValue("name")
	})
	if i < 0 {
		refuse(w, apierrors.NewNotFound(corev1.Resource("pods"), r.PathValue("name")))
		return
	}
	switch pod, subresource := m.pods[i], r.PathValue("subresource"); {
	case subresource == "":
		respond(w, http.StatusOK, pod.Pod)
	case pod.intercept != nil:
		pod.intercept(w, r)
	case subresource == "portforward" && pod.daemon == nil:
		kubelettest.Forward(w, r, r.FormValue("ports"), "")
	case subresource == "portforward":
		daemon := httptest.NewServer(pod.daemon)
		defer daemon.Close()
		kubelettest.Forward(w, r, r.FormValue("ports"), daemon.Listener.Addr().String())
	case subresource == "exec" && pod.exec != nil && r.FormValue("container") == "cgdoctor":
		kubelettest.Exec(w, r, pod.exec(r.URL.Query()["command"]))
	default:
		refuse(w, apierrors.NewForbidden(corev1.Resource("pods/"+subresource), pod.Name, io.EOF))
	}
}

type result struct {
	status         int
	stdout, stderr string
}

// run runs the plugin against the mock, whose context has the namespace "shop".
func (m *mockCluster) run(t *testing.T, args ...string) result {
	t.Helper()
	routes := http.NewServeMux()
	routes.HandleFunc("/api/v1/nodes", m.listNodes)
	routes.HandleFunc("/api/v1/nodes/{name}", m.getNode)
	routes.HandleFunc("/api/v1/namespaces/{namespace}/pods", m.listPods)
	routes.HandleFunc("/api/v1/namespaces/{namespace}/pods/{name}", m.servePod)
	routes.HandleFunc("/api/v1/namespaces/{namespace}/pods/{name}/{subresource}", m.servePod)
	routes.HandleFunc("/api/v1/namespaces/{namespace}/events", m.listEvents)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)

	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "mock",
		"contexts": [{"name": "mock", "context": {"cluster": "mock", "namespace": "shop"}}],
		"clusters": [{"name": "mock", "cluster": {"server": %q}}]}`, server.URL), 0o600))
	var stdout, stderr strings.Builder
	status := Run(t.Context(), append(args, "--kubeconfig", kubeconfig), &stdout, &stderr)
	return result{status, strings.ReplaceAll(stdout.String(), " --kubeconfig "+kubeconfig, ""), stderr.String()}
}

// reporting is a daemon whose report has this verdict and these findings.
func reporting(verdict report.Verdict, findings ...report.Finding) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		respond(w, http.StatusOK, report.Report{SchemaVersion: report.SchemaVersion, Verdict: verdict, Findings: findings})
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, r result) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		t.Fatalf("%v in %+v", err, r)
	}
	return value
}

// expect checks the exit status, and that the output has each text, however it is wrapped.
func (r result) expect(t *testing.T, status int, texts ...string) {
	t.Helper()
	output := strings.Join(strings.Fields(r.stdout+r.stderr), " ")
	lacks := slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(output, text) })
	if r.status != status || len(lacks) > 0 {
		t.Errorf("want status %d and %q; got %d and\n%s%s", status, lacks, r.status, r.stdout, r.stderr)
	}
}
