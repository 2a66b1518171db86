package node

import (
	"path"
	"slices"
	"strings"
)

// Preparation is what the kubelet's unit does before each start. Each question
// gets a known true only from a command that is sure to run and to have that effect.
type Preparation struct {
	SwapOffs, Mkdirs, Delegations []Deed
	// Slice is the cgroup of the slice that the unit names, which systemd makes for it.
	Slice string
	// Unfollowed says why the unit may do more than is listed.
	Unfollowed string
}

// Deed is one effect of a command.
type Deed struct {
	// Target is a swap device, or a cgroup's folder. Empty means any.
	Target string
	// Controller is the one that a delegation enables. Empty means any.
	Controller string
	Place      Place
	// Certain is unset when the command may not run, or may mean something else.
	Certain bool
}

// TurnsOff tells whether swap on a device is turned off. device is "" if it is not known.
func (p Preparation) TurnsOff(device string) Setting[bool] {
	answer := p.any(p.SwapOffs, func(d Deed) bool { return d.Target == "" || d.Target == device })
	isAlias := !path.IsAbs(device) || strings.HasPrefix(device, "/dev/disk/") || strings.HasPrefix(device, "/dev/mapper/")
	if answer.Is(false) && isAlias && len(p.SwapOffs) > 0 {
		return Unknown[bool](p.SwapOffs[0].Place.String() + " turns off a device that may be the same one")
	}
	return answer
}

// Makes tells whether a cgroup is made in the hierarchy at that mount point.
func (p Preparation) Makes(mount, cgroup string) Setting[bool] {
	if IsWithin(p.Slice, cgroup) {
		return Default(true)
	}
	return p.any(p.Mkdirs, func(d Deed) bool {
		return d.Target == "" || slices.ContainsFunc(spellings(mount), func(point string) bool {
			return IsWithin(d.Target, path.Join(point, cgroup))
		})
	})
}

// Enables tells whether a v2 cgroup is made to pass a controller on to its children.
func (p Preparation) Enables(mount, cgroup, controller string) Setting[bool] {
	answer := p.any(p.Delegations, func(d Deed) bool {
		return slices.Contains([]string{"", path.Join(mount, cgroup)}, d.Target) &&
			slices.Contains([]string{"", controller}, d.Controller)
	})
	if answer.Is(false) && p.Slice != "" && IsWithin(p.Slice, cgroup) {
		return Unknown[bool]("systemd enables controllers for " + p.Slice + " only as it starts the kubelet")
	}
	return answer
}

func (p Preparation) any(deeds []Deed, applies func(Deed) bool) Setting[bool] {
	answer := Default(false)
	if p.Unfollowed != "" {
		answer = Unknown[bool](p.Unfollowed)
	}
	for _, deed := range deeds {
		switch {
		case !applies(deed):
		case deed.Certain:
			return NewSetting(true, FromFile, deed.Place)
		default:
			answer = Unknown[bool]("it depends on what " + deed.Place.String() + " does before the kubelet starts")
		}
	}
	return answer
}

// spellings adds the links by which a v1 mount such as "cpu,cpuacct" also goes.
func spellings(mount string) []string {
	points := []string{mount}
	for controller := range strings.SplitSeq(path.Base(mount), ",") {
		points = append(points, path.Join(path.Dir(mount), controller))
	}
	return points
}
