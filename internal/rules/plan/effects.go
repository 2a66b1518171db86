package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// Recreates reports whether the steps end every pod and start it again.
func (p Plan) Recreates(n *node.Node) bool {
	// Under the wrong runtime containers come and go, so none may run just now.
	if p.RecreatePods && p.RestartRuntime && n.Kubelet.Up() && len(n.Tree.Pods) > 0 {
		return true
	}
	endsContainers := p.RestartRuntime && restartEndsContainers(n)
	if !p.RecreatePods && !endsContainers {
		return false
	}
	return n.Tree.Alive > 0
}

// restartEndsContainers also holds for a containerd whose unit kills the shims when it stops.
func restartEndsContainers(n *node.Node) bool {
	unit := n.Runtime.Service
	killsAll := unit.KillMode.Is("control-group") || unit.KillMode.Is("mixed")
	killsShims := killsAll && unit.Shims > 0
	return n.Runtime.RestartEndsContainers || killsShims
}

// reloads reports whether systemd must read its files again.
func (p Plan) reloads(n *node.Node) bool {
	switch {
	case !n.System.Systemd:
		return false
	case p.Reload, p.touchesUnits():
		return true
	case p.RestartKubelet && n.Kubelet.Unit.NeedsReload, p.RestartRuntime && n.Runtime.Unit.NeedsReload:
		return true
	case p.StaleSwapUnits:
		// systemd would start such a unit along with the next service. That alone
		// is not worth the reboot that NVIDIA's GPUs would need.
		return p.RestartKubelet || !n.System.NvidiaLacksCharLinks
	}
	return false
}

func (p Plan) touchesUnits() bool {
	editsUnit := func(edit node.Edit) bool { return isUnitFile(edit.Path) }
	return slices.ContainsFunc(p.Remedies, func(remedy node.Remedy) bool {
		if len(remedy.Edits) == 0 {
			return isUnitFile(remedy.File)
		}
		return slices.ContainsFunc(remedy.Edits, editsUnit)
	})
}

// isUnitFile tells what systemd holds in memory from an environment file or a
// script, which it reads at each start.
func isUnitFile(name string) bool {
	if directory, isDropIns := strings.CutSuffix(path.Dir(name), ".d"); isDropIns && path.Ext(name) == ".conf" {
		name = directory
	}
	if path.Base(name) == "system.conf" {
		return path.Base(path.Dir(name)) == "systemd"
	}
	// A directory such as "service.d" has the type alone for a name.
	return slices.Contains([]string{".service", ".slice", ".scope", ".swap"}, path.Ext("."+path.Base(name)))
}
