package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func request(route string) string { return "GET " + route + " HTTP/1.1\r\nHost: cgdoctor\r\n\r\n" }

// manner is all that a client sends. None of them reads.
type manner struct {
	name, sends string
	// mayStay is set where the server is right to keep the connection.
	mayStay bool
}

// The repeats make the answers overflow the socket's buffer.
var manners = []manner{
	{name: "silent"},
	{name: "unfinished", sends: "GET /v1/report HTTP/1.1\r\nHost: cgd"},
	{name: "deaf to reports", sends: strings.Repeat(request("/v1/report"), 200)},
	{name: "deaf to metrics", sends: strings.Repeat(request("/metrics"), 200)},
	{name: "follower", sends: request("/v1/events?follow=1"), mayStay: true},
}

// runClients fails unless the server has hung up on each client that is in its way.
func runClients(socket string, count int) error {
	clients := make([]*net.UnixConn, count)
	for i := range clients {
		var err error
		if clients[i], err = net.DialUnix("unix", nil, &net.UnixAddr{Name: socket}); err != nil {
			return err
		}
		if _, err := io.WriteString(clients[i], manners[i%len(manners)].sends); err != nil {
			return err
		}
	}
	if err := hold(); err != nil {
		return err
	}
	deadline := time.Now().Add(2 * time.Minute)
	for i, client := range clients {
		if manner := manners[i%len(manners)]; !manner.mayStay {
			if err := awaitHangUp(client, deadline); err != nil {
				return fmt.Errorf("client %d (%s): %w", i, manner.name, err)
			}
		}
	}
	return nil
}

// awaitHangUp does not read, which would let the server go on.
func awaitHangUp(client *net.UnixConn, deadline time.Time) error {
	raw, err := client.SyscallConn()
	if err != nil {
		return err
	}
	for ; time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		state := []unix.PollFd{{Events: unix.POLLRDHUP}}
		err := raw.Control(func(fd uintptr) {
			state[0].Fd = int32(fd)
			_, _ = unix.Poll(state, 0) // an interrupted call is made again
		})
		if err != nil || state[0].Revents != 0 {
			return err
		}
	}
	return errors.New("the server still holds the connection")
}
