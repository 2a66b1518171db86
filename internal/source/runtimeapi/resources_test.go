package runtimeapi

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// limitServer gives each container its id as a memory limit. It hangs on "stuck", and knows no other name.
type limitServer struct {
	cri.UnimplementedRuntimeServiceServer
}

func (limitServer) ContainerStatus(ctx context.Context, request *cri.ContainerStatusRequest) (*cri.ContainerStatusResponse, error) {
	if request.GetContainerId() == "stuck" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	limit, err := strconv.ParseInt(request.GetContainerId(), 10, 64)
	if err != nil {
		return nil, status.Error(codes.NotFound, "no such container")
	}
	linux := &cri.LinuxContainerResources{MemoryLimitInBytes: limit, CpuQuota: 50_000}
	return &cri.ContainerStatusResponse{Status: &cri.ContainerStatus{Resources: &cri.ContainerResources{Linux: linux}}}, nil
}

func askLimits(t *testing.T, runtime cri.RuntimeServiceServer, ids []string, timeout time.Duration) (map[string]node.Resources, error) {
	files, listener := listen(t)
	server := grpc.NewServer()
	cri.RegisterRuntimeServiceServer(server, runtime)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	return Resources(t.Context(), files, socket, ids, timeout)
}

func TestResourcesOfManyContainers(t *testing.T) {
	want := map[string]node.Resources{}
	for limit := uint64(1); limit <= 5*maxCalls; limit++ {
		want[strconv.FormatUint(limit, 10)] = node.Resources{Memory: node.Measured(limit), MilliCPU: node.Measured(500)}
	}
	ids := slices.AppendSeq([]string{"gone"}, maps.Keys(want))
	if got, err := askLimits(t, limitServer{}, ids, time.Minute); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v and error %v", got, err)
	}
	if got, err := askLimits(t, cri.UnimplementedRuntimeServiceServer{}, ids, time.Minute); err != nil || len(got) > 0 {
		t.Errorf("from a runtime without the call: got %v and error %v", got, err)
	}
}

func TestResourcesFromARuntimeThatHangs(t *testing.T) {
	ids := slices.Repeat([]string{"stuck"}, 5*maxCalls)
	if _, err := askLimits(t, limitServer{}, ids, 50*time.Millisecond); !errors.Is(err, ErrNoAnswer) {
		t.Errorf("got error %v", err)
	}
}

// starting is containerd before it has recovered its pods.
type starting struct {
	cri.UnimplementedRuntimeServiceServer
}

var errNotInitialized = errors.New("server is not initialized yet")

func (starting) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return nil, errNotInitialized
}

func (starting) ContainerStatus(context.Context, *cri.ContainerStatusRequest) (*cri.ContainerStatusResponse, error) {
	return nil, errNotInitialized
}

func TestResourcesFromARuntimeThatIsStarting(t *testing.T) {
	if _, err := askLimits(t, starting{}, []string{"1"}, time.Minute); !errors.Is(err, errRefusesCalls) {
		t.Errorf("got error %v", err)
	}
}
