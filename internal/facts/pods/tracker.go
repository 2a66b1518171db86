// Package pods finds a node's pods and containers in its cgroup hierarchy,
// names them without an API server, and keeps them current from events.
package pods

import (
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Options are the settings that a scan depends on.
type Options struct {
	// PodLogsDir and RootDir are the kubelet's.
	PodLogsDir, RootDir string
	// Counters is off while there is no swap, when no figure could matter.
	Counters bool
	// Thorough reads every figure of every container, where a verdict needs only a few.
	Thorough bool
	// Inodes are needed to understand the kernel's swap events.
	Inodes bool
	// Foreign are the cgroups of nested nodes.
	Foreign []string
}

// Tracker holds the pods of one hierarchy. It is for one goroutine.
type Tracker struct {
	files     *host.Files
	isLive    bool // the files are a running kernel's, or a bundle of those
	hierarchy *cgroupfs.Hierarchy
	counters  counters.Reader
	options   Options
	handlers  []node.Handler
	now       func() time.Duration // since boot
	follower  *follower            // nil unless FollowNames was called
	poll      *Poll                // nil unless one is under way

	roots   map[string]node.Driver
	pods    map[string]*pod // by cgroup
	ordered []*pod          // nil after pods has changed
	byInode map[uint64]string
	names   Names
	walkErr error
	// folders could come to hold a pod or container.
	folders []string
}

// pod is what is kept between reads of one pod.
type pod struct {
	owner      cgroupfs.Owner
	name       podName
	inode      uint64
	exists     bool // a stray container can outlive its pod's cgroup
	containers []*container
	monitors   map[string]*monitor // by cgroup
	swap       node.Bytes
	swapOutAt  time.Duration
	followUp   followUp
	// activeAt is the time of its last event, or else of its cgroup's creation. It is 0 if not known.
	activeAt time.Duration

	built *node.Pod // nil after any change, and then the rest is out of date
	tally node.Tally
	lacks *lacks
}

type container struct {
	node.Container
	inode   uint64
	process string // the name of its oldest process
	// pids are those from which that name and its start were read, or nil if they must be read again.
	pids []int
	// subgroup is the only child of a cgroup that holds no process itself.
	subgroup           string
	mkdirAt, swapOutAt time.Duration
	// awaitsProcess keeps a new cgroup from counting as alive while it is empty.
	awaitsProcess                 bool
	processErr, swapErr, limitErr error
}

// monitor is the cgroup of a conmon, which CRI-O can put beside its container's.
type monitor struct {
	inode uint64
	swap  node.Bytes
}

// NewTracker returns a Tracker that holds nothing until Scan.
func NewTracker(files *host.Files) *Tracker {
	return &Tracker{files: files, isLive: !files.IsCopy(), now: sinceBoot}
}

// Scan reads the whole hierarchy again. What recent events said is kept.
func (t *Tracker) Scan(hierarchy *cgroupfs.Hierarchy, options Options) {
	before := t.pods
	t.hierarchy, t.options, t.counters = hierarchy, options, counters.NewReader(t.files, hierarchy)
	t.poll = nil
	t.walk()
	t.refreshNames()
	t.readAll(before)
}

func (t *Tracker) walk() {
	t.roots, t.pods, t.byInode = map[string]node.Driver{}, map[string]*pod{}, map[uint64]string{}
	t.ordered, t.folders = nil, nil
	t.walkErr = t.hierarchy.Walk("/", func(cgroup string, owner cgroupfs.Owner) {
		if t.foreign(cgroup) {
			return
		}
		if owner.PodUID == "" || cgroup == owner.PodCgroup {
			t.folders = append(t.folders, cgroup)
		}
		t.add(cgroup, owner, 0)
	})
}

func (t *Tracker) readAll(before map[string]*pod) {
	for cgroup, p := range t.pods {
		p.inherit(before[cgroup])
		p.takeNames(t.names)
		t.read(p)
	}
	t.dateIdlePods()
}

func (t *Tracker) foreign(cgroup string) bool {
	holds := func(nested string) bool { return node.IsWithin(cgroup, nested) }
	return slices.ContainsFunc(t.options.Foreign, holds)
}

// add notes a cgroup, and returns the pod and container that it is. inode may be 0.
func (t *Tracker) add(cgroup string, owner cgroupfs.Owner, inode uint64) (*pod, *container) {
	if cgroup == owner.PodRoot {
		t.roots[cgroup] = node.Driver(owner.KubeletDriver)
		return nil, nil
	}
	isMonitor := path.Dir(cgroup) == owner.PodCgroup && strings.HasPrefix(path.Base(cgroup), "crio-conmon-")
	if cgroup != owner.PodCgroup && cgroup != owner.ContainerCgroup && !isMonitor {
		return nil, nil
	}
	inode = t.index(cgroup, inode)
	p := t.pods[owner.PodCgroup]
	if p == nil {
		p = &pod{owner: owner, swap: node.Measured(0)}
		t.pods[owner.PodCgroup], t.ordered = p, nil
	}
	p.built = nil
	switch {
	case cgroup == owner.PodCgroup:
		p.exists, p.inode = true, inode
		return p, nil
	case isMonitor:
		if p.monitors == nil {
			p.monitors = map[string]*monitor{}
		}
		p.monitors[cgroup] = &monitor{inode: inode}
		return p, nil
	}
	c := p.container(cgroup)
	if c == nil {
		c = &container{}
		c.ID, c.Cgroup, c.Driver = owner.ContainerID, cgroup, node.Driver(owner.ContainerDriver)
		p.containers = append(p.containers, c)
	}
	c.inode = inode
	return p, c
}

// index lets swap events find a cgroup, and returns its inode if that is needed or given.
func (t *Tracker) index(cgroup string, inode uint64) uint64 {
	if inode == 0 && t.options.Inodes {
		if info, err := t.files.Stat(t.folder(cgroup)); err == nil { // else it is gone, or reading it fails too
			inode = info.Sys().(*syscall.Stat_t).Ino
		}
	}
	if inode != 0 {
		t.byInode[inode] = cgroup
	}
	return inode
}

// remove forgets a cgroup of p, and p itself once nothing of it is left.
func (t *Tracker) remove(p *pod, cgroup string) {
	p.built = nil
	switch c, m := p.container(cgroup), p.monitors[cgroup]; {
	case c != nil:
		delete(t.byInode, c.inode)
		p.containers = slices.DeleteFunc(p.containers, func(other *container) bool { return other == c })
	case m != nil:
		delete(t.byInode, m.inode)
		delete(p.monitors, cgroup)
	case cgroup == p.owner.PodCgroup:
		delete(t.byInode, p.inode)
		p.exists = false
	}
	if !p.exists && len(p.containers) == 0 {
		delete(t.pods, p.owner.PodCgroup)
		t.ordered = nil
	}
}

func (p *pod) container(cgroup string) *container {
	for _, c := range p.containers {
		if c.Cgroup == cgroup {
			return c
		}
	}
	return nil
}

func (p *pod) inherit(before *pod) {
	if before == nil {
		return
	}
	p.name, p.swapOutAt, p.followUp = before.name, before.swapOutAt, before.followUp
	p.activeAt = before.activeAt
	for _, c := range p.containers {
		if old := before.container(c.Cgroup); old != nil {
			c.Name, c.Started = old.Name, old.Started
			c.pids = old.pids
			c.process = old.process
			c.OwnRuntime = old.OwnRuntime
			c.MemoryRequest, c.OwnMemoryLimit = old.MemoryRequest, old.OwnMemoryLimit
			c.mkdirAt, c.awaitsProcess, c.swapOutAt = old.mkdirAt, old.awaitsProcess, old.swapOutAt
		}
	}
}

func (t *Tracker) folder(cgroup string) string { return path.Join(t.hierarchy.Main.Point, cgroup) }

// Folders returns the cgroups that, at the last Scan, could come to hold a pod or container.
func (t *Tracker) Folders() []string { return t.folders }

// Tree returns a snapshot that later changes leave alone.
func (t *Tracker) Tree() node.Tree {
	if t.hierarchy == nil {
		return node.Tree{}
	}
	tree := node.Tree{Known: t.walkErr == nil, Census: node.Census{Pods: make([]*node.Pod, 0, len(t.pods))}}
	for _, cgroup := range slices.Sorted(maps.Keys(t.roots)) {
		if !t.isOnlyCgroupRoot(cgroup) {
			tree.Roots = append(tree.Roots, node.PodRoot{Cgroup: cgroup, Driver: t.roots[cgroup]})
		}
	}
	var all lacks
	dead := 0
	for _, p := range t.inOrder() {
		built := p.view()
		if t.isOrphan(p) {
			tree.Orphans = append(tree.Orphans, built)
			continue
		}
		tree.Add(built, p.tally)
		if p.tally.Alive == 0 {
			dead++
		}
		if p.lacks != nil {
			all.add(p.lacks)
		}
	}
	tree.Gaps, tree.SpecsUnread = t.gaps(all, tree.Alive, dead), t.specsUnread()
	return tree
}

// isOnlyCgroupRoot reports whether a cgroup that is named like a pod root has
// no pod of its own, and holds the real one, as with "cgroupRoot: /kubepods".
func (t *Tracker) isOnlyCgroupRoot(cgroup string) bool {
	for other := range t.roots {
		if strings.HasPrefix(other, cgroup+"/") {
			return !slices.ContainsFunc(t.inOrder(), func(p *pod) bool { return p.owner.PodRoot == cgroup })
		}
	}
	return false
}

// inOrder returns the pods by cgroup. It is also quicker to go through than the map.
func (t *Tracker) inOrder() []*pod {
	if t.ordered == nil {
		byCgroup := func(a, b *pod) int { return strings.Compare(a.owner.PodCgroup, b.owner.PodCgroup) }
		t.ordered = slices.SortedFunc(maps.Values(t.pods), byCgroup)
	}
	return t.ordered
}
