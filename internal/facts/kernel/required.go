package kernel

import (
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/facts/probe"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Missing is what the kubelet needs below the root of the hierarchy, and will not find.
type Missing struct {
	Cgroups     []node.MissingCgroup
	Controllers []node.MissingController
	Gaps        []node.Gap
}

// search is one look at what a node's kubelet needs.
type search struct {
	node          *node.Node
	hierarchy     *cgroupfs.Hierarchy
	tree          unified
	podRootExists bool
}

// FindMissing looks for the cgroups and controllers of the kubelet's next start.
// systemd hands a controller down only while something below asks for it, so the
// way down to the pods is judged only if hasContainers.
func FindMissing(files *host.Files, h *cgroupfs.Hierarchy, n *node.Node, hasContainers bool) Missing {
	var missing Missing
	s := search{
		node: n, hierarchy: h, podRootExists: n.PodRoot != "",
		tree: unified{probe.New(files, aboutControllers, &missing.Gaps), h.Main.Point},
	}
	add := func(controllers []node.MissingController) {
		for _, controller := range controllers {
			if !slices.ContainsFunc(missing.Controllers, isNamed(controller.Name)) {
				missing.Controllers = append(missing.Controllers, controller)
			}
		}
	}
	if h.Mode == cgroupfs.V2 {
		add(s.blockedAtRoot())
	}
	if h.Mode == cgroupfs.V2 && hasContainers {
		add(s.tree.dropped(n.PodRoot, neededOnV2))
		add(s.tree.withheld(n.PodRoot, neededOnV2))
	}
	for _, r := range requirements(n.Kubelet) {
		if cgroup, lacks := s.lacking(probe.New(files, aboutRequired, &missing.Gaps), r); lacks {
			missing.Cgroups = append(missing.Cgroups, cgroup)
		} else if h.Mode == cgroupfs.V2 {
			add(s.droppedFrom(r))
		}
	}
	return missing
}

// requirement is a cgroup that a setting names, in the driver's spelling.
type requirement struct {
	key     string
	setting node.Setting[string]
	cgroup  string
}

const cgroupRootKey = "cgroupRoot"

func requirements(k node.Kubelet) []requirement {
	driver, known := k.NextDriver.Get()
	if !known || !k.Next.CgroupsPerQOS.Is(true) {
		return nil
	}
	all := []requirement{{cgroupRootKey, k.Next.CgroupRoot, cgroupfs.Driver(driver).Path(k.Next.CgroupRoot.Or("/"))}}
	enforced := k.Next.EnforceNodeAllocatable.Or(nil)
	reserve := func(what, key string, setting node.Setting[string]) {
		if slices.Contains(enforced, what) || slices.Contains(enforced, what+"-compressible") {
			all = append(all, requirement{key, setting, reservedPath(driver, setting.Or("/"))})
		}
	}
	reserve("kube-reserved", "kubeReservedCgroup", k.Next.KubeReservedCgroup)
	reserve("system-reserved", "systemReservedCgroup", k.Next.SystemReservedCgroup)
	return slices.DeleteFunc(all, func(r requirement) bool { return r.cgroup == "/" })
}

// reservedPath spells a reserved cgroup. Under systemd the kubelet keeps only
// the last name, and takes it for a slice whose dashes mark levels.
func reservedPath(driver node.Driver, name string) string {
	if driver == node.Systemd {
		name = strings.ReplaceAll(strings.TrimSuffix(path.Base("/"+name), ".slice"), "-", "/")
	}
	return cgroupfs.Driver(driver).Path(name)
}

// lacking looks in each mount in which the kubelet does.
func (s search) lacking(reader probe.Reader, r requirement) (node.MissingCgroup, bool) {
	k, h := s.node.Kubelet, s.hierarchy
	points := []string{h.Main.Point}
	for _, controller := range []string{"cpu", "cpuacct", "cpuset", "name=systemd", "pids", "hugetlb"} {
		if point := v1Mount(h, controller); h.Mode != cgroupfs.V2 && point != "" && !slices.Contains(points, point) {
			points = append(points, point)
		}
	}
	missing := node.MissingCgroup{Key: r.key, Setting: r.setting, Path: r.cgroup}
	for _, point := range points {
		if !reader.Absent(path.Join(point, r.cgroup)) {
			missing.Partial = true
		} else if s.isLeftUndone(reader, k.Preparation.Makes(point, r.cgroup)) {
			missing.Mounts = append(missing.Mounts, point)
		}
	}
	if len(missing.Mounts) == 0 {
		return missing, false
	}
	if h.Mode == cgroupfs.V2 {
		offered, _ := s.tree.fields("/", "cgroup.controllers")
		missing.Controllers = without(checkedOnV2, without(checkedOnV2, offered))
	}
	written, otherDriver := r.setting.Or("/"), cgroupfs.Driver(k.NextDriver.Or(node.Systemd).Other())
	for _, meant := range []string{otherDriver.Path(written), path.Clean("/" + written)} {
		if !missing.Partial && isThere(reader.Files, path.Join(h.Main.Point, meant)) {
			missing.Instead = meant
		}
	}
	return missing, true
}

// isLeftUndone reports whether the kubelet's unit is known not to provide something as it starts.
func (s search) isLeftUndone(reader probe.Reader, done node.Setting[bool]) bool {
	if k := s.node.Kubelet; k.Up() && k.Stale == "" {
		return true // the unit has run as it is now, and this is the result
	}
	if !done.Known() {
		reader.Unknown(done.Note)
	}
	return done.Is(false)
}

// droppedFrom returns the controllers for whose lack the kubelet will refuse a cgroup that exists.
func (s search) droppedFrom(r requirement) []node.MissingController {
	k := s.node.Kubelet
	wanted := checkedOnV2
	// systemd enables all but hugetlb once the runtime starts, or a kubelet whose unit has Delegate=.
	if !s.node.Runtime.Running || s.kubeletDelegates() {
		wanted = []string{"hugetlb"}
	}
	podParent := cgroupfs.Driver(k.NextDriver.Or(node.Systemd)).Path(k.Next.CgroupRoot.Or("/"))
	var dropped []node.MissingController
	for _, controller := range s.tree.dropped(r.cgroup, wanted) {
		// Before it looks at a reserved cgroup, the kubelet makes its pod root, and enables everything on the way there.
		if r.key != cgroupRootKey && node.IsWithin(podParent, controller.DroppedAt) {
			continue
		}
		if !s.isLeftUndone(s.tree.Reader, k.Preparation.Enables(s.tree.mount, controller.DroppedAt, controller.Name)) {
			continue
		}
		controller.NeededBy, controller.NeededIn = r.key, r.cgroup
		dropped = append(dropped, controller)
	}
	return dropped
}
