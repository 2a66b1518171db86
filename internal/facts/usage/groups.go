package usage

import (
	"path"
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// maxServices bounds the work on a node that leaks units.
const maxServices = 512

// Groups returns the node's pods, and then what runs outside them: each service, and any other cgroup as a whole.
func Groups(in Input) []node.Group { return in.begin().groups() }

func (r reading) groups() []node.Group {
	var groups []node.Group
	for _, pod := range r.node.Tree.Pods {
		groups = append(groups, node.Group{Subject: pod.Subject(), Cgroup: pod.Cgroup, Pod: pod})
	}
	return append(groups, r.servicesIn("/", nil)...)
}

// servicesIn adds those below a cgroup. It passes over one that cannot be listed, since no finding rests on its being complete.
func (r reading) servicesIn(parent string, services []node.Group) []node.Group {
	entries, _ := r.files.ReadDir(path.Join(r.hierarchy.Main.Point, parent))
	for _, entry := range entries {
		if !entry.IsDir() || len(services) == maxServices {
			continue
		}
		name := entry.Name()
		cgroup := path.Join(parent, name)
		_, isOfPods := r.hierarchy.Identify(cgroup)
		isSliceOfServices := path.Ext(name) == ".slice" && name != "user.slice"
		switch {
		case isOfPods, slices.Contains([]string{".mount", ".socket", ".swap"}, path.Ext(name)):
		case isSliceOfServices, node.IsWithin(r.node.PodRoot, cgroup):
			services = r.servicesIn(cgroup, services)
		default:
			services = append(services, node.Group{Subject: name, Cgroup: cgroup})
		}
	}
	return services
}

// UnitLimit returns the line of a unit's files that sets a limit on its cgroup, or the zero Place. Each key is a name for that limit.
func UnitLimit(files *host.Files, cgroup string, keys ...string) node.Place {
	limit, _ := unitfile.Limit(files, path.Base(cgroup), keys...) // the line only adds to what is said of the limit
	return limit.Place
}
