//go:build lab

package lab

import (
	"os/exec"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

// TestPluginOnAnAPIServer covers what the plugin's own tests take from a mock. It needs no guest.
func TestPluginOnAnAPIServer(t *testing.T) {
	program := artifact.GoProgram(t, "cmd/kubectl-cgdoctor")
	c := startSimulatedCluster(t)
	c.growTo(t, 21)
	kubectl := func(arguments string) string { return c.Kubectl(t, strings.Fields(arguments)...) }
	kubectl("create serviceaccount reader")
	kubectl("create clusterrole reader --verb=get,list --resource=nodes,pods,events")
	kubectl("create clusterrolebinding reader --clusterrole=reader --serviceaccount=default:reader")
	kubeconfig := c.Kubeconfig(t, strings.TrimSpace(kubectl("create token reader")))
	expect := func(arguments string, status int, phrases ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), program, append(strings.Fields(arguments), "--kubeconfig="+kubeconfig, "--timeout=1m")...)
		output, _ := command.CombinedOutput() // the status is checked below
		t.Logf("kubectl cgdoctor %s\n%s", arguments, output)
		expectEqual(t, "the exit status of "+arguments, command.ProcessState.ExitCode(), status)
		expectMentions(t, arguments, strings.Join(strings.Fields(string(output)), " "), phrases...)
	}

	expect("status", 2, "0 healthy, 21 without an answer", "(forbidden)", "pods/portforward")
	kubectl("create role forward -n cgdoctor --verb=get,create --resource=pods/portforward")
	kubectl("create rolebinding forward -n cgdoctor --role=forward --serviceaccount=default:reader")
	expect("status", 1, "21 nodes: 19 healthy, 2 critical", "node-0000, node-0020, all in pool=pool-0")
	expect("status -l pool=pool-1", 0, "1 node: 1 healthy")
	expect("status node-0020", 1, "driver-mismatch")
	expect("check node-0001", 2, "no answer: forbidden", "pods/exec")

	event := `{"apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": {"name": "web.1"}, "eventTime": "2026-05-01T03:00:00.000000Z",
		"type": "Warning", "action": "Kill", "reason": "OOMKilled", "note": "web was OOM-killed",
		"reportingController": "cgdoctor", "reportingInstance": "deleted-node", "regarding": {"kind": "Pod", "namespace": "default", "name": "web"}}`
	request := c.core.RESTClient().Post().AbsPath("/apis/events.k8s.io/v1/namespaces/default/events")
	if err := request.SetHeader("Content-Type", "application/json").Body([]byte(event)).Do(t.Context()).Error(); err != nil {
		t.Fatal(err)
	}
	expect("why web", 2, "node deleted-node", "no such node", "web was OOM-killed")

	// The build tag nethttpomithttp2, which this test has too, must leave client-go its own HTTP/2.
	client, err := rest.HTTPClientFor(c.Config(c.AdminToken))
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Get(c.URL + "/version")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	expectEqual(t, "client-go's protocol", response.Proto, "HTTP/2.0")
}
