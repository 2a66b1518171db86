//go:build lab

package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/cgdoctor/cgdoctor/lab/internal/apiserver"
	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

// releaseKinds are all that the chart can make without the Prometheus Operator.
const releaseKinds = "daemonsets,jobs,configmaps,serviceaccounts,resourcequotas,networkpolicies,roles,rolebindings," +
	"clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings"

var publishedConditions = []corev1.NodeConditionType{"CgroupDriverProblem", "SwapProblem", "CgroupProblem", "MemoryProblem"}

// conditionStatuses lists the statuses of those publishedConditions that a Node has.
func conditionStatuses(nodeJSON string) (string, error) {
	var object corev1.Node
	if err := json.Unmarshal([]byte(nodeJSON), &object); err != nil {
		return "", err
	}
	var statuses []string
	for _, wanted := range publishedConditions {
		for _, condition := range object.Status.Conditions {
			if condition.Type == wanted {
				statuses = append(statuses, string(condition.Status))
			}
		}
	}
	return strings.Join(statuses, " "), nil
}

var apiGroupInName = regexp.MustCompile(`\.[a-z0-9.]+/`)

// sortedNames puts the output of "kubectl get -o name" on one line, without API groups.
func sortedNames(listed string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(apiGroupInName.ReplaceAllString(listed, "/"))), " ")
}

// chartServer is an API server on this machine, with the tools to use it. No pod runs.
type chartServer struct {
	*apiserver.Server
	admin, cache string
}

func startChartServer(t *testing.T, flags ...string) chartServer {
	t.Helper()
	server := apiserver.Start(t, append(flags, "--enable-admission-plugins=NodeRestriction")...)
	return chartServer{Server: server, admin: server.Kubeconfig(t, server.AdminToken), cache: t.TempDir()}
}

// try runs a program, and returns all that it printed.
func (s chartServer) try(t *testing.T, input, program string, args ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{"HOME=" + s.cache}
	command.Stdin = bytes.NewBufferString(input)
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (s chartServer) tryHelm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return s.try(t, "", artifact.Helm(t), append([]string{"--kubeconfig=" + s.admin, "--namespace=cgdoctor"}, args...)...)
}

func (s chartServer) helm(t *testing.T, args ...string) string {
	t.Helper()
	output, err := s.tryHelm(t, args...)
	if err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, output)
	}
	return output
}

// install installs the chart as the release "cgdoctor".
func (s chartServer) install(t *testing.T, args ...string) {
	t.Helper()
	s.helm(t, append([]string{"install", "cgdoctor", artifact.InCheckout(t, chartPath), "--create-namespace"}, args...)...)
}

// tryKubectl splits the arguments at spaces, and passes further ones as they are.
func (s chartServer) tryKubectl(t *testing.T, kubeconfig, input, arguments string, further ...string) (string, error) {
	t.Helper()
	kubectl := artifact.CondaProgram(t, "kubernetes-client", artifact.Kubelet134, "kubectl")
	return s.try(t, input, kubectl, slices.Concat([]string{"--kubeconfig=" + kubeconfig}, strings.Fields(arguments), further)...)
}

func (s chartServer) kubectl(t *testing.T, arguments string, further ...string) string {
	t.Helper()
	return s.kubectlWith(t, "", arguments, further...)
}

func (s chartServer) kubectlWith(t *testing.T, input, arguments string, further ...string) string {
	t.Helper()
	output, err := s.tryKubectl(t, s.admin, input, arguments, further...)
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", arguments, err, output)
	}
	return output
}

func (s chartServer) addNode(t *testing.T, name string) {
	t.Helper()
	s.kubectlWith(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": {"pool": "web"}}, "status": {
		"capacity": {"cpu": "2"},
		"conditions": [{"type": "Ready", "status": "True"}, {"type": "MemoryPressure", "status": "False"}]}}`, name), "create -f -")
}

// addPod returns the pod's UID.
func (s chartServer) addPod(t *testing.T, namespace, name, annotations string) string {
	t.Helper()
	return s.kubectlWith(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": %q, "name": %q, "annotations": {%s}},
		"spec": {"nodeName": "node1", "serviceAccountName": "cgdoctor", "containers": [{"name": "app", "image": "app"}]}}`, namespace, name, annotations),
		"create -f - -o jsonpath={.metadata.uid}")
}

// installPublisher installs the chart with the nodes node1 and node2. It returns a
// kubeconfig with the token that the publisher's pod would get on node1.
func (s chartServer) installPublisher(t *testing.T, args ...string) string {
	t.Helper()
	s.install(t, append(args, "--set=publisher.enabled=true")...)
	s.addNode(t, "node1")
	s.addNode(t, "node2")
	s.addPod(t, "cgdoctor", "publisher", "")
	return s.Kubeconfig(t, s.kubectl(t, "-n cgdoctor create token cgdoctor --bound-object-kind=Pod --bound-object-name=publisher"))
}

func (s chartServer) statuses(t *testing.T, name string) string {
	t.Helper()
	statuses, err := conditionStatuses(s.kubectl(t, "get --raw=/api/v1/nodes/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return statuses
}
