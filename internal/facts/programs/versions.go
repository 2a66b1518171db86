package programs

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// releases are the versions of one program that its rules are known for.
type releases struct {
	name   string
	flag   string // the flag that states its version
	newest node.Version
	// usual stand for the versions in common use, newest first, one for each
	// change of rules. old are tried when all of those would refuse the files.
	usual, old []node.Version
}

func minors(major int, numbers ...int) []node.Version {
	versions := make([]node.Version, len(numbers))
	for i, minor := range numbers {
		versions[i] = node.Version{Major: major, Minor: minor, Patch: 99}
	}
	return versions
}

func series(v node.Version) string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// readVersions fills in the versions of the process and of the binary on disk.
// stated overrides both; told is what the process itself said.
func (c *collection) readVersions(s *installation, stated, told node.Version) {
	if stated.Known() {
		s.program.Version, s.program.NextVersion = stated, stated
		return
	}
	runs := ""
	if s.process != nil {
		runs, _ = c.files.Readlink(s.process.Path("exe")) // asking that file for its version reports the failure
		if s.program.Version = told; !told.Known() {
			s.program.Version = c.versionOf(s.process.Path("exe"))
		}
	}
	onDisk := c.binaryOf(s.next)
	if onDisk == "" {
		onDisk = strings.TrimSuffix(runs, " (deleted)")
	}
	if onDisk != "" && (onDisk != runs || !s.program.Version.Known()) {
		s.program.NextVersion = c.versionOf(onDisk)
	}
	// A binary in a container's own file system cannot be found again.
	if !s.program.NextVersion.Known() {
		s.program.NextVersion = s.program.Version
		return
	}
	runsThatFile := runs == "" || runs == onDisk
	if s.process == nil || runsThatFile {
		s.program.Version = cmp.Or(s.program.Version, s.program.NextVersion)
	}
}

func (c *collection) versionOf(binary string) node.Version {
	version, err := c.asker.Version(c.ctx, binary)
	if err != nil {
		c.versionErrs = append(c.versionErrs, err)
	}
	return version
}

// binaryOf returns the file that a start would execute, or "".
func (c *collection) binaryOf(s start) string {
	if s.hidden != "" || len(s.Args) == 0 {
		return ""
	}
	names := []string{s.Args[0].Text}
	if !path.IsAbs(names[0]) {
		names = nil
		for _, folder := range []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"} {
			names = append(names, path.Join(folder, s.Args[0].Text))
		}
	}
	for _, name := range names {
		if resolved, err := c.files.Resolve(name); err == nil {
			_, _ = c.files.Stat(resolved) // traced, so that an upgrade is noticed
			return resolved
		}
	}
	return ""
}

// resolution says how to resolve one kind of config.
type resolution[C any] struct {
	releases
	resolve  func(node.Version) C
	problems func(C) []node.Problem
	// reconcile makes each setting of the first unknown where the second differs.
	reconcile func(into *C, other C, why string)
}

// resolveFor resolves a config for a version. Where that is unknown it tries
// every likely one, and keeps only what they agree on.
func resolveFor[C any](c *collection, r resolution[C], version node.Version, running bool) C {
	if version.Known() {
		if next := (node.Version{Major: r.newest.Major, Minor: r.newest.Minor + 1}); version.Compare(next) >= 0 {
			c.assume(fmt.Sprintf("%s %s is newer than cgdoctor knows, so it is treated as %s", r.name, version, series(r.newest)))
		}
		return r.resolve(version)
	}
	var accepted, refused []C
	var fitting []node.Version
	for _, versions := range [][]node.Version{r.usual, r.old} {
		for _, candidate := range versions {
			config := r.resolve(candidate)
			if slices.ContainsFunc(r.problems(config), func(p node.Problem) bool { return p.Kind == node.Refused }) {
				refused = append(refused, config)
			} else {
				accepted, fitting = append(accepted, config), append(fitting, candidate)
			}
		}
		if len(accepted) > 0 {
			break
		}
	}
	if len(accepted) == 0 {
		return refused[0]
	}
	why := fmt.Sprintf("it depends on the version of %s, which is not known (give %s)", r.name, r.flag)
	c.assume(fmt.Sprintf("the version of %s is not known, so it is assumed to be from %s to %s; give it with %s",
		r.name, series(fitting[len(fitting)-1]), series(fitting[0]), r.flag))
	if len(refused) > 0 && !running {
		c.gap("whether "+r.name+" accepts its files", why, true)
	}
	for _, other := range accepted[1:] {
		r.reconcile(&accepted[0], other, why)
	}
	return accepted[0]
}

func (c *collection) assume(assumption string) {
	if !slices.Contains(c.Assumptions, assumption) {
		c.Assumptions = append(c.Assumptions, assumption)
	}
}

// noteVersionErrors reports why a program's version is still unknown.
func (c *collection) noteVersionErrors(name string, program node.Program) {
	if !program.Version.Known() && len(c.versionErrs) > 0 {
		c.unasked("the version of "+name, c.versionErrs[0])
	}
	c.versionErrs = nil
}
