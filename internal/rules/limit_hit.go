package rules

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.LimitHit, Area: node.CgroupArea, MessageID: "a3e69d277fc34d8aab4baef0daf3e311",
		Severity: "warning for a limit that the node sets; info for a pod's own",
		Meaning: "A process was OOM-killed at a memory limit, or a pids limit refused a fork. The daemon keeps the finding " +
			"for ten minutes after the last time. A single check cannot tell when it happened, so it reports a limit " +
			"of the node only while 90% of it is in use.",
		Fix: "Raise the limit where the finding says it is set, or make the workload use less.",
	},
	order:     144,
	dependsOn: []node.Topic{node.Containers, node.LimitCounters},
	check:     checkLimitHit,
})

const (
	// hitWindow is how long the daemon reports a hit after its counter last rose.
	hitWindow = 10 * time.Minute
	// nearLimit is the share of a limit from which a cgroup will soon hit it again.
	nearLimit = 0.9
)

func roseRecently(n *node.Node, roseAt time.Time) bool {
	return !roseAt.IsZero() && n.Time.Sub(roseAt) < hitWindow
}

// isCurrent tells a hit that matters now from a count that may be months old.
func isCurrent(n *node.Node, hit node.LimitHit) bool {
	switch {
	case roseRecently(n, hit.RoseAt):
		return true
	case hit.Pod != nil && hit.Resource == node.Memory:
		return !n.Usage.Hits.Dated // a single check takes any kill in the pod's life, since that is only info
	}
	return float64(hit.Used.Or(0)) >= nearLimit*float64(hit.Limit.Or(node.NoLimit))
}

// victimsOf returns the pods that were killed at a limit above them.
func victimsOf(n *node.Node, hit node.LimitHit) (victims []string) {
	if hit.Victim != "" {
		return []string{hit.Victim}
	}
	for _, pod := range n.Usage.Hits.Bystanders {
		isRecent := !n.Usage.Hits.Dated || roseRecently(n, pod.RoseAt)
		if hit.HoldsPods && isRecent {
			victims = append(victims, pod.Subject)
		}
	}
	return victims
}

func checkLimitHit(n *node.Node) answer {
	reply := clearIf(n.Tree.Known)
	for _, hit := range withRecordedKills(n) {
		if !isCurrent(n, hit) {
			continue
		}
		f := Finding{Subject: hit.Cgroup, Severity: warning, Cgroup: hit.Cgroup, Unit: unitOf(n, hit.Cgroup)}
		where := hit.Cgroup
		if hit.Pod != nil {
			pod := n.Tree.Find(hit.Pod.Cgroup)
			if pod == nil {
				continue
			}
			f = podFinding(n, pod, hit.Cgroup)
			f.Area = node.WorkloadArea
			where = "pod " + f.Pod
		}
		if !hit.RoseAt.IsZero() {
			f.Until = hit.RoseAt.Add(hitWindow)
		}
		setBy := limitSetter(n, hit)
		if hit.Resource == node.Pids {
			f.Summary = "a pids limit has refused " + count(int(hit.Times), "fork") + " in " + where
			f.Evidence = []Evidence{evidence("limit", "%s may have %d processes and threads, and has %d", holder(hit), hit.Limit.Or(0), hit.Used.Or(0))}
		} else {
			describeKills(n, hit, &f)
		}
		if victims := victimsOf(n, hit); len(victims) > 0 {
			f.Evidence = append(f.Evidence, evidence("victims", "%s", strings.Join(victims[:min(len(victims), 5)], ", ")))
		}
		f.Evidence = append(f.Evidence, evidence("set by", "%s", setBy))
		if hit.Tmpfs == nil {
			f.Plan.Merge(plan.Plan{Remedies: []node.Remedy{raiseLimit(where, setBy)}})
		}
		reply = reply.and(raised(f))
	}
	return reply
}

func raiseLimit(user, setBy string) node.Remedy {
	return advice("make %s use less, or raise the limit, which is set by %s", user, setBy)
}

func holder(hit node.LimitHit) string {
	switch {
	case hit.Container != "":
		return "container " + hit.Container
	case hit.Pod != nil:
		return "the pod"
	}
	return hit.Cgroup
}

func describeKills(n *node.Node, hit node.LimitHit, f *Finding) {
	limit := fmt.Sprintf("%s has a limit of %s", holder(hit), hit.Limit)
	if hit.Gone {
		limit = "it was the limit of a container that has ended"
	}
	f.Evidence = []Evidence{evidence("limit", "%s; the kernel counts %s", limit, count(int(hit.Times), "OOM kill"))}
	f.Summary = killSummary(hit, f.Pod)
	if hit.Pod != nil {
		f.Severity = info
	}
	if hit.Tmpfs != nil { // to kill fewer processes would free none of that
		f.Summary += tmpfsCause(hit.Tmpfs)
		f.Evidence = append(f.Evidence, Evidence{"memory", describeParts(hit.Tmpfs)})
		f.Plan.Remedies = []node.Remedy{advice(tmpfsAdvice)}
		return
	}
	if !hit.WholeContainer {
		return
	}
	f.Evidence = append(f.Evidence, evidence("group", "the kernel killed every process of the container (memory.oom.group)"))
	keep := "to kill only one process, set \"singleProcessOOMKill: true\" in the kubelet's config"
	if version := n.Kubelet.Version; version.Known() && !version.AtLeast(1, 32) {
		keep += ", from kubelet 1.32"
	}
	f.Plan.Notes = []string{keep}
}

func killSummary(hit node.LimitHit, pod string) string {
	times := ""
	if hit.Times > 1 {
		times = fmt.Sprintf(" %d times", hit.Times)
	}
	switch {
	case hit.Pod == nil:
		return fmt.Sprintf("a process was OOM-killed%s at the %s limit of %s", times, hit.Limit, hit.Cgroup)
	case hit.Gone:
		return fmt.Sprintf("a container of %s was OOM-killed%s at its memory limit", pod, times)
	case hit.Container == "":
		return fmt.Sprintf("a container of %s was OOM-killed%s at the pod's %s limit", pod, times, hit.Limit)
	}
	return fmt.Sprintf("container %s of %s was OOM-killed%s at its %s limit", hit.Container, pod, times, hit.Limit)
}

// limitSetter names where a limit comes from, by the cgroup that has it.
func limitSetter(n *node.Node, hit node.LimitHit) string {
	k := &n.Kubelet
	setting := func(key string) string { return key + " (" + k.Current.Settings.Get(key).Source() + ")" }
	entry := map[node.Resource]string{node.Memory: ".memory", node.Pids: ".pid"}[hit.Resource]
	isReserved := func(name node.Setting[string]) bool {
		return name.Or("") != "" && (name.Is(hit.Cgroup) || cgroupfs.Systemd.Path(strings.TrimSuffix(name.Or(""), ".slice")) == hit.Cgroup)
	}
	switch pids := n.Runtime.Current.PidsLimit; {
	case hit.Pod != nil && hit.Resource == node.Memory:
		return "resources.limits in the pod's own spec"
	case hit.Container != "" && n.Runtime.Name == node.CRIO && (pids.Known() || hit.Limit.Is(1024)):
		return "CRI-O's pids_limit (" + cmp.Or(pids.Place.String(), "its default") + ")"
	case hit.Container != "":
		return "the runtime, or by DefaultTasksMax in /etc/systemd/system.conf"
	case hit.Pod != nil:
		return "the kubelet's " + setting("podPidsLimit")
	case hit.Cgroup == "/":
		return "the container around this node, on the outer host"
	case hit.Cgroup == n.PodRoot:
		return "node allocatable: the machine's total, minus the kubelet's " + setting("kubeReserved"+entry) + " and " + setting("systemReserved"+entry)
	case isReserved(k.Current.KubeReservedCgroup):
		return "the kubelet's " + setting("kubeReserved"+entry)
	case isReserved(k.Current.SystemReservedCgroup):
		return "the kubelet's " + setting("systemReserved"+entry)
	case strings.HasPrefix(hit.Cgroup, n.PodRoot+"/") && n.PodRoot != "":
		return "the kubelet's " + setting("qosReserved.memory")
	}
	directive := map[node.Resource]string{node.Memory: "MemoryMax=", node.Pids: "TasksMax="}[hit.Resource]
	unit := cmp.Or(unitOf(n, hit.Cgroup), hit.Cgroup)
	if path.Ext(hit.Cgroup) == ".service" {
		unit = path.Base(hit.Cgroup) // it may have ended before it was listed as active
	}
	return directive + " of " + unit + atPlace(hit.SetAt)
}
