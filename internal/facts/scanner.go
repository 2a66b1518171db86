// Package facts reads a node. Each fact says how it is read and which events outdate
// it, a Scanner holds them all, and Parts.Node puts them together for the rules.
package facts

import (
	"cmp"
	"context"
	"path"
	"reflect"
	"slices"
	"sync"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/facts/pods"
	"github.com/cgdoctor/cgdoctor/internal/facts/programs"
	"github.com/cgdoctor/cgdoctor/internal/facts/unbooted"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Scanner holds the parts of one node. It is for one goroutine, and only ReadRest waits on another program.
type Scanner struct {
	// Pods takes the kernel's events.
	Pods *pods.Tracker
	// Inodes and AllCounters ask for more than a verdict needs: the first to
	// follow swap events, the second to show limits while swap is off.
	Inodes, AllCounters bool
	// OnScan, if set, is called after each walk of the hierarchy, and when there is none to walk.
	OnScan func()

	files *host.Files
	parts Parts
	// mounts is the hierarchy as the mount table gives it, and hierarchy adds what the programs' settings say.
	mounts, hierarchy *cgroupfs.Hierarchy
	scanned           pods.Options
	hadContainers     bool // when parts.Missing was read
}

// New returns a Scanner that holds nothing until Load.
func New(files *host.Files) *Scanner {
	return &Scanner{files: files, parts: Parts{Config: &Configuration{}}, Pods: pods.NewTracker(files)}
}

// Inspect reads a whole node once.
func Inspect(ctx context.Context, files *host.Files, asker ask.Asker, options programs.Options) *node.Node {
	if options.Image && unbooted.Is(files) {
		return inspectDisk(ctx, files, asker, options)
	}
	configs := make(chan Configuration, 1)
	go func() { configs <- ReadConfiguration(ctx, files, asker, options) }()
	// That mostly waits on other programs. Meanwhile scan as for a kubelet with
	// the usual directories: Configure scans again if it has others.
	c := New(files)
	c.parts.Config.Kubelet.Current.CgroupRoot = node.Default("/")
	c.Rescan()
	c.Configure(<-configs)
	c.ReadRest(ctx)
	return c.Node()
}

// Load takes a configuration, and reads the kernel's state and the pods.
func (c *Scanner) Load(config Configuration) {
	c.parts.Config = &config
	c.Rescan()
}

// Configure takes a new configuration, and scans the hierarchy again if that calls for it.
func (c *Scanner) Configure(config Configuration) {
	c.parts.Config = &config
	c.ReadSwap() // the kubelet's unit may just have turned it off
}

// ReadRest reads each fact that builds on the pods once, for a single look at a node.
func (c *Scanner) ReadRest(ctx context.Context) {
	in := Input{Files: c.files, Asker: c.parts.Config.Asker, Node: c.Node(), Hierarchy: c.hierarchy}
	updates := make([]Update, len(All))
	var readers sync.WaitGroup // one of them waits on the runtime
	for i, fact := range All {
		if fact.BuildsOnPods() {
			readers.Go(func() { updates[i] = fact.NewReader(nil)(ctx, in) })
		}
	}
	readers.Wait()
	for _, update := range updates {
		if update != nil {
			update(c)
		}
	}
}

// Configuration returns the one last taken, which later changes leave alone.
func (c *Scanner) Configuration() *Configuration { return c.parts.Config }

// Hierarchy returns the node's cgroup mounts, or nil if they could not be read.
func (c *Scanner) Hierarchy() *cgroupfs.Hierarchy { return c.hierarchy }

// Rescan reads the kernel's state and every pod.
func (c *Scanner) Rescan() {
	c.parts.System, c.mounts, c.parts.hierarchyErr = kernel.Read(c.files)
	c.parts.Swap, c.parts.swapGaps = kernel.ReadSwap(c.files, c.mounts)
	c.adapt(true)
}

// ReadSwap reads the machine's swap again.
func (c *Scanner) ReadSwap() {
	c.parts.Swap, c.parts.swapGaps = kernel.ReadSwap(c.files, c.mounts)
	c.adapt(false)
}

// EndPoll takes what a poll of Pods has read.
func (c *Scanner) EndPoll(poll *pods.Poll) {
	c.Pods.EndPoll(poll)
	c.findMissing(c.Node())
	c.noteScan()
}

// adapt brings the pods in line with the mounts, the swap and the settings. It walks the hierarchy only if it must.
func (c *Scanner) adapt(mustScan bool) {
	before := c.hierarchy
	c.hierarchy = c.withSettings(c.mounts)
	if c.hierarchy == nil {
		c.parts.Missing = kernel.Missing{}
		c.noteScan()
		return
	}
	options := c.podOptions()
	countersChanged := options.Counters != c.scanned.Counters
	c.scanned.Counters = options.Counters
	mustScan = mustScan || !reflect.DeepEqual(before, c.hierarchy) || !reflect.DeepEqual(options, c.scanned)
	c.scanned = options
	if mustScan {
		c.Pods.Scan(c.hierarchy, options)
	} else if countersChanged {
		c.Pods.SetCounters(options.Counters)
	}
	n := c.Node()
	c.Pods.ExpectHandlers(slices.Concat(n.Runtime.Handlers, n.Runtime.Next.Handlers))
	c.findMissing(n)
	if mustScan || countersChanged {
		c.noteScan()
	}
}

func (c *Scanner) noteScan() {
	if c.OnScan != nil {
		c.OnScan()
	}
}

// withSettings returns a copy of a hierarchy that knows where the kubelet and the runtime put pods.
func (c *Scanner) withSettings(mounts *cgroupfs.Hierarchy) *cgroupfs.Hierarchy {
	if mounts == nil {
		return nil
	}
	config := c.parts.Config
	hierarchy := new(*mounts)
	hierarchy.CgroupRoot = node.Loaded(config.Kubelet.Program, config.Kubelet.Current.CgroupRoot).Or("")
	hierarchy.AddRuntimeService(config.Runtime.Unit.Name)
	hierarchy.AddRuntimeService(path.Base(config.Runtime.Cgroup))
	return hierarchy
}

func (c *Scanner) podOptions() pods.Options {
	kubelet := &c.parts.Config.Kubelet.Current
	options := pods.Options{
		PodLogsDir: cmp.Or(kubelet.PodLogsDir.Or(""), "/var/log/pods"),
		RootDir:    kubelet.LikelyRootDir(),
		Counters:   c.AllCounters || c.parts.Swap.On() || !c.parts.Swap.Known,
		Thorough:   c.AllCounters, Inodes: c.Inodes,
	}
	for _, nested := range c.parts.Config.Nested {
		// Any pod can name a process "kubelet", and must not drop out of sight by that.
		if _, isPod := c.hierarchy.Identify(nested.Cgroup); nested.Cgroup != "" && !isPod {
			options.Foreign = append(options.Foreign, nested.Cgroup)
		}
	}
	return options
}

// Node returns a snapshot that later changes leave alone. It reads nothing.
func (c *Scanner) Node() *node.Node {
	c.parts.Tree = node.Tree{}
	if c.hierarchy != nil {
		c.parts.Tree = c.Pods.Tree()
	}
	return c.parts.Node()
}

// SetKills takes the latest kills that a daemon has recorded.
func (c *Scanner) SetKills(kills []report.Kill) { c.parts.Usage.Kills = kills }

// HierarchyErr says why Hierarchy is nil.
func (c *Scanner) HierarchyErr() error { return c.parts.hierarchyErr }

// Swap returns the machine's swap as it was last read.
func (c *Scanner) Swap() node.Swap { return c.parts.Swap }
