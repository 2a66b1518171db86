package plugin

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gorilla/websocket"
	kubewebsocket "k8s.io/client-go/transport/websocket"
)

// This is the kubelet's WebSocket protocol for port-forwarding. The first byte of
// a message is its channel, and each channel starts with the port, in two bytes.
// kubectl uses SPDY, whose header compression takes about 1 MiB for each
// connection: too much when hundreds of nodes hang.
const (
	forwardProtocol = "v4.channel.k8s.io"
	dataChannel     = 0
	errorChannel    = 1
	portBytes       = 2
)

// maxErrorBytes bounds a node's explanation of a failure.
const maxErrorBytes = 1024

// get asks a route of the daemon in a pod by port-forward, and decodes its JSON into value.
func (c *cluster) get(ctx context.Context, pod, route string, query url.Values, value any) error {
	port, err := c.forward(ctx, pod)
	if err != nil {
		return err
	}
	hangUp := func() { _ = port.conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Host: "cgdoctor", Path: route, RawQuery: query.Encode()}}
	// If the port is closed, this may fail too, but only the read below says why.
	_ = request.Write(port)
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(port, maxAnswerBytes)), request)
	if err != nil {
		return failure{reason: "its daemon does not answer", detail: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // without it, the status must do
		return failure{reason: "its daemon reports an error", detail: cmp.Or(strings.TrimSpace(string(message)), response.Status)}
	}
	if err := json.NewDecoder(response.Body).Decode(value); err != nil {
		return unreadable(err)
	}
	return nil
}

// forward connects to the daemon's port on its pod's loopback.
func (c *cluster) forward(ctx context.Context, pod string) (*forwardedPort, error) {
	transport, holder, err := kubewebsocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	address := c.podRequest(pod, "portforward").Param("ports", strconv.Itoa(daemonPort)).URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	conn, err := kubewebsocket.Negotiate(transport, holder, request, forwardProtocol)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxAnswerBytes)
	return &forwardedPort{conn: conn}, nil
}

// forwardedPort reads and writes the data channel. A message on the error channel fails a read.
type forwardedPort struct {
	conn *websocket.Conn
	// started says, for each channel, whether its port has been received.
	started [2]bool
	unread  []byte
}

func (p *forwardedPort) Write(data []byte) (int, error) {
	if err := p.conn.WriteMessage(websocket.BinaryMessage, append([]byte{dataChannel}, data...)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (p *forwardedPort) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		_, message, err := p.conn.ReadMessage()
		if err != nil {
			return 0, err
		}
		if len(message) == 0 || message[0] > errorChannel {
			return 0, errors.New("the kubelet sent a message on an unknown channel")
		}
		channel, data := message[0], message[1:]
		if !p.started[channel] {
			p.started[channel] = true
			data = data[min(portBytes, len(data)):]
		}
		if channel == errorChannel && len(data) > 0 {
			return 0, errors.New(string(data[:min(len(data), maxErrorBytes)]))
		}
		p.unread = data
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}
