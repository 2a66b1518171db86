package node

import (
	"cmp"
	"slices"
)

// DriverGiven returns the driver of a kubelet that starts with this config and
// gets that answer from its runtime. likely is what the runtime would answer if
// it answers at all, or "" if that is not known either.
func (c KubeletConfig) DriverGiven(answer Setting[Driver], likely Driver, runtime RuntimeName) Setting[Driver] {
	own := c.Driver
	switch {
	case c.AsksRuntime.Known() && !c.AsksRuntime.Value, answer.Known() && answer.Value == "", c.Dockershim.Value:
		return own
	case c.AsksRuntime.Value && answer.Known():
		told := Setting[Driver]{Value: answer.Value, From: FromRuntime, Note: "asked of " + string(runtime), Ignored: own.Ignored}
		if own.Known() && own.From != FromDefault {
			text := "cgroupDriver: " + string(own.Value)
			if own.From == FromFlag {
				text = "--cgroup-driver=" + string(own.Value)
			}
			told.Ignored = append(slices.Clip(told.Ignored), Ignored{
				From: own.From, Place: own.Place, Text: text, Value: string(own.Value),
				Why: "this kubelet takes its driver from " + string(runtime) + ", which says " + string(answer.Value),
			})
		}
		return told
	case !own.Known(), own.Value == cmp.Or(answer.Value, likely):
		return own
	case c.AsksRuntime.Known():
		return Unknown[Driver](cmp.Or(answer.Note, "the runtime decides it, and its answer is not known"))
	}
	return Unknown[Driver](c.AsksRuntime.Note)
}

// OtherHandlerGives reports whether a container that looks made by this driver
// could be the work of another handler, where the default one would not do that.
func OtherHandlerGives(handlers []Handler, driver Driver) bool {
	if slices.ContainsFunc(handlers, func(h Handler) bool { return h.Default && h.Driver.Value == driver }) {
		return false
	}
	return slices.ContainsFunc(handlers, func(h Handler) bool {
		return h.Extra() && (h.Driver.Value == driver || !h.Driver.Known() && driver == Cgroupfs)
	})
}

// Extra reports whether a handler was set up besides the default one. The
// runc that containerd 2 always keeps is not: no pod asks for it.
func (h Handler) Extra() bool { return !h.Default && !h.BuiltIn }
