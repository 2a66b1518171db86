package publisher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/cgdoctor/cgdoctor/internal/buildinfo"
)

const (
	requestTimeout = 15 * time.Second
	// maxRequestRate matters only to remove-conditions. The publisher's own limits are far lower.
	maxRequestRate = 50
	nodesPerPage   = 100
)

// apiServer is a client for the core API group alone. The generated clients
// would register every group, which costs memory on each node.
type apiServer struct{ client *rest.RESTClient }

func connect(kubeconfig string) (*apiServer, error) {
	config, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "cgdoctor-publisher/" + buildinfo.Version()
	config.Timeout = requestTimeout
	config.QPS = maxRequestRate
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &apiServer{client}, nil
}

func loadConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("not running in a pod: give --kubeconfig")
		}
		return config, err
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("--kubeconfig: %s has no current context with a cluster", kubeconfig)
	}
	return config, err
}

func (s *apiServer) setConditions(ctx context.Context, node string, conditions []corev1.NodeCondition) error {
	return s.patchConditions(ctx, node, conditions)
}

func (s *apiServer) removeConditions(ctx context.Context, node string) error {
	var deletions []map[string]string
	for _, name := range conditionTypes() {
		deletions = append(deletions, map[string]string{"type": name, "$patch": "delete"})
	}
	return s.patchConditions(ctx, node, deletions)
}

// patchConditions sends a strategic merge patch, which merges the list by type.
// A JSON merge patch would replace the list, and so remove Ready.
func (s *apiServer) patchConditions(ctx context.Context, node string, entries any) error {
	patch, err := json.Marshal(map[string]any{"status": map[string]any{"conditions": entries}})
	if err != nil {
		return err
	}
	return s.client.Patch(types.StrategicMergePatchType).
		Resource("nodes").Name(node).SubResource("status").Body(patch).Do(ctx).Error()
}

// nodesWithConditions lists the nodes that have any of our conditions.
func (s *apiServer) nodesWithConditions(ctx context.Context) ([]string, error) {
	isOurs := func(c corev1.NodeCondition) bool { return slices.Contains(conditionTypes(), string(c.Type)) }
	options := metav1.ListOptions{Limit: nodesPerPage}
	var names []string
	for {
		var page corev1.NodeList
		request := s.client.Get().Resource("nodes").SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		if err := request.Do(ctx).Into(&page); err != nil {
			return nil, err
		}
		for _, node := range page.Items {
			if slices.ContainsFunc(node.Status.Conditions, isOurs) {
				names = append(names, node.Name)
			}
		}
		if page.Continue == "" {
			return names, nil
		}
		options.Continue = page.Continue
	}
}

func (s *apiServer) createEvent(ctx context.Context, event *corev1.Event) error {
	return s.client.Post().Namespace(event.Namespace).Resource("events").Body(event).Do(ctx).Error()
}

func (s *apiServer) patchEvent(ctx context.Context, event *corev1.Event) error {
	patch, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return s.client.Patch(types.MergePatchType).
		Namespace(event.Namespace).Resource("events").Name(event.Name).Body(patch).Do(ctx).Error()
}

// isHopeless reports whether the API server will never accept an Event, as when its namespace is gone.
func isHopeless(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
