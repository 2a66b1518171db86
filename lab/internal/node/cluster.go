package node

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/apiserver"
	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

const (
	clusterDir = "/etc/kubernetes/lab"
	// Kubeconfig gives every right on the guest's own API server.
	Kubeconfig = clusterDir + "/kubeconfig"
	// JoinCluster is the flag that makes a kubelet register, as node1.
	JoinCluster = "--kubeconfig=" + Kubeconfig
	// NodeKubeconfig is that of the user system:node:node1, where kubeadm puts it.
	NodeKubeconfig = "/etc/kubernetes/kubelet.conf"
	// UserKubeconfig is that of User, who has no rights until a test gives some.
	UserKubeconfig = clusterDir + "/user.kubeconfig"
	// User is the name in UserKubeconfig.
	User = "on-call"

	// Address is the node's, in a cluster from BootFullCluster.
	Address = "10.87.0.1"
	// serviceAddress is where pods look for the API server: the first of the range for services.
	serviceAddress = "10.96.0.1"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:%d", certificate-authority: ` + clusterDir + `/cert.pem}}]
users: [{name: lab, user: {token: %s}}]
`

const startAPIServer = `cd ` + clusterDir + `
systemd-run --quiet --unit=etcd etcd --data-dir=/run/etcd \
	--listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379
systemd-run --quiet --unit=kube-apiserver --same-dir --property=Restart=on-failure kube-apiserver \
	--etcd-servers=http://127.0.0.1:2379 --advertise-address=127.0.0.1 \
	--endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 \
	--tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens.csv \
	--service-account-issuer=lab --service-account-key-file=key.pem --service-account-signing-key-file=key.pem \
	--allow-privileged --enable-priority-and-fairness=false --watch-cache=false --secure-port=%d %s`

// controlPlane is what differs between the kinds of cluster.
type controlPlane struct {
	port            int
	serverFlags     string
	controllerFlags string
}

var (
	// minimalPlane leaves out the admission plugins that wait for a controller:
	// one for service accounts, and one that taints a node without a pod network.
	minimalPlane = controlPlane{
		port:            6443,
		serverFlags:     "--bind-address=127.0.0.1 --disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		controllerFlags: "--controllers=daemonset,resourcequota",
	}
	// fullPlane listens at the service's own address and port, since no kube-proxy runs.
	fullPlane = controlPlane{
		port: 443,
		serverFlags: "--bind-address=0.0.0.0 --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction" +
			" --disable-admission-plugins=TaintNodesByCondition --kubelet-preferred-address-types=InternalIP",
		controllerFlags: "--controllers=daemonset,resourcequota,job,garbagecollector,serviceaccount,root-ca-cert-publisher" +
			" --root-ca-file=" + clusterDir + "/cert.pem",
	}
)

// Cluster is a control plane on a node's loopback.
type Cluster struct {
	*Node

	plane controlPlane
	// serverDir holds the control plane's programs on the host.
	serverDir string
}

// BootCluster is Boot, after which it starts etcd and an API server of the
// kubelet's version. It does not wait for them. Give the kubelet JoinCluster.
func BootCluster(t testing.TB, spec Spec) *Cluster {
	t.Helper()
	return bootCluster(t, spec, minimalPlane)
}

// BootFullCluster is BootCluster with authorization, service accounts, and an API
// server that pods can reach. Give the kubelet NodeKubeconfig and Serving.
func BootFullCluster(t testing.TB, spec Spec) *Cluster {
	t.Helper()
	c := bootCluster(t, spec, fullPlane)
	c.Run(t, "ip address add "+Address+"/32 dev lo; ip address add "+serviceAddress+"/32 dev lo")
	return c
}

func bootCluster(t testing.TB, spec Spec, plane controlPlane) *Cluster {
	t.Helper()
	if spec.Kubelet == "" {
		spec.Kubelet = artifact.Kubelet134
	}
	server := artifact.CondaProgram(t, "kubernetes-server", spec.Kubelet, "kube-apiserver")
	kubectl := artifact.CondaProgram(t, "kubernetes-client", spec.Kubelet, "kubectl")
	etcd := artifact.CondaProgram(t, "etcd", apiserver.EtcdVersion, "etcd")

	c := &Cluster{Node: Boot(t, spec), plane: plane, serverDir: filepath.Dir(server)}
	c.DumpOnFailure(t, "journalctl --no-hostname -o short-monotonic -n 25 -u etcd -u 'kube-*' | cut -c-400")
	for _, program := range []string{etcd, server, kubectl} {
		c.CopyIn(t, program, "/usr/bin/"+filepath.Base(program))
	}
	certificate, key := apiserver.LoopbackCertificate(t, net.ParseIP(serviceAddress))
	c.WriteFile(t, clusterDir+"/cert.pem", certificate)
	c.WriteFile(t, clusterDir+"/key.pem", key)
	var tokens string
	for path, identity := range map[string]string{
		Kubeconfig:     "lab,lab,system:masters",
		NodeKubeconfig: "system:node:node1,node1,system:nodes",
		UserKubeconfig: User + "," + User,
	} {
		token := rand.Text()
		tokens += token + "," + identity + "\n"
		c.WriteFile(t, path, fmt.Sprintf(kubeconfig, plane.port, token))
	}
	c.WriteFile(t, clusterDir+"/tokens.csv", tokens)
	c.Run(t, fmt.Sprintf(startAPIServer, plane.port, plane.serverFlags))
	return c
}

// Kubectl returns a script that runs kubectl with these arguments.
func Kubectl(arguments string) string { return "kubectl " + JoinCluster + " " + arguments }

// WaitForAPI waits until the API server is ready. A kubelet that starts earlier
// backs off, and takes longer to join.
func (c *Cluster) WaitForAPI(t testing.TB) {
	t.Helper()
	// kubectl is slow to start, and would take that time from the server.
	c.WaitFor(t, fmt.Sprintf("ss -Hltn | grep -q :%d", c.plane.port))
	c.WaitFor(t, Kubectl("get --raw=/readyz"))
}

// StartDaemonSets starts the controllers and the scheduler that a DaemonSet needs.
func (c *Cluster) StartDaemonSets(t testing.TB) {
	t.Helper()
	for program, flags := range map[string]string{"kube-controller-manager": c.plane.controllerFlags, "kube-scheduler": ""} {
		c.CopyIn(t, filepath.Join(c.serverDir, program), "/usr/bin/"+program)
		c.Run(t, fmt.Sprintf("systemd-run --quiet --unit=%[1]s %[1]s %s --leader-elect=false --secure-port=0 %s", program, JoinCluster, flags))
	}
}

// Create sends the objects of a YAML or JSON manifest to the API server.
func (c *Cluster) Create(t testing.TB, manifest string) {
	t.Helper()
	c.WriteFile(t, clusterDir+"/manifest", manifest)
	c.Run(t, Kubectl("create --validate=false --filename="+clusterDir+"/manifest"))
}

// CreatePods is StartPods through the API server. The pods' namespaces must
// exist, and they are named as Subject says.
func (c *Cluster) CreatePods(t testing.TB, pods ...Pod) {
	t.Helper()
	var manifests string
	for _, pod := range pods {
		manifests += pod.amendedManifest(t, func(metadata, spec jsonObject) {
			metadata["name"], spec["nodeName"] = pod.Name+"-node1", "node1"
		})
	}
	c.Create(t, manifests)
	for _, pod := range pods {
		c.WaitForMemory(t, c.MemoryCgroup(t, c.PID(t, pod)), pod.HoldMiB)
	}
}

type jsonObject = map[string]any

func (p Pod) amendedManifest(t testing.TB, amend func(metadata, spec jsonObject)) string {
	t.Helper()
	text, err := p.manifest()
	must(t, err)
	var manifest jsonObject
	must(t, json.Unmarshal(text, &manifest))
	amend(manifest["metadata"].(jsonObject), manifest["spec"].(jsonObject))
	text, err = json.Marshal(manifest)
	must(t, err)
	return string(text)
}
