//go:build lab

package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
)

// operatorKind stands in for a custom resource of the Prometheus Operator. It accepts any spec.
const operatorKind = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// TestChart holds the chart to a real API server.
func TestChart(t *testing.T) {
	s := startChartServer(t)
	for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
		s.kubectlWith(t, fmt.Sprintf(operatorKind, kind, strings.ToLower(kind)+"s"), "create -f -")
	}
	t.Run("the manifests upgrade those of the first release", s.testKustomize)
	t.Run("Pod Security", s.testPodSecurity)
	t.Run("Helm adopts the manifests", func(t *testing.T) {
		s.install(t, "--take-ownership", "--force-conflicts")
		s.expectCleanUninstall(t)
	})
	t.Run("value sets", s.testValueSets)
	t.Run("turning the publisher off", s.testPublisherOff)
	t.Run("bad values", s.testBadValues)
	t.Run("the read-only role", s.testReaderRole)
}

func (s chartServer) expectCleanUninstall(t *testing.T) {
	t.Helper()
	s.helm(t, "uninstall", "cgdoctor", "--no-hooks") // no controller would run them
	left := s.kubectl(t, "get "+releaseKinds+",podmonitors,prometheusrules -A -o name -l app.kubernetes.io/instance=cgdoctor")
	expectEqual(t, "what is left", left, "")
}

func (s chartServer) daemonSet(t *testing.T) appsv1.DaemonSet {
	t.Helper()
	var list appsv1.DaemonSetList
	if err := json.Unmarshal([]byte(s.kubectl(t, "get daemonsets -A -o json")), &list); err != nil || len(list.Items) != 1 {
		t.Fatalf("want one DaemonSet: %v %v", list.Items, err)
	}
	return list.Items[0]
}

func (s chartServer) testKustomize(t *testing.T) {
	for _, directory := range []string{"testdata/released/kubernetes", "deploy/kubernetes"} {
		s.kubectl(t, "apply --validate=strict --warnings-as-errors -k", artifact.InCheckout(t, directory))
	}
	daemonSet := s.daemonSet(t)
	expectEqual(t, "the DaemonSet's generation", daemonSet.Generation, 2)
	expectTokenIn(t, daemonSet.Spec.Template.Spec)
}

func (s chartServer) testPodSecurity(t *testing.T) {
	s.addNode(t, "node1")
	s.kubectl(t, "label namespace default pod-security.kubernetes.io/enforce=baseline")
	const debug = "debug node/node1 --profile=sysadmin --image=localhost/cgdoctor:latest -- cgdoctor check --root /host"
	refusal, _ := s.tryKubectl(t, s.admin, "", debug)
	expectMentions(t, "kubectl debug under baseline", refusal, "violates PodSecurity")
	s.kubectl(t, "-n cgdoctor "+debug)
}

// expectTokenIn checks which containers get a service account token.
func expectTokenIn(t *testing.T, pod corev1.PodSpec, want ...string) {
	t.Helper()
	if automount := pod.AutomountServiceAccountToken; automount == nil || *automount {
		t.Error("the pod does not turn automountServiceAccountToken off")
	}
	var got []string
	for _, volume := range pod.Volumes {
		for _, container := range pod.Containers {
			mountsIt := func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name }
			if volume.Projected != nil && slices.ContainsFunc(container.VolumeMounts, mountsIt) {
				got = append(got, container.Name)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the containers %v have a token, want %v", got, want)
	}
}

func (s chartServer) testValueSets(t *testing.T) {
	chart := artifact.InCheckout(t, chartPath)
	for name, check := range map[string]func(*testing.T, appsv1.DaemonSet){"everything": s.checkEverything, "overrides": checkOverrides} {
		t.Run(name, func(t *testing.T) {
			values := "--values=" + filepath.Join(chart, "ci", name+"-values.yaml")
			s.helm(t, "lint", "--strict", chart, values)
			s.kubectlWith(t, s.helm(t, "template", "cgdoctor", chart, values), "create --dry-run=server --validate=strict --warnings-as-errors -f -")
			s.install(t, values)
			defer s.expectCleanUninstall(t)
			daemonSet := s.daemonSet(t)
			expectEqual(t, "the label that the plugin selects", daemonSet.Spec.Template.Labels["app.kubernetes.io/name"], "cgdoctor")
			check(t, daemonSet)
		})
	}
	old := s.helm(t, "template", "cgdoctor", chart, "--kube-version=1.29.0")
	if !strings.Contains(old, "container.apparmor.security.beta.kubernetes.io/cgdoctor: unconfined") || strings.Contains(old, "appArmorProfile") {
		t.Errorf("want the annotation in place of appArmorProfile before 1.30:\n%s", old)
	}
}

func (s chartServer) checkEverything(t *testing.T, daemonSet appsv1.DaemonSet) {
	expectTokenIn(t, daemonSet.Spec.Template.Spec, "publisher")
	expectMentions(t, "the file for --expect", s.kubectl(t, "-n cgdoctor get configmap cgdoctor-expect -o jsonpath={.data}"), `containerLogMaxFiles: 10000000\n`)

	source, err := os.ReadFile(artifact.InCheckout(t, "deploy/prometheus/alerts.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var got, want any
	installed := s.kubectl(t, "-n cgdoctor get prometheusrule cgdoctor -o jsonpath={.spec}")
	if yaml.Unmarshal([]byte(installed), &got) != nil || yaml.Unmarshal(source, &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the PrometheusRule differs from alerts.yaml: %s", installed)
	}

	s.helm(t, "upgrade", "cgdoctor", artifact.InCheckout(t, chartPath), "--reuse-values", "--set=expect.maxPods=7")
	expectEqual(t, "the generation after a change of expect", s.daemonSet(t).Generation, daemonSet.Generation+1)
}

func checkOverrides(t *testing.T, daemonSet appsv1.DaemonSet) {
	pod := daemonSet.Spec.Template.Spec
	expectTokenIn(t, pod)
	expectEqual(t, "the name", daemonSet.Namespace+"/"+daemonSet.Name, "kube-system/cgdoctor-checker")
	expectEqual(t, "the service account", pod.ServiceAccountName, "node-tools")
	expectMentions(t, "the image", pod.Containers[0].Image, "registry.example/tools/cgdoctor:v1.2.3@sha256:0")
	expectMentions(t, "the flags", strings.Join(pod.Containers[0].Args, " "), "--expect=/etc/cgdoctor/expect.yaml --no-ebpf --ignore=")
}

func (s chartServer) testPublisherOff(t *testing.T) {
	s.install(t, "--set=publisher.enabled=true")
	defer s.expectCleanUninstall(t)
	expectMentions(t, "the hooks with a publisher", s.helm(t, "get", "hooks", "cgdoctor"), "helm.sh/hook: post-delete")
	upgrade := func() (hooks string) {
		s.helm(t, "upgrade", "cgdoctor", artifact.InCheckout(t, chartPath), "--no-hooks", "--set=publisher.enabled=false")
		return s.helm(t, "get", "hooks", "cgdoctor")
	}
	expectMentions(t, "the hooks as it is turned off", upgrade(), "helm.sh/hook: post-upgrade")
	expectEqual(t, "the service account, now that its own is gone", s.daemonSet(t).Spec.Template.Spec.ServiceAccountName, "default")
	// By then the conditions may be node-problem-detector's.
	expectEqual(t, "the hooks of the next upgrade", upgrade(), "")
}

func (s chartServer) testBadValues(t *testing.T) {
	for arguments, want := range map[string]string{
		"--set=hostNetwork=true":                                   "hostNetwork",
		"--set=publisher.enable=true":                              "enable",
		"--set=updateStrategy.rollingUpdate.maxSurge=1":            "maxSurge",
		"--set=publisher.enabled=true,serviceAccount.create=false": "needs its own service account",
		"--set=publisher.enabled=true --kube-version=1.29.0":       "needs Kubernetes 1.30",
	} {
		output, err := s.tryHelm(t, append([]string{"template", artifact.InCheckout(t, chartPath)}, strings.Fields(arguments)...)...)
		if err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: want an error about %q, got %v: %s", arguments, want, err, output)
		}
	}
}

func (s chartServer) testReaderRole(t *testing.T) {
	s.install(t, "--set=rbac.readers[0].kind=User,rbac.readers[0].name=reader")
	for request, want := range map[string]string{
		"list nodes -A":  "yes",
		"list pods -A":   "yes",
		"list events -A": "yes",
		"get pods --subresource=portforward -n cgdoctor":    "yes",
		"create pods --subresource=portforward -n cgdoctor": "yes",
		"create pods --subresource=portforward -n default":  "no",
		"create pods --subresource=exec -n cgdoctor":        "no",
		"get pods --subresource=exec -n cgdoctor":           "no",
		"get nodes --subresource=proxy -A":                  "no",
		"create pods -n cgdoctor":                           "no",
		"get secrets -n cgdoctor":                           "no",
	} {
		got, _ := s.tryKubectl(t, s.admin, "", "auth can-i --as=reader "+request) // "no" has exit status 1
		expectEqual(t, "the right to "+request, got, want)
	}
}

// TestPublisherRights tries what the publisher's token may and may not write.
func TestPublisherRights(t *testing.T) {
	s := startChartServer(t)
	kubeconfig := s.installPublisher(t)
	// kubectl reads an object before it patches it.
	s.kubectl(t, "create clusterrole reads --verb=get --resource=nodes,nodes/status,events")
	s.kubectl(t, "create clusterrolebinding reads --clusterrole=reads --serviceaccount=cgdoctor:cgdoctor")
	unbound := s.Kubeconfig(t, s.kubectl(t, "-n cgdoctor create token cgdoctor"))

	const ownCondition = `{"status": {"conditions": [{"type": "SwapProblem", "status": "True"}]}}`
	patch := func(kubeconfig, node, flags, body string) string {
		output, _ := s.tryKubectl(t, kubeconfig, "", "patch node "+node+" --subresource=status "+flags, "--patch="+body)
		return output
	}
	const ownNodeOnly = "only the node that its pod runs on"
	guest.Eventually(t, "the policy to take effect", func() error {
		if output := patch(kubeconfig, "node2", "--dry-run=server", ownCondition); !strings.Contains(output, ownNodeOnly) {
			return fmt.Errorf("another node: %s", output)
		}
		return nil
	})
	expectEqual(t, "its own condition", patch(kubeconfig, "node1", "", ownCondition), "node/node1 patched")
	expectMentions(t, "a token without a pod", patch(unbound, "node1", "", ownCondition), ownNodeOnly)
	expectMentions(t, "replacing the list", patch(kubeconfig, "node1", "--type=merge", ownCondition), "own four conditions")
	for body, want := range map[string]string{
		`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`:       "own four conditions",
		`{"status": {"conditions": [{"type": "Ready", "$patch": "delete"}]}}`:      "own four conditions",
		`{"status": {"conditions": [{"type": "KernelReady", "status": "False"}]}}`: "own four conditions",
		`{"status": {"capacity": {"cpu": "9"}}}`:                                   "nothing of a node but conditions",
		`{"status": {"addresses": [{"type": "Hostname", "address": "other"}]}}`:    "nothing of a node but conditions",
		`{"metadata": {"labels": {"pool": "secure"}}}`:                             "nothing of a node but conditions",
		`{"metadata": {"labels": null}}`:                                           "nothing of a node but conditions",
		`{"metadata": {"annotations": {"a": "b"}}}`:                                "nothing of a node but conditions",
	} {
		expectMentions(t, body, patch(kubeconfig, "node1", "", body), want)
	}

	event := func(name, component, host, node string) string {
		return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Event", "metadata": {"namespace": "default", "name": %q}, "reportingComponent": %[2]q,
			"source": {"component": %[2]q, "host": %q}, "involvedObject": {"kind": "Node", "name": %q}}`, name, component, host, node)
	}
	const ownEventsOnly = "only its own Events"
	for manifest, want := range map[string]string{
		event("a", "cgdoctor", "node1", "node1"): "created",
		event("b", "kubelet", "node1", "node1"):  ownEventsOnly,
		event("c", "cgdoctor", "node2", "node1"): ownEventsOnly,
		event("d", "cgdoctor", "node1", "node2"): ownEventsOnly,
	} {
		output, _ := s.tryKubectl(t, kubeconfig, manifest, "create -f -")
		expectMentions(t, manifest, output, want)
	}
	s.kubectlWith(t, event("theirs", "kubelet", "node1", "node1"), "create -f -")
	output, _ := s.tryKubectl(t, kubeconfig, "", "-n default patch event theirs", "--patch="+event("theirs", "cgdoctor", "node1", "node1"))
	expectMentions(t, "taking over the kubelet's Event", output, ownEventsOnly)
}
