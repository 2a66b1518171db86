package crio

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/nearmiss"
	"github.com/cgdoctor/cgdoctor/internal/config/tomltree"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

const managerKey = "cgroup_manager"

// meantDriver reads a value as its writer would. Anything else is never quoted.
func meantDriver(text string) (node.Driver, bool) {
	for _, driver := range []node.Driver{node.Systemd, node.Cgroupfs} {
		if nearmiss.Of(text, string(driver)) {
			return driver, true
		}
	}
	return "", false
}

// ignored returns every place that sets the driver, or means to, and loses.
func (c *config) ignored() []node.Ignored {
	if c.stopped != nil {
		return nil
	}
	var all []node.Ignored
	add := func(lost writing, why string) {
		if meant, ok := meantDriver(lost.Value); ok {
			all = append(all, node.Ignored{From: lost.From, Place: lost.Place, Text: lost.text(lost.Value),
				Value: string(meant), Why: why})
		}
	}
	writings, winner := c.writings(managerOption), c.manager()
	for _, lost := range writings[:max(0, len(writings)-1)] {
		if winner.From == node.FromFile {
			add(lost, whyLater(winner.Place))
		} else {
			add(lost, fmt.Sprintf("%s at %s overrides it", winner.name, winner.where(winner.Place)))
		}
	}
	for _, stray := range c.strays() {
		var whys []string
		if !inRuntimeTable(stray) {
			whys = append(whys, "CRI-O reads that setting only in [crio.runtime]")
		}
		if !strings.EqualFold(stray.Key, managerKey) || whys == nil {
			whys = append(whys, fmt.Sprintf("CRI-O reads %s, not %s", managerKey, tomltree.Dotted(stray.Key)))
		}
		add(fileWriting(stray), strings.Join(whys, ", and "))
	}
	return all
}

func whyLater(winner node.Place) string {
	why := winner.String() + " is loaded later and overrides it"
	if !strings.HasSuffix(winner.Path, ".conf") {
		why += ": CRI-O loads every file in that directory, whatever its name"
	}
	return why
}

// strays returns the keys that mean to set the driver and are never read.
func (c *config) strays() []*tomltree.Node {
	var found []*tomltree.Node
	for _, file := range c.loaded {
		read := file.Root.Fold(managerOption.keys...)
		for value := range file.Root.Values() {
			_, namesDriver := meantDriver(value.StringValue())
			if namesDriver && value != read &&
				(nearmiss.Of(value.Key, managerKey) || nearmiss.Of(value.Key, "cgroup_driver")) {
				found = append(found, value)
			}
		}
	}
	return found
}

func inRuntimeTable(key *tomltree.Node) bool {
	return slices.EqualFunc(key.Parent.Path(), []string{"crio", "runtime"}, strings.EqualFold)
}
