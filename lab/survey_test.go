//go:build lab && labfull

package lab

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// testSurvey holds tree, who and swap to the kernel's files, on a NoSwap node
// with a pod that swaps, one that does not, and one outside its cgroup.
func testSurvey(t *testing.T, n *node.Node, d *doctor.Daemon, swapping, idle, stray node.Pod) {
	pid := n.PID(t, swapping)
	directory := n.MemoryCgroup(t, pid)
	cgroup, swapped := belowMount(directory), n.SwapBytes(t, directory)

	tree := d.Tree(t)
	app := tree[cgroup]
	if app.Kind != "container" || app.Pod.FullName() != swapping.Subject() || app.Container.Name != "app" || app.Container.OutsidePod ||
		app.Unit != path.Base(cgroup) || app.SystemdOwned == nil || !*app.SystemdOwned || app.MemoryBytes == nil || !near(app.SwapBytes, swapped) {
		t.Errorf("the tree has %+v for %s, which holds %d bytes of swap", app, cgroup, swapped)
	}
	expectEqual(t, "the kind of the pod root", tree["/kubepods.slice"].Kind, "pod-root")
	// On v2 the kubelet keeps replacing the stray, so it is missing at times.
	guest.Eventually(t, "the tree to show the stray container", func() error {
		for name, c := range d.Tree(t) {
			if strings.Contains(name, ":cri-containerd:") && c.Container.OutsidePod && c.Pod.FullName() == stray.Subject() &&
				c.SystemdOwned != nil && !*c.SystemdOwned {
				return nil
			}
		}
		return errors.New("it has none that is outside its pod and no unit's own")
	})

	for query, want := range map[string]string{
		strconv.Itoa(pid): cgroup, directory: cgroup, "containerd://" + app.Container.ID: cgroup, swapping.Subject(): path.Dir(cgroup),
	} {
		match := d.Who(t, query)
		expectEqual(t, "the cgroup of "+query, match.Path, want)
		expectEqual(t, "the pod of "+query, match.Pod.FullName(), swapping.Subject())
	}
	if first := d.Who(t, "1"); first.Kind != "host" || first.Pod.UID != "" {
		t.Errorf("PID 1 belongs to %+v", first)
	}

	limit := doctor.Limit("0")
	if n.Spec.Cgroup != guest.V2 {
		limit = "null"
	}
	table := d.Swap(t)
	rows := map[string]doctor.PodSwap{}
	for _, row := range table {
		if rows[row.FullName()] = row; row.SwapBytes == nil {
			t.Fatalf("the swap of %s is not known", row.FullName())
		}
	}
	if !slices.IsSortedFunc(table, func(a, b doctor.PodSwap) int { return int(*b.SwapBytes - *a.SwapBytes) }) {
		t.Errorf("the heaviest pod does not come first: %+v", table)
	}
	if row := rows[swapping.Subject()]; !near(row.SwapBytes, swapped) || row.VolumeBytes != 0 || row.Container("app").ExpectedLimitBytes != "0" {
		t.Errorf("the table has %+v for a pod with %d bytes of swap", row, swapped)
	}
	if row, found := rows[idle.Subject()]; !found || *row.SwapBytes != 0 || row.Container("app").LimitBytes != limit {
		t.Errorf("the table has %+v for a pod without swap", row)
	}
	if row, found := rows[inheritedVolume.pod.Subject()]; found && row.VolumeBytes < heldMiB<<20/2 {
		t.Errorf("the table has %+v for a pod whose volume is in swap", row)
	}

	text := n.Run(t, "cgdoctor tree; cgdoctor swap; cgdoctor who "+swapping.Subject())
	t.Log("\n" + text)
	expectMentions(t, "the text", text, swapping.Subject(), idle.Subject(), "pod root", "NoSwap")
	if strings.Contains(text, "\x1b") {
		t.Error("the text has colour, but goes to no terminal")
	}
}
