package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.WorkloadBlindToLimit, Area: node.WorkloadArea, MessageID: "80fb77e45532421fb78514689ec0c490",
		Severity: "warning",
		Meaning: "Java, Node.js or .NET cannot see its container's memory limit, or will not on cgroup v2. It sizes its " +
			"heap for the whole machine, and is killed as the heap grows.",
		Fix: "Set the heap size in the pod's spec, or rebuild the image on a newer release.",
	},
	order:     165,
	dependsOn: []node.Topic{node.Containers},
	check:     checkWorkloadBlindToLimit,
})

func checkWorkloadBlindToLimit(n *node.Node) answer {
	reply := clearIf(n.Tree.Known)
	const what = "whether a container's language runtime sees its memory limit"
	unversioned := 0
	for i, w := range n.Workloads.Processes {
		if w.Unread != "" {
			reply = reply.and(unknown(blocking(what, "the files of a process of "+string(w.Language)+": "+w.Unread)))
			continue
		}
		// Launchers and probes run beside the program that matters, and take no options.
		sameRuntime := func(other node.Workload) bool { return other.Container == w.Container && other.Language == w.Language }
		hasHeapSize := func(other node.Workload) bool { return other.HeapIsSet && sameRuntime(other) }
		limitBinds := w.MemoryLimit.Or(node.NoLimit) < cmp.Or(n.System.Swap.MemoryBytes, node.NoLimit)
		if !limitBinds || slices.ContainsFunc(n.Workloads.Processes, hasHeapSize) {
			continue
		}
		if !w.Version.Known() {
			if !slices.ContainsFunc(n.Workloads.Processes[:i], sameRuntime) {
				unversioned++
			}
			continue
		}
		if cause := blindnessOf(n, w, n.System.NextMode); cause.why != "" && heapCanReachLimit(w, n.System.Swap.MemoryBytes) {
			reply = reply.and(blindWorkload(n, w, cause))
		}
	}
	if unversioned > 0 {
		why := "not checked in " + count(unversioned, "container") + ", whose files do not show the runtime's version"
		reply.gaps = append(reply.gaps, node.Gap{What: what, Why: why})
	}
	return reply
}

func blindWorkload(n *node.Node, w node.Workload, cause blindness) answer {
	for _, pod := range n.Tree.Pods {
		if !strings.HasPrefix(w.Container, pod.Cgroup+"/") && !slices.Contains(n.Tree.Notable, pod) {
			continue
		}
		i := slices.IndexFunc(pod.Containers, func(c node.Container) bool { return c.Cgroup == w.Container && c.Alive })
		if i < 0 {
			continue
		}
		name := pod.Containers[i].Label()
		f := podFinding(n, pod, w.Container)
		f.Summary = fmt.Sprintf("%s in pod %s cannot see its memory limit, and sizes its heap for the machine", w.Language, f.Pod)
		if blindnessOf(n, w, n.System.Mode).why == "" {
			f.Summary = fmt.Sprintf("%s in pod %s will stop seeing its memory limit on cgroup v2", w.Language, f.Pod)
		}
		f.Evidence = []Evidence{
			evidence("runtime", "container %s runs %s %s with a limit of %s and no heap size", name, w.Language, releaseName(w), w.MemoryLimit),
			evidence("cause", "%s", cause.why),
		}
		f.Plan = plan.Plan{
			Remedies: []node.Remedy{advice("in container %s of %s, %s", name, f.Pod, cause.fix)},
			Alternatives: []plan.Alternative{{
				Purpose: "to keep the image", Safer: true,
				Remedy: advice("%s in container %s of %s", heapSetting(w), name, f.Pod),
			}},
		}
		return raised(f)
	}
	return answer{} // it has ended, or is a nested node's
}

// heapCanReachLimit holds the default heap, as sized for the machine, against what heapSetting would allow it.
func heapCanReachLimit(w node.Workload, machine uint64) bool {
	const gibibyte = 1 << 30
	var heap uint64
	switch {
	case machine == 0, w.HeapShareIsSet, w.Language == node.DotNet:
		return true
	case w.Language == node.Java:
		heap = min(machine/4, 32*gibibyte)
	case machine >= 15*gibibyte:
		heap = 4 * gibibyte
	default:
		heap = min(machine/2, 2*gibibyte)
	}
	return heap > w.MemoryLimit.Or(0)/4*3
}

// heapSetting leaves a quarter of the limit for what is not heap.
func heapSetting(w node.Workload) string {
	limit := w.MemoryLimit.Or(0)
	switch w.Language {
	case node.Java:
		return fmt.Sprintf("add -Xmx%dm to JAVA_TOOL_OPTIONS", limit/4*3>>20)
	case node.NodeJS:
		return fmt.Sprintf("add --max-old-space-size=%d to NODE_OPTIONS", limit/4*3>>20)
	}
	return fmt.Sprintf("set COMPlus_GCHeapHardLimit to 0x%X", limit/4*3)
}

func releaseName(w node.Workload) string {
	if w.Language == node.Java && w.Version.Major <= 8 {
		return fmt.Sprintf("%du%d", w.Version.Major, w.Version.Patch)
	}
	return fmt.Sprintf("%d.%d.%d", w.Version.Major, w.Version.Minor, w.Version.Patch)
}

// blindness is why a runtime cannot see its limit. It is zero for one that can.
type blindness struct{ why, fix string }

func blindnessOf(n *node.Node, w node.Workload, mode cgroupfs.Mode) blindness {
	onV2 := mode == cgroupfs.V2
	switch w.Language {
	case node.Java:
		var strays []string
		if n.System.Mode == cgroupfs.V2 { // on any other node, a move to v2 takes them away
			strays = n.Workloads.ControllersOnV1
		}
		return javaBlindness(w, onV2, n.Workloads.UnlistedControllers, strays)
	case node.NodeJS:
		return nodeBlindness(w, onV2)
	}
	if onV2 && !w.Version.AtLeast(5, 0) {
		return blindness{".NET reads cgroup v2 only from 5.0", "move to .NET 5.0 or later"}
	}
	return blindness{}
}

func nodeBlindness(w node.Workload, onV2 bool) blindness {
	const fix = "move to Node.js 20.3 or later"
	// These two releases had libuv 1.46, which the next took back.
	hadNewLibuv := w.Version == node.Version{Major: 18, Minor: 18} || w.Version == node.Version{Major: 18, Minor: 18, Patch: 1}
	switch {
	case !w.Version.AtLeast(12, 7):
		return blindness{"Node.js reads a memory limit only from 12.7", fix}
	case !onV2, w.Libuv.AtLeast(1, 45):
	case w.Libuv.Known():
		why := fmt.Sprintf("its libuv is %s, and reads cgroup v2 only from 1.45", w.Libuv)
		return blindness{why, "move to a base image with libuv 1.45 or later"}
	case !w.Version.AtLeast(20, 3) && !hadNewLibuv:
		return blindness{"Node.js reads cgroup v2 only from 20.3", fix}
	}
	return blindness{}
}

// javaFix says which releases have a change: all from one on, and of some older ones those from an update on.
type javaFix struct {
	from    int
	updates map[int]int
}

func (f javaFix) in(v node.Version) bool {
	update, backported := f.updates[v.Major]
	return v.Major >= f.from || (backported && v.Patch >= update)
}

var (
	javaReadsV1   = javaFix{10, map[int]int{8: 191}}
	javaReadsV2   = javaFix{15, map[int]int{8: 372, 11: 16}}
	openJ9ReadsV2 = javaFix{19, map[int]int{8: 345, 11: 16, 17: 4, 18: 2}}
	// JDK-8347129, and JDK-8349988. OpenJDK has the first from 11.0.30 and 17.0.18.
	// Microsoft's backports are one update older, so that update raises no alarm.
	javaNeedsNoCpusetRow = javaFix{24, map[int]int{8: 452, 11: 29, 17: 17, 21: 7}}
	javaNeedsNoRows      = javaFix{25, map[int]int{8: 502, 11: 32, 17: 20, 21: 10}}
)

// javaBlindness takes the controllers that /proc/cgroups lacks, and those that it has on v1 although the node is on v2.
func javaBlindness(w node.Workload, onV2 bool, unlisted, strays []string) blindness {
	fix, needed := "move to Java 8u372, 11.0.16, 17.0.4 or later", javaNeedsNoRows
	if len(unlisted)+len(strays) > 0 {
		fix = "move to Java 8u512, 11.0.32, 17.0.20, 21.0.10, 25 or later"
	}
	if slices.Equal(unlisted, []string{"cpuset"}) {
		needed = javaNeedsNoCpusetRow
	}
	switch {
	case w.ReadsV1Limit && !onV2 && w.Version.Major <= 10:
	case w.IgnoresContainer:
		return blindness{"it was started with -XX:-UseContainerSupport", "remove -XX:-UseContainerSupport"}
	case w.OpenJ9 && onV2 && !openJ9ReadsV2.in(w.Version):
		return blindness{"OpenJ9 reads cgroup v2 only from 8u345, 11.0.16 and 17.0.4", fix}
	case w.OpenJ9:
	case !javaReadsV1.in(w.Version):
		return blindness{"Java reads a memory limit by default only from 8u191 and 10", fix}
	case onV2 && !javaReadsV2.in(w.Version):
		return blindness{"Java reads cgroup v2 only from 8u372, 11.0.16 and 15", fix}
	case onV2 && len(unlisted) > 0 && !needed.in(w.Version):
		why := "/proc/cgroups does not list " + strings.Join(unlisted, " or ") + ", so this Java assumes that the kernel has no cgroups"
		return blindness{why, fix}
	case len(strays) > 0 && !javaNeedsNoRows.in(w.Version):
		why := "something has mounted " + strings.Join(strays, " and ") + " as a v1 hierarchy, so this Java assumes that the node is on cgroup v1"
		return blindness{why, fix}
	}
	return blindness{}
}
