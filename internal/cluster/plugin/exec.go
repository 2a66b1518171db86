package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"
)

// output is what a command in a pod has written.
type output struct{ stdout, stderr []byte }

// exec runs cgdoctor in a pod. Unless stdin is nil, the command reads it as its standard input.
func (c *cluster) exec(ctx context.Context, pod string, args []string, stdin []byte) (output, error) {
	executor, err := c.executor(pod, &corev1.PodExecOptions{
		Container: daemonContainer, Command: append([]string{"cgdoctor"}, args...), Stdin: stdin != nil, Stdout: true, Stderr: true,
	})
	if err != nil {
		return output{}, err
	}
	var stdout, stderr boundedBuffer
	streams := remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}
	if stdin != nil {
		streams.Stdin = bytes.NewReader(stdin)
	}
	err = executor.StreamWithContext(ctx, streams)
	exit, hasExited := errors.AsType[exec.ExitError](err)
	switch {
	case err != nil && !hasExited:
		return output{}, err
	case stdout.isFull:
		return output{}, unreadable(fmt.Errorf("it is larger than %d MiB", maxAnswerBytes>>20))
	case hasExited && len(stdout.data) == 0: // with output, the exit status only repeats the verdict
		return output{}, commandFailure(exit.ExitStatus(), stderr.data)
	}
	return output{stdout.data, stderr.data}, nil
}

// executor speaks WebSocket, or SPDY to an API server before 1.30, as kubectl does.
func (c *cluster) executor(pod string, options *corev1.PodExecOptions) (remotecommand.Executor, error) {
	address := c.podRequest(pod, "exec").VersionedParams(options, scheme.ParameterCodec).URL()
	webSocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// commandFailure takes cgdoctor's own error for the reason, since it tells of a bad flag or file.
func commandFailure(status int, stderr []byte) failure {
	text := strings.TrimSpace(string(stderr[:min(len(stderr), maxErrorBytes)]))
	if text == "" {
		return failure{reason: fmt.Sprintf("cgdoctor exited with status %d", status)}
	}
	first, rest, _ := strings.Cut(text, "\n")
	return failure{reason: strings.TrimPrefix(first, "cgdoctor: "), detail: rest}
}

// boundedBuffer drops what does not fit into maxAnswerBytes.
type boundedBuffer struct {
	data   []byte
	isFull bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	b.isFull = b.isFull || len(b.data)+len(data) > maxAnswerBytes
	if !b.isFull {
		b.data = append(b.data, data...)
	}
	return len(data), nil
}
