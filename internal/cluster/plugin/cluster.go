package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
)

// listTimeout applies to the API server's own answers, unless --request-timeout is given.
const listTimeout = time.Minute

// cluster is the way to the API server, and through it to the daemons.
type cluster struct {
	config *rest.Config
	core   corev1client.CoreV1Interface
	// daemonNamespace holds cgdoctor's pods.
	daemonNamespace string
	// timeout is how long each node may take to answer.
	timeout time.Duration
	// progress is standard error if that is a terminal, and otherwise discards.
	progress io.Writer
}

// connect reads the kubeconfig. It sends no request yet.
func (g *globalFlags) connect(command *cobra.Command, timeout time.Duration) (*cluster, error) {
	if timeout <= 0 {
		return nil, errors.New("--timeout must be more than 0")
	}
	// To client-go, an empty namespace means all of them.
	if len(validation.IsDNS1123Label(g.daemonNamespace)) > 0 {
		return nil, fmt.Errorf("--cgdoctor-namespace must be the name of a namespace, not %q", g.daemonNamespace)
	}
	config, err := g.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "kubectl-cgdoctor/" + buildinfo.Version()
	config.QPS = -1 // the lists come one page at a time, and askAll paces the rest
	config.Timeout = cmp.Or(config.Timeout, listTimeout)
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &cluster{config: config, core: core, daemonNamespace: g.daemonNamespace, timeout: timeout, progress: io.Discard}
	if stderr := command.ErrOrStderr(); render.StyleFor(stderr).Width > 0 {
		c.progress = stderr
	}
	return c, nil
}

// podRequest addresses a subresource of one of cgdoctor's pods.
func (c *cluster) podRequest(pod, subresource string) *rest.Request {
	request := c.core.RESTClient().Get().Namespace(c.daemonNamespace).Resource("pods").Name(pod).SubResource(subresource)
	return request.Timeout(0) // the node's own timeout applies
}
