// Package systemdunit asks systemd over D-Bus which unit owns a cgroup and how a
// service is doing, and listens for changes. Where there is no systemd to ask,
// as in a copy of a node's files, [OwnerByName] goes by a cgroup's path.
//
// Every call that it makes is read-only: Subscribe, GetUnit,
// GetUnitByControlGroup, ListUnitsByPatterns, ListUnits, Properties.Get and
// Peer.Ping. It works with systemd 219 and later.
package systemdunit

import (
	"context"
	"errors"
	"strings"

	"github.com/godbus/dbus/v5"
)

const (
	busName          = "org.freedesktop.systemd1"
	managerPath      = "/org/freedesktop/systemd1"
	managerInterface = busName + ".Manager"
	unitInterface    = busName + ".Unit"
	serviceInterface = busName + ".Service"
)

// Options say how to reach systemd. The zero value suits a program on the node.
type Options struct {
	// Locate turns the node's path of a socket into the caller's, as by putting
	// "/host" before it in a pod.
	Locate func(socket string) (string, error)
	// OnChange is told the name of a unit that came, went or changed state, or
	// "" when systemd has reloaded and anything may have changed. It runs on the
	// connection's reader, so it must neither block nor call the Conn.
	OnChange func(unit string)
}

// Conn is a connection to systemd. It is safe for concurrent use.
type Conn struct {
	bus *dbus.Conn
}

// property reads one property, and leaves into alone if this systemd is too old to have it.
func (c *Conn) property(ctx context.Context, object dbus.ObjectPath, iface, name string, into any) error {
	var value dbus.Variant
	err := c.call(ctx, object, "org.freedesktop.DBus.Properties.Get", iface, name).Store(&value)
	if isError(err, ".UnknownProperty") {
		return nil
	} else if err != nil {
		return err
	}
	return value.Store(into)
}

func isError(err error, suffix string) bool {
	reply, ok := errors.AsType[dbus.Error](err)
	return ok && strings.HasSuffix(reply.Name, suffix)
}

func (c *Conn) call(ctx context.Context, object dbus.ObjectPath, method string, args ...any) *dbus.Call {
	return c.bus.Object(busName, object).CallWithContext(ctx, method, dbus.FlagNoAutoStart, args...)
}

// Ping asks systemd for a sign of life, by the way that its signals take.
func (c *Conn) Ping(ctx context.Context) error {
	return c.call(ctx, managerPath, "org.freedesktop.DBus.Peer.Ping").Err
}

// Done is closed when the connection ends, as at daemon-reexec.
func (c *Conn) Done() <-chan struct{} { return c.bus.Context().Done() }

// Close ends the connection.
func (c *Conn) Close() error { return c.bus.Close() }
