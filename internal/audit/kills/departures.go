package kills

import (
	"slices"
	"sync"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// maxDepartures is more pods than leave a node between an eviction and the reading of its log line.
const maxDepartures = 512

// departures are the pods that have left the node lately. The kubelet's log
// gives only an evicted pod's name, and by then the pod is usually gone.
type departures struct {
	mu     sync.Mutex
	recent []departure
}

type departure struct {
	subject, cgroup string
	at              time.Time
}

func (d *departures) add(pods []*node.Pod, at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, pod := range pods {
		d.recent = append(d.recent, departure{subject: pod.Subject(), cgroup: pod.Cgroup, at: at})
	}
	d.recent = slices.Delete(d.recent, 0, max(0, len(d.recent)-maxDepartures))
}

// cgroupOf returns the cgroup of the pod that was evicted at a time, or "" if that is not known. A StatefulSet
// uses a name again, so it takes the pod that left nearest to that time. One that is present leaves now at the earliest.
func (d *departures) cgroupOf(subject string, evicted time.Time, present []*node.Pod) (cgroup string) {
	d.mu.Lock()
	candidates := slices.Clone(d.recent)
	d.mu.Unlock()
	now := time.Now()
	for _, pod := range present {
		candidates = append(candidates, departure{subject: pod.Subject(), cgroup: pod.Cgroup, at: now})
	}
	nearest := longestLookBack
	for _, candidate := range candidates {
		if distance := candidate.at.Sub(evicted).Abs(); candidate.subject == subject && distance < nearest {
			cgroup = candidate.cgroup
			nearest = distance
		}
	}
	return cgroup
}
