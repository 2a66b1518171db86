// Package programs finds a node's kubelet and runtime, however its distribution
// starts them, and resolves what each has loaded and will load next.
package programs

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/facts/distro"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/facts/process"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Options override what would be read from the node.
type Options struct {
	KubeletVersion, RuntimeVersion node.Version
	Upgrade                        Upgrade
	// Expect is what the kubelet's settings are held against, or nil.
	Expect *kubelet.Expectation
	// Image has a node judged as it will be once it has booted and joined.
	Image bool
	// FirstBoot is the cgroup mode of a disk that is not booted, and "" for any other node.
	FirstBoot cgroupfs.Mode
	// Archive is zero for any node but that of a support archive.
	Archive node.Archive
	// BootLoader asks for node.Programs.Boot.
	BootLoader bool
}

// Upgrade describes changes to judge the next start by.
type Upgrade struct {
	Kubelet  node.Version
	Runtimes map[node.RuntimeName]node.Version
	CgroupV2 bool
}

// Result is the programs, and how the asking went.
type Result struct {
	node.Programs
	// Units are the services whose state bears on the result.
	Units []string
	// RuntimeErr says why a running runtime did not answer.
	RuntimeErr error
	// Settles is how long until a program that has just restarted counts as up, or 0.
	Settles time.Duration
}

// collection is one run of Collect.
type collection struct {
	Result
	ctx       context.Context
	files     *host.Files
	asker     ask.Asker
	options   Options
	hierarchy *cgroupfs.Hierarchy // nil if unreadable

	platform, nextPlatform node.Platform
	processes              []candidate
	// processesListed is set when a program that is not among processes does not run.
	processesListed bool
	booted          time.Time
	uptime          time.Duration
	distribution    distro.Distribution
	editor          distro.Editor
	copiedBytes     int
	versionErrs     []error
	// join is set when files has what that will write.
	join *distro.Join
}

// Collect reads the programs. It may wait on systemd, the runtime and their
// binaries, for as long as the asker lets it.
func Collect(ctx context.Context, files *host.Files, asker ask.Asker, options Options) Result {
	c := &collection{ctx: ctx, files: files, asker: asker, options: options}
	if options.FirstBoot != "" {
		c.layBootWrites()
	}
	if c.collect(); options.Image && c.Kubelet.NotJoined {
		return c.afterJoin()
	}
	return c.Result
}

func (c *collection) collect() {
	ctx, files, asker, options := c.ctx, c.files, c.asker, c.options
	mode := cmp.Or(options.FirstBoot, cgroupfs.V2)
	if c.hierarchy, _ = cgroupfs.Discover(files.FS()); c.hierarchy != nil { // kernel.Read reports a failure
		mode = c.hierarchy.Mode
	}
	c.platform = node.Platform{Systemd: kernel.HasSystemd(files), CgroupV2: mode == cgroupfs.V2}
	c.nextPlatform = c.platform
	c.nextPlatform.CgroupV2 = c.platform.CgroupV2 || options.Upgrade.CgroupV2
	c.booted, _ = process.Booted(files) // staleness says so where it matters
	uptime, err := process.Uptime(files)
	c.uptime = uptime
	c.unread("how long each program has run", err, false)

	if options.FirstBoot == "" {
		c.findProcesses()
	}
	// A kubelet takes as long to print its version as all the rest to be read. The asker keeps the answer.
	var early sync.WaitGroup
	defer early.Wait()
	if running := c.oldest(kubeletDaemon); running != nil && !options.KubeletVersion.Known() {
		early.Go(func() { _, _ = asker.Version(ctx, running.Path("exe")) })
	}
	c.ActiveUnits = ActiveUnits(ctx, asker, c.platform.Systemd)
	launcher := c.collectKubelet()
	if !c.Kubelet.Found {
		c.gap("the kubelet", "no kubelet process or service was found on this node", true)
	}
	c.restoreEndpoint(launcher)
	c.Runtime = c.collectRuntime(c.Kubelet.Current, launcher)
	now, nowKnown := c.Kubelet.Current.Endpoint.Get()
	if next, nextKnown := c.Kubelet.Next.Endpoint.Get(); nowKnown && nextKnown && !c.sameSocket(now, next) {
		other := c.collectRuntime(c.Kubelet.Next, launcher)
		c.NextRuntime = &other
	}
	if c.Kubelet.Found {
		c.Distribution = c.distribution.Name
		c.ToCgroupV2 = c.distribution.ToCgroupV2
	}
	c.Kubelet.Foreseen = options.FirstBoot != "" || c.join != nil || options.Archive.HidesKubelet
	c.describeArchive(options.Archive)
}

func (c *collection) describeArchive(archive node.Archive) {
	if archive.Kind == "" {
		return
	}
	c.gap("what "+archive.Kind+" does not show", archive.Lacks, false)
	for _, assumption := range archive.Assumptions {
		c.assume(assumption)
	}
	if archive.HidesKubelet {
		c.gap("whether the kubelet runs", "the archive lists no process of it", false)
		// Its unit is a stand-in, with no line for anyone to edit.
		for _, config := range []*node.KubeletConfig{&c.Kubelet.Current, &c.Kubelet.Next} {
			if driver, known := config.Driver.Get(); known && path.Ext(config.Driver.Place.Path) == ".service" {
				config.Driver, config.SetDriver = node.NewSetting(driver, node.FromFlag, node.Place{}), nil
				c.assume("the kubelet's driver is the one that it last logged")
			}
		}
	}
	if !archive.KeepsTimes {
		c.assume("the archive does not show when files were written, so each program is assumed to have loaded them as they are")
	}
}

// ActiveUnits returns what node.Programs holds under that name.
func ActiveUnits(ctx context.Context, asker ask.Asker, hasSystemd bool) []string {
	if !hasSystemd {
		return nil
	}
	units, _ := asker.ActiveUnits(ctx) // owners are then told by name, and marked so
	return units
}

func (c *collection) gap(what, why string, blocking bool) {
	if gap := (node.Gap{What: what, Why: why, Blocking: blocking}); !slices.Contains(c.Gaps, gap) {
		c.Gaps = append(c.Gaps, gap)
	}
}

// unread notes a file that is there and could not be read. One that a bundle
// or a dump never held is no gap.
func (c *collection) unread(what string, err error, blocking bool) {
	leftOut := errors.Is(err, host.ErrNotRecorded) || errors.Is(err, host.ErrLinkOut)
	if err != nil && !host.Missing(err) && !leftOut && !errors.Is(err, syscall.ESRCH) {
		c.gap(what, err.Error(), blocking)
	}
}

// exists leaves a blocking gap where it cannot tell.
func (c *collection) exists(name string) bool {
	_, err := c.files.Stat(name)
	c.unread("whether "+name+" exists", err, true)
	return err == nil
}

// unasked notes a question that failed on a live node.
func (c *collection) unasked(what string, err error) {
	if !errors.Is(err, ask.ErrNobody) {
		c.gap(what, err.Error(), false)
	}
}

// noteUnreadable turns what could not be read of a program's files into gaps.
func (c *collection) noteUnreadable(program string, problems []node.Problem) {
	for _, problem := range problems {
		if problem.Kind == node.Unreadable {
			c.gap(program+"'s configuration", problem.String(), !c.isLeftOut(problem.Place.Path))
		}
	}
}

// isLeftOut reports whether a file is one that an archive's collector does not copy.
func (c *collection) isLeftOut(name string) bool {
	if c.options.Archive.Kind == "" {
		return false
	}
	_, err := c.files.Stat(name)
	return errors.Is(err, host.ErrNotRecorded)
}
