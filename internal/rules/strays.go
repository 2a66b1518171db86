package rules

import (
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// strays are the live containers that one driver made in the other's pod.
type strays struct {
	count, outside int
	pod            *node.Pod // of the newest
	container      node.Container
}

func findStrays(n *node.Node, counts func(node.Container) bool) strays {
	var s strays
	for _, pod := range n.Tree.WithStrays {
		for _, c := range pod.Containers {
			if !pod.Stray(c) || !counts(c) {
				continue
			}
			if s.count++; pod.Outside(c) {
				s.outside++
			}
			if s.pod == nil || c.Started > s.container.Started {
				s.pod, s.container = pod, c
			}
		}
	}
	return s
}

// prove adds the newest stray, if there is one, to a finding.
func (s strays) prove(n *node.Node, f *Finding) {
	if s.pod == nil {
		return
	}
	how := "run outside their pod's cgroup"
	if s.outside == 0 {
		how = fmt.Sprintf("have a %s cgroup inside a %s pod", s.container.Driver, s.pod.Root.Driver)
	}
	f.Pod, f.Cgroup = s.pod.Subject(), s.container.Cgroup
	f.Evidence = append(f.Evidence,
		evidence("proof", "%d of %d containers %s, such as %s", s.count, n.Tree.Alive, how, f.Pod),
		evidence("cgroup", "%s", f.Cgroup))
	if owner := n.UnitOf(f.Cgroup); owner.Unit != "" && !owner.Own {
		f.Evidence = append(f.Evidence, evidence("owner", "created inside %s, without systemd", owner.Unit))
	}
}

// byOtherHandler reports whether a stray is explained by a handler besides the default one.
func byOtherHandler(r *node.Runtime, c node.Container) bool {
	handlers := r.Handlers
	if handlers == nil {
		handlers = r.Next.Handlers
	}
	if c.Started < r.Started {
		// A handler that is not runc's would have shown in the shim of a container this old.
		handlers = slices.DeleteFunc(slices.Clone(handlers), func(h node.Handler) bool { return !h.Driver.Known() })
	}
	return r.Driver.Is(c.Driver.Other()) && node.OtherHandlerGives(handlers, c.Driver)
}
