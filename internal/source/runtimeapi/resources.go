package runtimeapi

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	// defaultCPUPeriod is the kernel's, in microseconds.
	defaultCPUPeriod = 100_000
	// maxCalls are under way at once: the CRI has no call for many containers.
	maxCalls = 16
)

// Resources returns the limits that the runtime has given some containers, by
// id, with any resize since their start. It leaves out a container that the
// runtime does not know, and all under a runtime too old to tell. With an error
// it returns those that came before it. Each call gets the whole timeout.
func Resources(
	ctx context.Context, files *host.Files, socket string, ids []string, timeout time.Duration,
) (map[string]node.Resources, error) {
	conn, hangUp, err := dial(ctx, files, socket)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", socket, err)
	}
	defer hangUp()
	// A runtime that is starting refuses every call, which must not pass for having nothing to tell.
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := takesCalls(limited, conn); err != nil {
		return nil, fmt.Errorf("%s: %w", socket, err)
	}
	var mu sync.Mutex
	found := map[string]node.Resources{}
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(maxCalls)
	for _, id := range ids {
		calls.Go(func() error {
			linux, err := containerResources(ctx, conn, id, timeout)
			switch code := status.Code(err); {
			case code == codes.Unimplemented, code == codes.DeadlineExceeded, code == codes.Unavailable, code == codes.Canceled:
				return err
			case linux != nil: // any other error is about this container alone
				mu.Lock()
				defer mu.Unlock()
				found[id] = resourcesOf(linux)
			}
			return nil
		})
	}
	if err := calls.Wait(); err != nil && status.Code(err) != codes.Unimplemented {
		return found, fmt.Errorf("%s: %w", socket, plain(err))
	}
	return found, nil
}

func containerResources(
	ctx context.Context, conn *grpc.ClientConn, id string, timeout time.Duration,
) (*cri.LinuxContainerResources, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Not verbose: that would bring the container's environment too.
	var reply cri.ContainerStatusResponse
	request := &cri.ContainerStatusRequest{ContainerId: id}
	err := conn.Invoke(ctx, cri.RuntimeService_ContainerStatus_FullMethodName, request, &reply)
	return reply.GetStatus().GetResources().GetLinux(), err
}

func resourcesOf(linux *cri.LinuxContainerResources) node.Resources {
	limits := node.Resources{Memory: node.Measured(node.NoLimit), MilliCPU: node.Measured(node.NoLimit)}
	if bytes := linux.GetMemoryLimitInBytes(); bytes > 0 {
		limits.Memory = node.Measured(uint64(bytes))
	}
	if quota, period := linux.GetCpuQuota(), cmp.Or(linux.GetCpuPeriod(), defaultCPUPeriod); quota > 0 && period > 0 {
		limits.MilliCPU = node.Measured(uint64(quota) * 1000 / uint64(period))
	}
	return limits
}
