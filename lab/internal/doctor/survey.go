package doctor

import "testing"

// Cgroup is an entry of "tree" or "who".
type Cgroup struct {
	Path         string `json:"path"`
	Kind         string `json:"kind"`
	Unit         string `json:"unit"`
	SystemdOwned *bool  `json:"systemdOwned"`
	Pod          Pod    `json:"pod"`
	Container    struct {
		ID         string `json:"id"`
		Name       string `json:"name"`
		OutsidePod bool   `json:"outsidePod"`
	} `json:"container"`
	MemoryBytes *int64   `json:"memoryBytes"`
	SwapBytes   *int64   `json:"swapBytes"`
	Children    []Cgroup `json:"children"`
}

// PodSwap is a pod in the output of "swap".
type PodSwap struct {
	Pod
	VolumeBytes int64           `json:"volumeBytes"`
	Containers  []ContainerSwap `json:"containers"`
}

// ContainerSwap is a container in the output of "swap".
type ContainerSwap struct {
	Name               string `json:"name"`
	LimitBytes         Limit  `json:"limitBytes"`
	ExpectedLimitBytes Limit  `json:"expectedLimitBytes"`
	Rule               string `json:"rule"`
}

// Limit is a limit's JSON: a number, "max" in quotes, or null.
type Limit string

// UnmarshalJSON implements json.Unmarshaler.
func (l *Limit) UnmarshalJSON(text []byte) error {
	*l = Limit(text)
	return nil
}

// NestedNode is an entry of the report's nestedNodes.
type NestedNode struct {
	KubeletPID int    `json:"kubeletPid"`
	Cgroup     string `json:"cgroup"`
}

// Counts are the totals of the eBPF programs.
type Counts struct {
	Events            int64 `json:"events"`
	DroppedEvents     int64 `json:"droppedEvents"`
	UnattributedPages int64 `json:"unattributedPages"`
}

// FullName is the pod's "namespace/name".
func (p Pod) FullName() string { return p.Namespace + "/" + p.Name }

// Container returns the pod's container of this name, or the zero value.
func (p PodSwap) Container(name string) ContainerSwap {
	for _, container := range p.Containers {
		if container.Name == name {
			return container
		}
	}
	return ContainerSwap{}
}

func output[T any](t testing.TB, d *Daemon, arguments string) T {
	t.Helper()
	return decode[T](t, []byte(d.guest.Run(t, "cgdoctor "+arguments+" --output json")))
}

// Tree runs "tree", and returns its cgroups by path.
func (d *Daemon) Tree(t testing.TB) map[string]Cgroup {
	t.Helper()
	byPath := map[string]Cgroup{}
	for queue := []Cgroup{output[struct{ Root Cgroup }](t, d, "tree").Root}; len(queue) > 0; queue = queue[1:] {
		byPath[queue[0].Path] = queue[0]
		queue = append(queue, queue[0].Children...)
	}
	return byPath
}

// Who runs "who" for something that must have one match.
func (d *Daemon) Who(t testing.TB, query string) Cgroup {
	t.Helper()
	matches := output[struct{ Matches []Cgroup }](t, d, "who '"+query+"'").Matches
	if len(matches) != 1 {
		t.Fatalf("who %s has the matches %+v, want one", query, matches)
	}
	return matches[0]
}

// Swap runs "swap", and returns its pods in their order.
func (d *Daemon) Swap(t testing.TB) []PodSwap {
	t.Helper()
	return output[struct{ Pods []PodSwap }](t, d, "swap").Pods
}

// NestedNodes runs a reporting command, whatever its verdict, and returns the
// nested nodes in its report.
func (d *Daemon) NestedNodes(t testing.TB, command string) []NestedNode {
	t.Helper()
	report := d.guest.Try(t, "cgdoctor "+command+" --output json").Stdout
	return decode[struct{ NestedNodes []NestedNode }](t, []byte(report)).NestedNodes
}

// Counts returns the totals of the daemon's eBPF programs, which must be loaded.
func (d *Daemon) Counts(t testing.TB) Counts {
	t.Helper()
	for _, source := range decode[struct{ Sources []struct{ Counts *Counts } }](t, d.Get(t, "/v1/report")).Sources {
		if source.Counts != nil {
			return *source.Counts
		}
	}
	t.Fatal("no source of the report has counts")
	return Counts{}
}
