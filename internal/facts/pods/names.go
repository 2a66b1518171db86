package pods

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// ContainerLogs holds a link for each container that the kubelet has started.
const ContainerLogs = "/var/log/containers"

const (
	// idKeyLength allows for a link's name being cut to 255 bytes, which can clip the id.
	idKeyLength = 12
	// timeGrain is more than the coarsest clock that file times come from.
	timeGrain = time.Second
)

type podName struct{ namespace, name string }

type containerName struct {
	podName
	container string
}

// Names is what the kubelet's files on disk say of its pods, with no need for
// an API server. It is never changed, so goroutines may share it.
type Names struct {
	pods       reading[map[string]podName]       // by UID
	containers reading[map[string]containerName] // by the start of the id
	resources  reading[map[resourceKey]resources]
	folders    reading[map[string]bool] // by UID
	// readAt is when the reading began, since boot.
	readAt time.Duration
}

// Pod returns a pod's "namespace/name", or "" if that is not known.
func (n Names) Pod(uid string) string {
	name, isKnown := n.pods.value[uid]
	if !isKnown {
		return ""
	}
	return name.namespace + "/" + name.name
}

// Container returns a container's name, or "" if that is not known.
func (n Names) Container(id string) string {
	return n.containers.value[id[:min(len(id), idKeyLength)]].container
}

// Names returns the names as they were last read.
func (t *Tracker) Names() Names { return t.names }

// kubeletFolders say where those files are.
type kubeletFolders struct{ podLogs, root string }

// refreshed returns the names as they are now. It reads only what has changed.
func (n Names) refreshed(files *host.Files, folders kubeletFolders, now time.Duration) Names {
	return Names{
		readAt:     now,
		pods:       n.pods.refreshed(files, folders.podLogs, readPodNames),
		containers: n.containers.refreshed(files, ContainerLogs, readContainerNames),
		resources:  n.resources.refreshed(files, folders.root+"/"+checkpointFile, readCheckpoint),
		folders:    n.folders.refreshed(files, folders.root+"/pods", readPodFolders),
	}
}

// reading is what one file or folder gave.
type reading[T any] struct {
	value T
	err   error

	path string
	// modified is zero if it cannot show whether the file has changed since.
	modified time.Time
}

func (last reading[T]) refreshed(files *host.Files, path string, read func(*host.Files, string) (T, error)) reading[T] {
	info, err := files.Stat(path)
	if err != nil {
		return reading[T]{path: path, err: err}
	}
	if path == last.path && !last.modified.IsZero() && last.modified.Equal(info.ModTime()) {
		return last
	}
	next := reading[T]{path: path}
	atRest := time.Since(info.ModTime()).Abs() > timeGrain // else a change in the same tick would leave no trace
	if next.value, next.err = read(files, path); next.err == nil && atRest {
		next.modified = info.ModTime()
	}
	return next
}

// readPodNames reads folders named NAMESPACE_POD_UID.
func readPodNames(files *host.Files, folder string) (map[string]podName, error) {
	entries, err := files.ReadDir(folder)
	names := map[string]podName{}
	for _, entry := range entries {
		if fields := strings.SplitN(entry.Name(), "_", 3); len(fields) == 3 {
			names[fields[2]] = podName{namespace: fields[0], name: fields[1]}
		}
	}
	return names, err
}

// readContainerNames reads links named POD_NAMESPACE_CONTAINER-ID.log.
func readContainerNames(files *host.Files, folder string) (map[string]containerName, error) {
	entries, err := files.ReadDir(folder)
	names := map[string]containerName{}
	for _, entry := range entries {
		fields := strings.SplitN(strings.TrimSuffix(entry.Name(), ".log"), "_", 3)
		if len(fields) != 3 {
			continue
		}
		pod, rest := podName{namespace: fields[1], name: fields[0]}, fields[2]
		if dash := strings.LastIndexByte(rest, '-'); dash > 0 && len(rest) > dash+idKeyLength {
			names[rest[dash+1:][:idKeyLength]] = containerName{podName: pod, container: rest[:dash]}
		}
	}
	return names, err
}

// SetNames takes names that FollowNames sent, and reports whether they change anything.
func (t *Tracker) SetNames(names Names) bool {
	changed := !slices.Equal(t.names.failures(), names.failures())
	t.names = names
	if t.poll != nil {
		t.poll.renamed = true
	}
	for _, p := range t.pods {
		if !p.takeNames(names) {
			continue
		}
		// A name says that the container has started, and so has its limits. What
		// was read before that may be from the moment when it had none.
		changed = true
		t.read(p)
	}
	return changed
}

// failures tells, for each of the three sources, why it could not be read.
func (n Names) failures() []string {
	return []string{fmt.Sprint(n.pods.err), fmt.Sprint(n.containers.err), fmt.Sprint(n.resources.err)}
}

// takeNames reports whether the pod learned anything. It forgets nothing, since
// a cgroup can outlive its logs, and a finding must keep its subject to the end.
func (p *pod) takeNames(names Names) (learned bool) {
	name := cmp.Or(p.name, names.pods.value[p.owner.PodUID])
	for _, c := range p.containers {
		logged := names.containers.value[c.ID[:idKeyLength]]
		name = cmp.Or(name, logged.podName)
		if c.Name == "" && logged.container != "" {
			c.Name, learned = logged.container, true
		}
		spec, checkpointed := names.resources.value[resourceKey{p.owner.PodUID, c.Name}]
		if checkpointed && (spec.request != c.MemoryRequest || spec.limit != c.OwnMemoryLimit) {
			c.MemoryRequest, c.OwnMemoryLimit, learned = spec.request, spec.limit, true
		}
	}
	learned = learned || name != p.name
	p.name = name
	return learned
}
