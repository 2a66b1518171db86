package systemdunit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	systemBusSocket = "/run/dbus/system_bus_socket"
	privateSocket   = "/run/systemd/private"
)

// Dial connects through the system bus or, where no bus daemon answers, straight
// to PID 1, which only root may do. The context bounds the dialling alone. The
// caller closes the Conn, and dials again once it is [Conn.Done].
func Dial(ctx context.Context, options Options) (*Conn, error) {
	busCtx := ctx
	if deadline, ok := ctx.Deadline(); ok { // a bus daemon that hangs must leave time for the other way
		var cancel context.CancelFunc
		busCtx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	conn, busErr := options.dial(busCtx, systemBusSocket)
	if busErr == nil {
		return conn, nil
	}
	conn, privateErr := options.dial(ctx, privateSocket)
	if privateErr != nil {
		return nil, fmt.Errorf("%s: %w; %s: %w", systemBusSocket, busErr, privateSocket, privateErr)
	}
	return conn, nil
}

func (o Options) dial(ctx context.Context, socket string) (*Conn, error) {
	raw, err := o.connect(ctx, socket)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, errno // Dial names the socket, by the node's own path
	} else if err != nil {
		return nil, err
	}
	// Authentication has no deadline of its own.
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	defer stop()
	bus, err := dbus.DialUnix(raw.(*net.UnixConn), dbus.WithSignalHandler(listener(o.OnChange)))
	if err != nil {
		return nil, errors.Join(err, raw.Close())
	}
	conn := &Conn{bus: bus}
	if err := conn.greet(ctx, socket == systemBusSocket, o.OnChange != nil); err != nil {
		_ = bus.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

func (o Options) connect(ctx context.Context, socket string) (conn net.Conn, err error) {
	if o.Locate != nil {
		if socket, err = o.Locate(socket); err != nil {
			return nil, err
		}
	}
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

func (c *Conn) greet(ctx context.Context, viaBus, subscribe bool) error {
	if err := c.bus.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))}); err != nil {
		return err
	}
	if viaBus {
		if err := c.bus.Hello(); err != nil {
			return err
		}
	}
	if !subscribe {
		return nil
	}
	if viaBus {
		if err := c.addMatches(ctx); err != nil {
			return err
		}
	}
	return c.call(ctx, managerPath, managerInterface+".Subscribe").Err
}
