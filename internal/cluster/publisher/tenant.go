package publisher

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// Anyone in a pod's namespace may read its Events. So their text is built here,
// from chosen fields, and not from the daemon's evidence: that names other
// tenants' pods and processes, and the people who log in to the node.

const otherTenant = "a pod in another namespace"

// podName matches a word of the form "namespace/name", but no part of an absolute path.
var podName = regexp.MustCompile(`(?:^|[\s("])(?:pod )?([a-z0-9][a-z0-9-]*)/[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?`)

func (p pod) describeFinding(f report.Finding) string {
	text := fmt.Sprintf("%s: %s", f.ID, p.hideOtherTenants(f.Summary))
	if len(f.Actors) == 1 {
		text += ". Caused by " + p.describeActor(f.Actors[0])
	}
	return text
}

// hideOtherTenants guards the one sentence that is taken from the daemon.
func (p pod) hideOtherTenants(text string) string {
	return podName.ReplaceAllStringFunc(text, func(match string) string {
		if podName.FindStringSubmatch(match)[1] == p.namespace {
			return match
		}
		separator := strings.TrimSuffix(match, strings.TrimLeft(match, " \t\n\f\r(\""))
		return separator + otherTenant
	})
}

func (p pod) hitOwnLimit(k report.Kill) bool {
	if k.Limit == nil {
		return false
	}
	owner, _ := podOf(k.Pod, k.Limit.Cgroup)
	return owner == p
}

func (p pod) describeKill(k report.Kill) string {
	sentences := []string{p.describeCause(k)}
	if k.Victim != nil {
		sentences = append(sentences, "Killed process: "+k.Victim.Name)
	}
	if k.UsedBytes.Known() && !p.hitOwnLimit(k) {
		sentences = append(sentences, describeUse(k))
	}
	if k.Memory != nil {
		sentences = append(sentences, describeMemory(k.Memory))
	}
	if k.Grew != nil {
		sentences = append(sentences, "Memory use grew most in "+p.describeSubject(k.Grew.Subject))
	}
	return strings.Join(sentences, ". ")
}

func (p pod) describeCause(k report.Kill) string {
	victim := "a process of this pod"
	if k.Container != "" {
		victim = "container " + k.Container
	}
	switch {
	case p.hitOwnLimit(k):
		whose := "the pod's"
		if k.Limit.Cgroup == k.Cgroup && k.Container != "" {
			whose = "its"
		}
		if !k.Limit.Bytes.Known() {
			return fmt.Sprintf("%s was OOM-killed at %s memory limit", victim, whose)
		}
		return fmt.Sprintf("%s was OOM-killed at %s %s memory limit", victim, whose, k.Limit.Bytes)
	case k.Cause == report.KilledAtLimit:
		return victim + " was OOM-killed at a memory limit that the node's pods share, not at its own"
	case k.Cause == report.KilledByMachine:
		return victim + " was OOM-killed because the node ran out of memory"
	case k.Eviction != nil && k.Eviction.Resource != "":
		return "the kubelet evicted this pod because the node was low on " + k.Eviction.Resource
	case k.Cause == report.Evicted:
		return "the kubelet evicted this pod"
	case k.Killer != nil:
		return fmt.Sprintf("%s was killed with %s by %s", victim, k.Signal, p.describeActor(*k.Killer))
	}
	return victim + " was killed"
}

func describeUse(k report.Kill) string {
	switch {
	case k.OwnLimitBytes.Is(report.NoLimit):
		return fmt.Sprintf("It used %s, and has no limit of its own", k.UsedBytes)
	case k.OwnLimitBytes.Known():
		return fmt.Sprintf("It used %s of its own %s limit", k.UsedBytes, k.OwnLimitBytes)
	}
	return fmt.Sprintf("It used %s", k.UsedBytes)
}

func describeMemory(m *report.MemoryParts) string {
	tmpfs := "tmpfs"
	if len(m.Volumes) > 0 {
		tmpfs += " (volume " + strings.Join(m.Volumes, " or ") + ")"
	}
	return fmt.Sprintf("Memory: %s anonymous, %s %s, %s page cache, %s kernel", report.Measured(m.AnonymousBytes),
		report.Measured(m.TmpfsBytes), tmpfs, report.Measured(m.CacheBytes), report.Measured(m.KernelBytes))
}

func (p pod) describeActor(actor report.Actor) string {
	switch {
	case actor.Pod != "":
		return p.describeSubject(actor.Pod)
	case strings.HasSuffix(actor.Unit, ".service"):
		return p.describeSubject(actor.Unit)
	}
	return "a process on the node"
}

// describeSubject words a pod's "namespace/name", or a unit.
func (p pod) describeSubject(subject string) string {
	namespace, name, isPod := strings.Cut(subject, "/")
	switch {
	case isPod && namespace != p.namespace:
		return otherTenant
	case isPod && name == p.name:
		return "this pod"
	case isPod:
		return "pod " + subject
	case strings.HasSuffix(subject, ".service"):
		return "the node's " + subject
	}
	return "another workload on the node"
}
