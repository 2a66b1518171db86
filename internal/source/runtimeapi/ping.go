package runtimeapi

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Ping makes the runtime's cheapest call. It returns the zero answer if the runtime
// responds, and otherwise one with Unresponsive or Unreachable set. An error means
// that it could not tell. As for Ask, the caller must know that the runtime runs.
func Ping(ctx context.Context, files *host.Files, query Query) (node.RuntimeAnswer, error) {
	socket := query.CRISocket
	ping := pingCRI
	if query.DockerSocket != "" {
		socket = query.DockerSocket
		ping = pingDocker
	}
	err := ping(ctx, files, socket)
	if err == nil {
		return node.RuntimeAnswer{}, nil
	}
	err = fmt.Errorf("%s: %w", socket, err)
	switch {
	// EAGAIN is a socket whose queue of connections is full.
	case errors.Is(err, ErrNoAnswer), errors.Is(err, errRefusesCalls), errors.Is(err, syscall.EAGAIN):
		return node.RuntimeAnswer{Unresponsive: err.Error()}, nil
	case host.Missing(err), errors.Is(err, syscall.ECONNREFUSED):
		return node.RuntimeAnswer{Unreachable: err.Error()}, nil
	}
	return node.RuntimeAnswer{}, err
}

// errRefusesCalls is what containerd does until it has recovered its pods.
var errRefusesCalls = errors.New("it answers every call with an error")

func pingCRI(ctx context.Context, files *host.Files, socket string) error {
	conn, hangUp, err := dial(ctx, files, socket)
	if err != nil {
		return err
	}
	defer hangUp()
	return takesCalls(ctx, conn)
}

// takesCalls returns nil if the runtime answers its cheapest call.
func takesCalls(ctx context.Context, conn *grpc.ClientConn) error {
	err := conn.Invoke(ctx, "/runtime.v1.RuntimeService/Version", &cri.VersionRequest{}, &cri.VersionResponse{})
	switch status.Code(err) {
	case codes.Unimplemented: // an old runtime, or one without CRI, and it responds
		return nil
	case codes.Unknown:
		return errRefusesCalls
	}
	return plain(err)
}

func pingDocker(ctx context.Context, files *host.Files, socket string) error {
	response, err := get(ctx, files, socket, "/_ping")
	if err != nil {
		return err
	}
	return response.Body.Close()
}
