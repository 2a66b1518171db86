package programs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/facts/distro"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// afterJoin reads the programs of a node that has not joined again, with the files
// that its join will write. Where those are not known, the node stays unjudged.
func (c *collection) afterJoin() Result {
	absent := ""
	if i := slices.IndexFunc(c.Kubelet.Next.Problems, isAbsent); i >= 0 && len(c.Kubelet.Next.Settings) > 0 {
		absent = c.Kubelet.Next.Problems[i].Place.Path
	}
	join := c.distribution.JoinOf(distro.Unjoined{
		Files: c.files, Kubelet: c.Kubelet.NextVersion, CgroupV2: c.nextPlatform.CgroupV2, Sockets: c.enabledSockets(),
	}, absent)
	if join.Config == "" || join.Driver == "" && c.options.Expect == nil && join.Config == absent {
		c.gap("what the join will write", "cgdoctor does not know this way of joining: state it with --expect", true)
		return c.Result
	}
	written, ok := c.writtenBy(join)
	if !ok {
		return c.Result
	}
	joined := &collection{ctx: c.ctx, files: c.files.WithOverlay(written), asker: c.asker, options: c.options, join: &join}
	joined.collect()
	joined.assume(describeJoin(join, c.options.Expect != nil))

	// No line of an imagined file is worth naming.
	onDisk := func(place node.Place) node.Place {
		if source, isCopy := join.Copies[place.Path]; isCopy {
			place.Path = source
		} else if _, imagined := written[place.Path]; imagined {
			place.Line = 0
		}
		return place
	}
	joined.Kubelet.Current.MovePlaces(onDisk)
	joined.Kubelet.Next.MovePlaces(onDisk)
	for _, driver := range []*node.Setting[node.Driver]{&joined.Runtime.Current.Driver, &joined.Runtime.Next.Driver} {
		driver.Place = onDisk(driver.Place)
	}
	return joined.Result
}

// layBootWrites gives a disk the files that its distribution writes at each boot.
func (c *collection) layBootWrites() {
	d, _ := distro.Identify(c.files, nil) // asked again, and reported, with the kubelet
	for _, name := range slices.Sorted(maps.Keys(d.BootWrites)) {
		if c.allMissing([]string{name}) {
			c.files = c.files.WithOverlay(map[string][]byte{name: []byte(d.BootWrites[name])})
			c.assume(d.Name + " is assumed to write its usual " + name + " at boot")
		}
	}
}

func isAbsent(problem node.Problem) bool { return problem.Kind == node.Absent }

func (c *collection) writtenBy(join distro.Join) (written map[string][]byte, ok bool) {
	const what = "what the join will write"
	written = map[string][]byte{}
	for name, content := range join.Files {
		written[name] = []byte(content)
	}
	for name, source := range join.Copies {
		content, err := c.files.ReadFile(source)
		if written[name] = content; err != nil {
			c.gap(what, err.Error(), true)
			return nil, false
		}
	}
	present, err := c.files.ReadFile(join.Config)
	c.unread(what, err, true)
	if written[join.Config], err = c.options.Expect.Joined(present, join.Driver); err != nil {
		c.gap(what, join.Config+": "+err.Error(), true)
	}
	return written, err == nil
}

func describeJoin(join distro.Join, hasExpect bool) string {
	settings := cmp.Or(string(join.Driver), "its present") + " driver"
	if join.Driver != "" {
		settings = "the " + settings
	}
	if hasExpect {
		settings = "the settings in --expect, and otherwise " + settings
	}
	text := fmt.Sprintf("%s is assumed to write %s with %s", join.By, join.Config, settings)
	if join.RestartsRuntime {
		text += ", and then to write containerd's configuration and restart it"
	}
	return text
}

// enabledSockets lists where a join will find a runtime. Docker brings a containerd
// of its own, so it comes first, but only with the shim that serves CRI for it.
func (c *collection) enabledSockets() []string {
	starts := func(d daemon) bool {
		return c.oldest(d) != nil || slices.ContainsFunc(d.units, func(unit string) bool { return unitfile.Enabled(c.files, unit) })
	}
	if starts(dockerKind.shim) || unitfile.Enabled(c.files, "cri-docker.socket") {
		return []string{"/run/cri-dockerd.sock"}
	}
	if version := c.Kubelet.NextVersion; starts(dockerKind.daemon) && version.Known() && !version.AtLeast(1, 24) {
		return nil // the kubelet has the shim inside it
	}
	var sockets []string
	for _, kind := range servingCRI() {
		if !starts(kind.daemon) {
			continue
		}
		if socket, known := c.socketOf(kind, c.locate(c.oldest(kind.daemon), kind.daemon).next.Launch).Get(); known {
			sockets = append(sockets, socket)
		}
	}
	return sockets
}

// restartedByJoin reports whether the present run of a program says nothing of the node once it has joined.
func (c *collection) restartedByJoin(name string) bool {
	return c.join != nil && (c.join.RestartsRuntime || kubeletDaemon.goesBy(name))
}
