package node

import (
	"path"
	"slices"
	"strings"
)

// UnitOwner is the systemd unit that a cgroup lies in.
type UnitOwner struct {
	Unit string
	// Own is set when the cgroup is the unit's very own, so that systemd made it.
	Own bool
	// Confirmed is false when systemd could not be asked, and names alone decided.
	Confirmed bool
}

// UnitOf finds the unit that owns a cgroup, as systemd does: down through the
// slices to the first unit that is none.
func (n *Node) UnitOf(cgroup string) UnitOwner {
	if !n.System.Systemd {
		return UnitOwner{Confirmed: true}
	}
	owner := UnitOwner{Unit: "-.slice", Own: true, Confirmed: n.ActiveUnits != nil}
	for name := range strings.FieldsFuncSeq(cgroup, func(r rune) bool { return r == '/' }) {
		name = strings.TrimPrefix(name, "_") // systemd's escape for names that clash with a kernel file
		kind := path.Ext(name)
		isUnit := slices.Contains([]string{".slice", ".scope", ".service", ".mount", ".socket", ".swap"}, kind)
		if isUnit && owner.Confirmed && (kind == ".slice" || kind == ".scope" || kind == ".service") {
			_, isUnit = slices.BinarySearch(n.ActiveUnits, name)
		}
		if !isUnit || path.Ext(owner.Unit) != ".slice" {
			owner.Own = false
			break
		}
		owner.Unit = name
	}
	return owner
}
