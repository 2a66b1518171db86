package rules

import (
	"cmp"
	"slices"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// withRecordedKills corrects the counters by the daemon's records. On v1 a counter goes with
// its container, and does not say whose limit was reached.
func withRecordedKills(n *node.Node) []node.LimitHit {
	if len(n.Usage.Kills) == 0 {
		return n.Usage.Hits.All
	}
	recorded := recordedHits(n)
	isRefuted := func(hit node.LimitHit) bool {
		if hit.Resource != node.Memory || hit.Pod == nil {
			return false
		}
		wasOwnLimit := slices.ContainsFunc(recorded, func(other node.LimitHit) bool { return other.Pod != nil && other.Pod.Cgroup == hit.Pod.Cgroup })
		wasKilled := slices.ContainsFunc(n.Usage.Kills, func(kill report.Kill) bool { return kill.Victim != nil && node.IsWithin(kill.Cgroup, hit.Pod.Cgroup) })
		return n.System.Mode != cgroupfs.V2 && wasKilled && !wasOwnLimit
	}
	hits := slices.DeleteFunc(slices.Clone(n.Usage.Hits.All), isRefuted)
	for _, record := range recorded {
		i := slices.IndexFunc(hits, func(hit node.LimitHit) bool {
			isSamePod := hit.Pod != nil && record.Pod != nil && hit.Pod.Cgroup == record.Pod.Cgroup
			return hit.Resource == node.Memory && (isSamePod || hit.Cgroup == record.Cgroup)
		})
		if i < 0 {
			hits = append(hits, record)
			continue
		}
		record.Times = max(record.Times, hits[i].Times)
		record.SetAt = hits[i].SetAt
		hits[i] = record
	}
	return hits
}

// recordedHits has one entry for each pod, and for each limit that can strike a pod, the kubelet or the runtime.
func recordedHits(n *node.Node) (hits []node.LimitHit) {
	for _, kill := range recentKills(n, report.KilledAtLimit) {
		if kill.Victim == nil { // it was made from the counters
			continue
		}
		cgroup := cmp.Or(kill.Limit.Cgroup, "/")
		hit := node.LimitHit{Resource: node.Memory, Cgroup: cgroup, Limit: kill.Limit.Bytes, Times: 1, RoseAt: kill.Time}
		i := slices.IndexFunc(n.Tree.Pods, func(pod *node.Pod) bool { return node.IsWithin(cgroup, pod.Cgroup) })
		switch {
		case i >= 0:
			hit.Pod = n.Tree.Pods[i]
			hit.WholeContainer = kill.WholeCgroup
			if cgroup != hit.Pod.Cgroup {
				hit.Container = kill.Container
			}
			if isMostlyTmpfs(kill.Memory) {
				hit.Tmpfs = kill.Memory
			}
		case node.IsWithin(n.PodRoot, cgroup):
			hit.Victim = kill.Subject()
		case !node.IsWithin(n.Kubelet.Cgroup, cgroup) && !node.IsWithin(n.Runtime.Cgroup, cgroup):
			continue // another service's limit is its own business
		}
		earlier := slices.IndexFunc(hits, func(other node.LimitHit) bool {
			return other.Cgroup == cgroup || (hit.Pod != nil && other.Pod == hit.Pod)
		})
		if earlier < 0 {
			hits = append(hits, hit)
		} else {
			hit.Times += hits[earlier].Times
			hits[earlier] = hit
		}
	}
	return hits
}
