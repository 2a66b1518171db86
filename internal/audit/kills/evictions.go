package kills

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/audit"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
)

// longestLookBack covers a soft eviction's grace period, and bounds the log that one reading goes through.
const longestLookBack = 10 * time.Minute

// These match the kubelet's lines at its default verbosity: as text, as JSON, and as it wrote them before 1.21.
var (
	mustEvict = regexp.MustCompile(`must evict pod\(s\) to reclaim(?:.*resourceName"?[=:]"| )([\w./-]+)`)
	evicted   = regexp.MustCompile(`[Ee]viction manager: pod (?:\S+ )?(?:is evicted successfully|failed to evict)`)
	podName   = regexp.MustCompile(`pod="(?P<namespace>[^/"]+)/(?P<name>[^"]+)"|` +
		`"pod":\{"name":"(?P<name>[^"]+)","namespace":"(?P<namespace>[^"]+)"|manager: pod (?P<name>[^_ ]+)_(?P<namespace>[^( ]+)\(`)
)

var errNoUnit = errors.New("the kubelet has no unit whose journal could be read")

// signalsOf has the eviction signals of each resource that the kubelet reclaims.
var signalsOf = map[string][]string{
	"memory":            {"memory.available"},
	"pids":              {"pid.available"},
	"ephemeral-storage": {"nodefs.available", "imagefs.available", "containerfs.available"},
	"inodes":            {"nodefs.inodesFree", "imagefs.inodesFree", "containerfs.inodesFree"},
}

// evictionLog is how far the kubelet's log has been read.
type evictionLog struct {
	readUntil time.Time
	// resource is the one that the kubelet was last about to reclaim.
	resource string
}

// take returns the eviction that a line ends, if it does.
func (l *evictionLog) take(line string) (pod, resource string, isEviction bool) {
	if !strings.Contains(line, "viction manager: ") {
		return "", "", false
	}
	if match := mustEvict.FindStringSubmatch(line); match != nil {
		l.resource = match[1]
	}
	if strings.Contains(line, "unable to evict any pods") {
		l.resource = ""
	}
	match := podName.FindStringSubmatchIndex(line)
	if match == nil || !evicted.MatchString(line) {
		return "", "", false
	}
	resource = l.resource
	l.resource = ""
	return string(podName.ExpandString(nil, "$namespace/$name", line, match)), resource, true
}

// ReadEvictions records those that the kubelet has logged since the last call. The kernel sees an eviction as an ordinary stop.
func (r *Recorder) ReadEvictions(ctx context.Context, journal ask.Journal) error {
	view := r.View()
	unit := view.Node.Kubelet.Unit.Name
	if unit == "" || view.Hierarchy == nil {
		return errNoUnit
	}
	since := r.evictions.readUntil
	if oldest := time.Now().Add(-longestLookBack); since.Before(oldest) {
		since = oldest
	}
	args := []string{"--boot", ask.Since(since), "_SYSTEMD_UNIT=" + unit}
	return journal.ReadJournal(ctx, args, func(entry ask.JournalEntry) bool {
		at := entry.Time()
		if !at.After(since) {
			return true
		}
		r.evictions.readUntil = at
		if pod, resource, isEviction := r.evictions.take(entry.Get("MESSAGE")); isEviction {
			r.publish(r.describeEviction(view, at, pod, resource))
		}
		return true
	})
}

func (r *Recorder) describeEviction(view audit.View, at time.Time, pod, resource string) *record {
	eviction := &report.Eviction{Resource: resource, Thresholds: map[string]report.Value{}}
	made := &record{Kill: report.Kill{Time: at, Cause: report.Evicted, Pod: pod, Eviction: eviction}, context: rules.KillContext{Node: view.Node}}
	made.Cgroup = r.departures.cgroupOf(pod, at, view.Node.Tree.Pods)
	k := &view.Node.Kubelet
	signals := signalsOf[resource]
	for _, signal := range signals {
		for _, key := range []string{"evictionHard." + signal, "evictionSoft." + signal} {
			if s := node.Loaded(k.Program, k.Current.Settings.Get(key)); s.Or("") != "" {
				eviction.Thresholds[key] = report.Value{Value: s.String(), From: s.From, Path: s.Place.Path, Line: s.Place.Line, Note: s.Note}
			}
		}
	}
	if len(signals) == 1 {
		eviction.Signal = signals[0]
	}
	if b := &view.Node.Usage.Memory; resource == "memory" {
		// The log does not say which of the two signals it was. Both move with the pods, so the lower one now was the lower one then.
		if b.PodsAvailable().Or(node.NoLimit) < node.Less(b.KubeletAvailable()+b.Hard.Bytes, max(b.Hard.Bytes, b.Soft.Bytes)) {
			eviction.Signal = "allocatableMemory.available"
		}
		made.Grew = r.growth.most("/", b.Total, at)
	}
	return made
}
