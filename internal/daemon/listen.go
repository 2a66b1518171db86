package daemon

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"

	"github.com/cgdoctor/cgdoctor/internal/output/api"
)

// listener is one of the daemon's sockets.
type listener struct {
	net.Listener
	// narrow picks the routes that it serves.
	narrow func(all http.Handler) http.Handler
}

// listen opens the unix socket, and the TCP ports that the options ask for.
func listen(options Options) ([]listener, error) {
	if err := checkForwardAddress(options.ForwardAddress); err != nil {
		return nil, err
	}
	socket, err := api.Listen(options.Socket)
	if err != nil {
		return nil, err
	}
	listeners := []listener{{socket, func(all http.Handler) http.Handler { return all }}}
	for _, port := range []struct {
		flag, address string
		narrow        func(http.Handler) http.Handler
	}{
		{"--metrics-address", options.MetricsAddress, api.Monitoring},
		{"--forward-address", options.ForwardAddress, api.Forwarded},
	} {
		if port.address == "" {
			continue
		}
		tcp, err := net.Listen("tcp", port.address)
		if err != nil {
			closeAll(listeners)
			return nil, fmt.Errorf("%s: %w", port.flag, err)
		}
		listeners = append(listeners, listener{tcp, port.narrow})
	}
	return listeners, nil
}

// checkForwardAddress keeps reports off the network. It refuses host names, which can resolve to any address.
func checkForwardAddress(text string) error {
	if text == "" {
		return nil
	}
	if address, err := netip.ParseAddrPort(text); err != nil || !address.Addr().IsLoopback() {
		return fmt.Errorf("--forward-address must be a loopback IP address and a port, such as 127.0.0.1:9859, not %q", text)
	}
	return nil
}

func closeAll(listeners []listener) {
	for _, l := range listeners {
		_ = l.Close() // serving has closed it, unless the start failed
	}
}
