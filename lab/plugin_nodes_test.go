//go:build lab

package lab

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/cgdoctor/cgdoctor/collector"
	"github.com/cgdoctor/cgdoctor/internal/cluster/plugin/kubelettest"
	"github.com/cgdoctor/cgdoctor/internal/output/api"
	"github.com/cgdoctor/cgdoctor/lab/internal/apiserver"
	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

// simulatedCluster is a real API server, whose nodes share one simulated kubelet on the loopback.
// Behind that are the daemon's real routes, on bundles. Of every 20 nodes, the first has a driver
// mismatch. While hanging is set, the tenth has a hung kubelet and the last a hung daemon.
type simulatedCluster struct {
	*apiserver.Server
	core        corev1client.CoreV1Interface
	kubeletPort int
	nodes       int
	hanging     atomic.Bool
}

func startSimulatedCluster(t *testing.T) *simulatedCluster {
	t.Helper()
	c := &simulatedCluster{Server: apiserver.Start(t)}
	c.core = corev1client.NewForConfigOrDie(c.Config(c.AdminToken))
	c.Kubectl(t, "create", "namespace", "cgdoctor")

	hang := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	})
	healthy, broken := listenOnLoopback(t, daemonOnBundle(t, "healthy")), listenOnLoopback(t, daemonOnBundle(t, "mismatch"))
	hung := listenOnLoopback(t, hang)
	routes := http.NewServeMux()
	routes.HandleFunc("/portForward/cgdoctor/{pod}", func(w http.ResponseWriter, r *http.Request) {
		var number int
		if _, err := fmt.Sscanf(r.PathValue("pod"), "cgdoctor-%d", &number); err != nil {
			t.Errorf("pod %s was asked", r.PathValue("pod"))
		}
		switch port := r.FormValue("port"); {
		case number%20 == 0:
			kubelettest.Forward(w, r, port, broken)
		case number%20 == 9 && c.hanging.Load():
			hang(w, r)
		case number%20 == 19 && c.hanging.Load():
			kubelettest.Forward(w, r, port, hung)
		default:
			kubelettest.Forward(w, r, port, healthy)
		}
	})
	kubelet := httptest.NewUnstartedServer(routes)
	kubelet.Config.ErrorLog = log.New(io.Discard, "", 0) // it would log each request that is given up
	kubelet.StartTLS()
	t.Cleanup(kubelet.Close)
	c.kubeletPort = kubelet.Listener.Addr().(*net.TCPAddr).Port
	return c
}

func listenOnLoopback(t *testing.T, handler http.Handler) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func daemonOnBundle(t *testing.T, name string) http.Handler {
	t.Helper()
	options := collector.WatchOptions{NoEBPF: true, PollInterval: collector.NoPolling}
	options.Root = artifact.InCheckout(t, "testdata/released/"+name+".tar.gz")
	watcher, err := collector.Watch(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = watcher.Close() })
	return api.Forwarded(watcher.Handler())
}

// growTo adds nodes, each with its running pod.
func (c *simulatedCluster) growTo(t *testing.T, nodes int) {
	t.Helper()
	var adding errgroup.Group
	adding.SetLimit(16)
	for ; c.nodes < nodes; c.nodes++ {
		n, pod := c.nodeObject(c.nodes), daemonPodObject(c.nodes)
		adding.Go(func() error {
			if _, err := c.core.Nodes().Create(t.Context(), n, metav1.CreateOptions{}); err != nil {
				return err
			}
			pods := c.core.Pods("cgdoctor")
			created, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			created.Status.Phase, created.Status.ContainerStatuses = pod.Status.Phase, pod.Status.ContainerStatuses
			_, err = pods.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
			return err
		})
	}
	if err := adding.Wait(); err != nil {
		t.Fatal(err)
	}
}

func simulatedNodeName(number int) string { return fmt.Sprintf("node-%04d", number) }

// nodeObject has the 50 images that make up most of a real Node's size.
func (c *simulatedCluster) nodeObject(number int) *corev1.Node {
	name := simulatedNodeName(number)
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		corev1.LabelOSStable: "linux", corev1.LabelHostname: name,
		corev1.LabelTopologyZone: fmt.Sprint("zone-", number%3), "pool": fmt.Sprint("pool-", number%20),
	}}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	n.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	n.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(c.kubeletPort)
	for i := range 50 {
		image := fmt.Sprint("registry.example/team/service-", i)
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{image + ":v1", image + "@sha256:" + strings.Repeat("0", 64)}})
	}
	return n
}

func daemonPodObject(number int) *corev1.Pod {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("cgdoctor-", number), Labels: map[string]string{"app.kubernetes.io/name": "cgdoctor"}},
		Spec:       corev1.PodSpec{NodeName: simulatedNodeName(number), Containers: []corev1.Container{{Name: "cgdoctor", Image: "cgdoctor"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Name: "cgdoctor", State: running}}},
	}
}
