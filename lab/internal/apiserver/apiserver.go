// Package apiserver runs a real etcd and kube-apiserver on this machine's
// loopback, for tests that need no node. No controller, scheduler or kubelet runs.
package apiserver

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

// EtcdVersion is the etcd of every API server in the lab.
const EtcdVersion = "3.4.16"

const readyTimeout = 5 * time.Minute

const kubeconfig = `apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: lab, user: {token: %q}}]
`

// Server is an API server that enforces RBAC. It ends with the test.
type Server struct {
	// URL is its address, and CAFile the certificate that it serves.
	URL, CAFile string
	// AdminToken has every right.
	AdminToken string

	dir     string
	command []string
	process *process
}

// Start starts a server, with these flags added to the usual ones, and waits until it is ready.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	etcd := artifact.CondaProgram(t, "etcd", EtcdVersion, "etcd")
	apiServer := artifact.CondaProgram(t, "kubernetes-server", artifact.Kubelet134, "kube-apiserver")
	dir, ports := t.TempDir(), freePorts(t, 3)
	etcdURL, peerURL := loopbackURL("http", ports[0]), loopbackURL("http", ports[1])
	s := &Server{URL: loopbackURL("https", ports[2]), CAFile: filepath.Join(dir, "cert.pem"), AdminToken: rand.Text(), dir: dir}

	certificate, key := LoopbackCertificate(t)
	for name, content := range map[string]string{
		"cert.pem": certificate, "key.pem": key, "tokens.csv": s.AdminToken + ",lab,lab,system:masters\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	startProcess(t, dir, etcd, "--data-dir=etcd", "--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	s.command = append([]string{
		apiServer, "--etcd-servers=" + etcdURL, "--authorization-mode=Node,RBAC", "--allow-privileged",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + strconv.Itoa(ports[2]),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem", "--token-auth-file=tokens.csv",
		"--service-account-issuer=lab", "--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem",
		// These wait for controllers.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		// A node's name must never be looked up.
		"--kubelet-preferred-address-types=InternalIP",
	}, flags...)
	s.Resume(t)
	return s
}

// Stop kills the API server, as in an outage. etcd keeps its objects.
func (s *Server) Stop() { s.process.kill() }

// Resume starts the API server after Stop, at the same address, and waits until
// it is ready. It then ends with t.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	s.process = startProcess(t, s.dir, s.command...)
	config := s.Config(s.AdminToken)
	config.Timeout = 10 * time.Second
	core, err := corev1client.NewForConfig(config)
	must(t, err)
	for deadline := time.Now().Add(readyTimeout); ; {
		err := core.RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the API server is not ready after %s: %v", readyTimeout, err)
		}
		select {
		case <-s.process.ended:
			t.Fatal("the API server has exited")
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// Config configures a client with this token, and without a rate limit.
func (s *Server) Config(token string) *rest.Config {
	return &rest.Config{Host: s.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: s.CAFile}, QPS: -1}
}

// Kubeconfig writes a kubeconfig with this token, and returns its path.
func (s *Server) Kubeconfig(t testing.TB, token string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, fmt.Appendf(nil, kubeconfig, s.URL, s.CAFile, token), 0o600))
	return path
}

// Kubectl runs kubectl with every right, and returns its standard output.
func (s *Server) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	kubectl := artifact.CondaProgram(t, "kubernetes-client", artifact.Kubelet134, "kubectl")
	own := []string{"--kubeconfig=" + s.Kubeconfig(t, s.AdminToken), "--cache-dir=" + filepath.Join(s.dir, "cache")}
	return artifact.Run(t, nil, kubectl, append(own, args...)...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
