// Package kubelettest answers port-forwards and execs over WebSocket as a node does, for tests of the plugin.
package kubelettest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/klog/v2"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

// DaemonPort is the only port that is open in a simulated pod.
const DaemonPort = 9859

// wsstream logs an error for every connection that ends.
func init() { klog.SetLogger(klog.Logger{}) }

// Forward connects a port-forward to the daemon that listens on address. Any other port than DaemonPort is closed.
func Forward(w http.ResponseWriter, r *http.Request, port, address string) {
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{
		"v4.channel.k8s.io": {Binary: true, Channels: []wsstream.ChannelType{wsstream.ReadWriteChannel, wsstream.WriteChannel}},
	})
	_, channels, err := conn.Open(w, r)
	if err != nil {
		return // Open has answered
	}
	defer func() { _ = conn.Close() }()
	data, errors := channels[0], channels[1]
	number, _ := strconv.ParseUint(port, 10, 16)
	for _, channel := range channels {
		_, _ = channel.Write(binary.LittleEndian.AppendUint16(nil, uint16(number)))
	}
	if number != DaemonPort || address == "" {
		_, _ = fmt.Fprintf(errors, "error forwarding port %d: connection refused", number)
		return
	}
	daemon, err := net.Dial("tcp", address)
	if err != nil {
		_, _ = fmt.Fprint(errors, err)
		return
	}
	go func() {
		_, _ = io.Copy(daemon, data) // until either side hangs up
		_ = daemon.Close()
	}()
	_, _ = io.Copy(data, daemon)
}

// Program runs in a simulated pod, and returns its exit status.
type Program func(stdin io.Reader, stdout, stderr io.Writer) int

// Exec runs a program, in the protocol that an API server speaks to its client.
func Exec(w http.ResponseWriter, r *http.Request, run Program) {
	read, write := wsstream.ReadChannel, wsstream.WriteChannel
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{
		remotecommand.StreamProtocolV5Name: {Binary: true, Channels: []wsstream.ChannelType{read, write, write, write}},
	})
	_, channels, err := conn.Open(w, r)
	if err != nil {
		return // Open has answered
	}
	defer func() { _ = conn.Close() }()
	status := metav1.Status{Status: metav1.StatusSuccess}
	if code := run(channels[remotecommand.StreamStdIn], channels[remotecommand.StreamStdOut], channels[remotecommand.StreamStdErr]); code != 0 {
		cause := metav1.StatusCause{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(code)}
		status = metav1.Status{
			Status: metav1.StatusFailure, Reason: remotecommand.NonZeroExitCodeReason,
			Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{cause}},
		}
	}
	_ = json.NewEncoder(channels[remotecommand.StreamErr]).Encode(status) // the client may have left
}
