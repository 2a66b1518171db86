//go:build lab && labfull

package lab

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// hungryPod is OOM-killed once, at its own limit.
const hungryPod = `apiVersion: v1
kind: Pod
metadata: {namespace: shop, name: hungry}
spec:
  nodeName: node1
  hostNetwork: true
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: app
      image: ` + node.Image + `
      command: [sh, -c, "sleep 10; exec dd if=/dev/zero of=/dev/null bs=128M count=1"]
      resources: {limits: {memory: 48Mi}}
`

// otherNode is not Linux, so neither the DaemonSet nor the plugin waits for it.
const otherNode = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node2", "labels": {"kubernetes.io/os": "windows"}}}`

// publisherProcess is its directory in /proc. The kernel cuts a process's name at 15 bytes.
const publisherProcess = "/proc/$(pgrep -xo cgdoctor-publis)"

// helmCluster is a node with a full control plane, helm, the chart and the plugin.
type helmCluster struct {
	*node.Cluster
	watch watch
}

// TestHelmCluster follows an operator from "helm install" to "helm uninstall".
func TestHelmCluster(t *testing.T) {
	c := bootHelmCluster(t)
	c.helm(t, "install cgdoctor /root/chart.tgz --create-namespace --set publisher.enabled=true"+
		" --set rbac.readers[0].kind=User --set rbac.readers[0].name="+node.User)
	cache := node.Pod{Namespace: "shop", Name: "cache", HoldMiB: heldMiB}
	c.StartPods(t, cache)
	c.waitForConditions(t, "False False False False")
	c.watch.waitHealthy(t, cache)

	t.Run("a healthy node", func(t *testing.T) { c.expectFindings(t, node.Kubeconfig, "status") })
	t.Run("the token stays with the publisher and its node", c.testToken)
	t.Run("the pod's address serves no report", c.testPodAddress)
	t.Run("an OOM kill", c.testKill)
	t.Run("a swapping static pod", func(t *testing.T) {
		cgroup := c.MemoryCgroup(t, c.PID(t, cache))
		c.watch.liftSwapLimit(t, c.Node, cache, cgroup)
		c.Reclaim(t, cgroup)
		c.waitForDescription(t, "pod -n shop cache-node1", "Warning +PodCanSwap .* cgdoctor ", "Warning +PodSwapping .* cgdoctor ")
		c.waitForConditions(t, "False True False False")
		c.expectFindings(t, node.Kubeconfig, "status", report.PodCanSwap, report.PodSwapping)
	})
	c.StopPods(t, cache)
	t.Run("a mismatch in waiting", func(t *testing.T) {
		c.ConfigureContainerd(t, node.Cgroupfs)
		c.waitForConditions(t, "True False False False")
		c.waitForDescription(t, "node node1", "CgroupDriverProblem +True .* driver-mismatch-on-restart", "Warning +DriverMismatchOnRestart .* cgdoctor ")
		c.expectFindings(t, node.Kubeconfig, "status", report.DriverMismatchOnRestart)
	})
	t.Run("the read-only role", c.testReader)
	t.Run("check, bundle and diff", c.testExecCommands)
	c.ConfigureContainerd(t, node.Systemd)
	t.Run("upgrades", c.testUpgrades)
	t.Run("uninstall", c.testUninstall)
	t.Run("the systemd services", c.testServices)
}

func bootHelmCluster(t *testing.T) helmCluster {
	built := runMake(t, "image")
	helm := artifact.Helm(t)
	artifact.Run(t, nil, helm, "package", artifact.InCheckout(t, chartPath), "--version=1.0.0", "--destination="+built)
	files := map[string]string{
		built + "/cgdoctor-image.tar": "/root/image.tar",
		built + "/cgdoctor-1.0.0.tgz": "/root/chart.tgz",
		helm:                          "/usr/bin/helm",
		artifact.GoProgram(t, "cmd/kubectl-cgdoctor"):                       "/usr/bin/kubectl-cgdoctor",
		artifact.GoProgram(t, "cmd/cgdoctor-publisher"):                     "/usr/bin/cgdoctor-publisher",
		artifact.InCheckout(t, "deploy/systemd/cgdoctor-publisher.service"): "/usr/lib/systemd/system/cgdoctor-publisher.service",
	}

	c := node.BootFullCluster(t, node.Spec{Guest: guest.Spec{MemoryMiB: 3072}})
	c.DumpOnFailure(t, "tail -n 20 /var/log/pods/*cgdoctor*/*/*.log", node.Kubectl("get pods,jobs,events --all-namespaces"),
		"journalctl --no-hostname -n 15 -u cgdoctor-publisher")
	for source, target := range files {
		c.CopyIn(t, source, target)
	}
	daemon := doctor.Install(t, c.Guest)
	c.InstallPodNetwork(t)
	c.SwapOn(t)
	c.StartContainerd(t, node.Systemd)
	c.Run(t, "ctr -n k8s.io images import /root/image.tar")
	c.WaitForAPI(t)
	c.StartDaemonSets(t)
	c.Run(t, node.Kubectl("create namespace shop"))
	c.StartKubelet(t, node.Kubelet{
		Driver: node.Systemd, Serving: true, Flags: []string{"--kubeconfig=" + node.NodeKubeconfig}, Config: "failSwapOn: false\n",
	})
	return helmCluster{Cluster: c, watch: watch{Daemon: daemon, since: c.Cursor(t)}}
}

func (c helmCluster) helm(t *testing.T, arguments string) {
	t.Helper()
	c.Run(t, "set -f; HOME=/root helm --namespace=cgdoctor --kubeconfig="+node.Kubeconfig+" "+arguments)
}

// plugin returns a script that runs it through kubectl, with time enough for an emulated node.
func plugin(kubeconfig, arguments string) string {
	return "kubectl cgdoctor " + arguments + " --timeout=3m --kubeconfig=" + kubeconfig
}

// expectFindings runs "status" or "check", and wants node1 to answer with just these warnings.
func (c helmCluster) expectFindings(t *testing.T, kubeconfig, command string, want ...report.FindingID) {
	t.Helper()
	result := c.Try(t, plugin(kubeconfig, command+" -o json"))
	var cluster report.Cluster
	if err := json.Unmarshal([]byte(result.Stdout), &cluster); err != nil {
		t.Errorf("%s: %v in %+v", command, err, result)
		return
	}
	var got []report.FindingID
	for _, group := range cluster.Findings {
		got = append(got, group.ID)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) || len(cluster.Nodes) != 1 || result.ExitCode != min(1, len(want)) {
		t.Errorf("%s finds %v, want %v: %+v", command, got, want, result)
	}
}

// waitForConditions takes their statuses in the order driver, swap, cgroup, memory.
func (c helmCluster) waitForConditions(t *testing.T, want string) {
	t.Helper()
	// The pause leaves the emulated processor to the cluster.
	script := "sleep 3; " + node.Kubectl("get --raw=/api/v1/nodes/node1")
	guest.Eventually(t, "the conditions "+want, func() error {
		text := c.Try(t, script).Stdout
		got, err := conditionStatuses(text)
		if err == nil && got != want {
			return fmt.Errorf("they are %q in %s", got, text)
		}
		return err
	})
}

// waitForDescription waits until "kubectl describe" has a line for each regular expression.
func (c helmCluster) waitForDescription(t *testing.T, object string, lines ...string) {
	t.Helper()
	script := "sleep 3; " + node.Kubectl("describe "+object) + " | tee /run/described"
	for _, line := range lines {
		script += "; grep -qE '" + line + "' /run/described"
	}
	for line := range strings.Lines(c.WaitFor(t, script)) {
		if strings.Contains(line, "cgdoctor") {
			t.Log(strings.TrimSpace(line))
		}
	}
}

func (c helmCluster) testToken(t *testing.T) {
	const token = "/var/run/secrets/kubernetes.io/serviceaccount/token"
	c.Run(t, "test -e /proc/$(pgrep -xo cgdoctor)/root/usr/bin/cgdoctor; test ! -e /proc/$(pgrep -xo cgdoctor)/root"+token)
	expectMentions(t, "the publisher's privileges", c.Run(t, "cat "+publisherProcess+"/status"),
		"Uid:\t59858", "CapEff:\t0000000000000000", "Seccomp:\t2")

	c.Create(t, otherNode)
	c.Run(t, `sed "s/token: [^}]*/token: $(cat `+publisherProcess+"/root"+token+`)/" `+node.Kubeconfig+" >/root/publisher.conf")
	refused := c.Try(t, "cgdoctor-publisher remove-conditions --kubeconfig=/root/publisher.conf --node=node2")
	expectEqual(t, "the exit status for another node", refused.ExitCode, 2)
	expectMentions(t, "the refusal", refused.Stderr, "may write only the node that its pod runs on")
	c.Run(t, node.Kubectl("delete node node2"))
}

func (c helmCluster) testPodAddress(t *testing.T) {
	address := c.Run(t, node.Kubectl("-n cgdoctor get pods -o jsonpath={.items[0].status.podIP}"))
	if _, err := c.Get("tcp", address+":9858", "/metrics"); err != nil {
		t.Errorf("the metrics: %v", err)
	}
	for _, port := range []string{"9858", "9859"} {
		if body, err := c.Get("tcp", address+":"+port, "/v1/report"); err == nil {
			t.Errorf("port %s gives %s", port, body)
		}
	}
}

func (c helmCluster) testKill(t *testing.T) {
	c.Create(t, hungryPod)
	c.waitForDescription(t, "pod -n shop hungry", "Warning +OOMKilledAtLimit .* cgdoctor +container app .* 48 MiB")
	// Once the pod has gone, only its Events say where it ran.
	c.Run(t, node.Kubectl("-n shop delete pod hungry"))
	c.expectKillInWhy(t, node.Kubeconfig)
}

func (c helmCluster) expectKillInWhy(t *testing.T, kubeconfig string) {
	t.Helper()
	result := c.Try(t, plugin(kubeconfig, "why -n shop hungry -o json"))
	var story report.ClusterTimeline
	if err := json.Unmarshal([]byte(result.Stdout), &story); err != nil || len(story.Nodes) != 1 || story.Nodes[0].Timeline == nil {
		t.Errorf("want the timeline of node1 (%v): %+v", err, result)
		return
	}
	isKill := func(m report.Moment) bool { return m.Kill != nil && m.Kill.Cause == report.KilledAtLimit }
	if !slices.ContainsFunc(story.Nodes[0].Timeline.Entries, isKill) {
		t.Errorf("the timeline lacks the kill: %s", result.Stdout)
	}
}

func (c helmCluster) testReader(t *testing.T) {
	c.expectFindings(t, node.UserKubeconfig, "status", report.DriverMismatchOnRestart)
	t.Log(c.Try(t, plugin(node.UserKubeconfig, "status")).Stdout)
	c.expectKillInWhy(t, node.UserKubeconfig)
	refused := c.Try(t, plugin(node.UserKubeconfig, "check"))
	expectEqual(t, "the exit status of check", refused.ExitCode, 2)
	expectMentions(t, "the refusal of check", refused.Stdout+refused.Stderr, "pods/exec")
}

func (c helmCluster) testExecCommands(t *testing.T) {
	c.WriteFile(t, "/root/expect.yaml", "maxPods: 7\n")
	c.expectFindings(t, node.Kubeconfig, "check --expect=/root/expect.yaml", report.DriverMismatchOnRestart, report.SettingDiffers)

	upgraded := c.Try(t, plugin(node.Kubeconfig, "check --upgrade-to=kubelet=1.35.0 -o json"))
	expectMentions(t, "the check of an upgrade", upgraded.Stdout+upgraded.Stderr, `"upgradeTo": "kubelet=1.35.0"`, `"noAnswer": 0`)

	compared := c.Try(t, plugin(node.Kubeconfig, "diff node1 absent -o json"))
	var difference struct{ Unreadable json.RawMessage }
	if err := json.Unmarshal([]byte(compared.Stdout), &difference); err != nil || compared.ExitCode != 2 ||
		!strings.Contains(string(difference.Unreadable), "absent") || strings.Contains(string(difference.Unreadable), "node1") {
		t.Errorf("want diff to read node1, and not the absent node (%v): %+v", err, compared)
	}

	c.Run(t, plugin(node.Kubeconfig, "bundle node1 /root/node1.tar.gz"))
	bundled, _ := c.watch.Command(t, "check --root /root/node1.tar.gz")
	expectEqual(t, "the bundle's mismatches", len(bundled.FindingsOf("driver-mismatch-on-restart")), 1)
}

func (c helmCluster) testUpgrades(t *testing.T) {
	c.helm(t, "upgrade cgdoctor /root/chart.tgz --set publisher.enabled=false")
	c.waitForConditions(t, "")
	expectEqual(t, "the objects without a publisher", c.objects(t), "clusterrole/cgdoctor-reader daemonset/cgdoctor resourcequota/cgdoctor-critical-pods role/cgdoctor-reader")
	c.WaitFor(t, node.Kubectl("-n cgdoctor rollout status daemonset/cgdoctor --timeout=1m"))
	c.expectFindings(t, node.Kubeconfig, "status")

	c.helm(t, "upgrade cgdoctor /root/chart.tgz --set publisher.enabled=true --set expect.maxPods=7")
	c.waitForConditions(t, "True False False False")
	c.expectFindings(t, node.Kubeconfig, "status", report.SettingDiffers)
}

// objects lists the release's objects, without the pods and revisions that follow from them.
func (c helmCluster) objects(t *testing.T) string {
	t.Helper()
	return sortedNames(c.Run(t, node.Kubectl("get "+releaseKinds+" -A -o name -l app.kubernetes.io/instance=cgdoctor")))
}

func (c helmCluster) testUninstall(t *testing.T) {
	c.helm(t, "uninstall cgdoctor")
	c.WaitFor(t, "! pgrep cgdoctor")
	c.WaitFor(t, `sleep 3; left=$(`+node.Kubectl("-n cgdoctor get pods,controllerrevisions,secrets -o name")+`); echo "$left"; test -z "$left"`)
	c.waitForConditions(t, "")
	expectEqual(t, "the objects that are left", c.objects(t), "")
	expectEqual(t, "the files in /run/cgdoctor", c.Run(t, "ls -A /run/cgdoctor"), "")
}

// testServices runs the packaged units, with the kubelet's own kubeconfig.
func (c helmCluster) testServices(t *testing.T) {
	c.Run(t, "chmod 600 "+node.NodeKubeconfig+"; systemctl daemon-reload; systemctl start cgdoctor cgdoctor-publisher")
	c.waitForConditions(t, "False False False False")
	c.Run(t, "systemctl stop kubelet")
	c.waitForDescription(t, "node node1", "CgroupDriverProblem +True .* kubelet-not-running", "Warning +KubeletNotRunning .* cgdoctor ")
	c.Run(t, "systemctl stop cgdoctor-publisher")
	c.waitForConditions(t, "Unknown Unknown Unknown Unknown")
	c.Run(t, "cgdoctor-publisher remove-conditions --kubeconfig="+node.NodeKubeconfig)
	c.waitForConditions(t, "")
}
