package swapboot

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/facts/bootloader"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	adminUnits = "/etc/systemd/system"
	swapTarget = "swap.target"
)

// isMasked goes by what outlasts a reboot, which "systemctl mask --runtime" does not.
func (b *boot) isMasked(unit string) bool {
	if slices.Contains(b.args.Values("systemd.mask"), unit) {
		return true
	}
	content, found := b.Config(path.Join(adminUnits, unit))
	return found && content == ""
}

// startsWithSwapTarget reports whether a unit that only swap.target wants will start.
func (b *boot) startsWithSwapTarget(unit string) bool {
	return !b.isMasked(swapTarget) && !b.isMasked(unit)
}

func (b *boot) isEnabled(unit string) bool {
	return b.systemd && unitfile.Enabled(b.Files, unit) && !b.isMasked(unit)
}

// presence is what the files show of a generator.
type presence int

const (
	notSeen presence = iota
	installed
	masked
	// unrecorded is the answer of a bundle that never looked.
	unrecorded
)

func (b *boot) generator(name string) presence {
	result := notSeen
	for _, folder := range []string{"/etc", "/usr/local/lib", "/usr/lib", "/lib"} {
		info, err := b.Files.Stat(folder + "/systemd/system-generators/" + name)
		switch {
		case errors.Is(err, host.ErrNotRecorded):
			result = unrecorded
		case errors.Is(err, host.ErrLinkOut): // a dump leaves binaries out
			return installed
		case b.Failed(err):
		case info.Size() == 0 || info.Mode()&fs.ModeDevice != 0:
			return masked
		default:
			return installed
		}
	}
	return result
}

// isOlderThan takes a systemd of unknown version for a recent one.
func (b *boot) isOlderThan(version int) bool {
	_, actual := bootloader.SystemdLibrary(b.Reader)
	return actual != 0 && actual < version
}

func mask(unit string) node.Remedy {
	return node.Remedy{
		Advice:  "keep " + unit + " from starting",
		Command: node.Command{"systemctl", "--no-reload", "mask", unit},
		Undo:    node.Command{"systemctl", "--no-reload", "unmask", unit},
	}
}

// keepFromStarting disables an administrator's own unit, since systemctl refuses
// to put a mask where the unit's file is. Any other it masks, as a package may enable it anew.
func (b *boot) keepFromStarting(unit string) node.Remedy {
	remedy := mask(unit)
	if _, err := b.Files.Stat(path.Join(adminUnits, unit)); err == nil {
		remedy.Command[2] = "disable"
		remedy.Undo[2] = "enable"
	}
	return remedy
}

// wanted is a unit and another that pulls it in.
type wanted struct{ unit, by string }

// wantedUnits lists the links in the .wants and .requires folders, for units of one type.
func (b *boot) wantedUnits(suffix string) []wanted {
	var found []wanted
	for _, folder := range unitfile.Folders(b.Files) {
		list := b.SkimFolder
		if folder == adminUnits { // "systemctl enable" writes here, and the daemon should notice
			list = b.List
		}
		for _, entry := range list(folder) {
			kind := path.Ext(entry.Name())
			if kind != ".wants" && kind != ".requires" {
				continue
			}
			for _, link := range list(path.Join(folder, entry.Name())) {
				// Swap units under /run are made anew at boot, from files that may have changed.
				isRemade := suffix == ".swap" && strings.HasPrefix(folder, "/run/")
				if path.Ext(link.Name()) == suffix && !isRemade {
					found = append(found, wanted{link.Name(), strings.TrimSuffix(entry.Name(), kind)})
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b wanted) int { return strings.Compare(a.unit, b.unit) })
	return found
}
