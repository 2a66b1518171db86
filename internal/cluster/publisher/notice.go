package publisher

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

const (
	// maxMessageBytes is the API server's limit for an Event.
	maxMessageBytes = 1024
	findingsPage    = "https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md"
)

// notice is one occurrence of something that people should see as an Event.
type notice struct {
	topic
	time time.Time
	// eventType is Warning or Normal.
	eventType string
	message   string
}

// topic is what notices have in common when they count as repeats of one Event.
type topic struct {
	// pod is zero for the node.
	pod    pod
	action action
	reason string
	// subject is the finding's, or the victim of the kill.
	subject string
}

// action fills the Event's field of that name.
type action string

const (
	diagnosed action = "Diagnosed"
	sawKill   action = "SawKill"
)

// pod identifies the pod that an Event is put on.
type pod struct{ namespace, name, uid string }

// podInCgroup matches the UID in a pod's cgroup. The systemd driver writes its dashes as underscores.
var podInCgroup = regexp.MustCompile(`[/-]pod([0-9a-f][0-9a-f_-]{31,35})(?:[./]|$)`)

// podOf reports false unless the subject is "namespace/name" and the cgroup gives the UID.
//
// A static pod's cgroup has the hash of its manifest, not the UID of its mirror
// pod. That is right: the kubelet's Events carry the hash too, and "kubectl
// describe" looks for it.
func podOf(subject, cgroup string) (pod, bool) {
	namespace, name, _ := strings.Cut(subject, "/")
	match := podInCgroup.FindStringSubmatch(cgroup)
	if match == nil || len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return pod{}, false
	}
	return pod{namespace: namespace, name: name, uid: strings.ReplaceAll(match[1], "_", "-")}, true
}

// findingNotices leaves out findings that do not count towards the verdict.
func findingNotices(event report.Event) []notice {
	f := event.Finding
	if !f.Alarming() {
		return nil
	}
	n := notice{
		topic: topic{action: diagnosed, reason: camelCase(f.ID), subject: f.Subject},
		time:  event.Time, eventType: corev1.EventTypeWarning,
	}
	link := fmt.Sprintf(". See %s#%s", findingsPage, f.ID)
	onPod, isOnPod := podOf(f.Pod, f.Cgroup)
	switch {
	case event.State == report.Cleared && isOnPod:
		return nil // most often the pod has gone
	case event.State == report.Cleared:
		n.reason += "Resolved"
		n.eventType = corev1.EventTypeNormal
		n.message = fit(fmt.Sprintf("resolved: %s (it was: %s", f.ID, f.Summary), ")")
	case isOnPod:
		n.pod = onPod
		n.message = fit(onPod.describeFinding(f), link)
	default:
		n.message = fit(describeFinding(f), link)
	}
	return []notice{n}
}

func describeFinding(f report.Finding) string {
	text := fmt.Sprintf("%s: %s", f.ID, f.Summary)
	if f.Change != nil {
		text += ". Cause: " + f.Change.What() + " " + f.Change.Who()
	}
	return text
}

var killReasons = map[report.KillCause]string{
	report.KilledAtLimit:   "OOMKilledAtLimit",
	report.KilledByMachine: "OOMKilledByNode",
	report.Evicted:         "EvictedByKubelet",
	report.KilledBySignal:  "KilledBySignal",
}

// killNotices tells the pod's owner. Unless the pod hit its own limit, it also
// tells the node's operator, who may see every name.
func killNotices(k report.Kill) (notices []notice) {
	reason, isKnown := killReasons[k.Cause]
	if !isKnown {
		reason = "Killed"
	}
	n := notice{
		topic: topic{action: sawKill, reason: reason, subject: k.Subject() + " " + k.Container},
		time:  k.Time, eventType: corev1.EventTypeWarning,
	}
	victim, isPod := podOf(k.Pod, k.Cgroup)
	if isPod {
		forOwner := n
		forOwner.pod = victim
		forOwner.message = fit(victim.describeKill(k), "")
		notices = append(notices, forOwner)
	}
	if !isPod || !victim.hitOwnLimit(k) {
		n.message = fit(strings.Join(append([]string{k.Summary}, k.Evidence...), "; "), "")
		notices = append(notices, n)
	}
	return notices
}

// camelCase turns "pod-swapping" into "PodSwapping".
func camelCase(id report.FindingID) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(string(id), func(r rune) bool { return r == '-' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// fit makes one printable line of a text and its ending, and shortens the text if they are too long.
func fit(text, ending string) string {
	const ellipsis = "..."
	text = printable.Line(text)
	if room := maxMessageBytes - len(ending); len(text) > room {
		text = strings.ToValidUTF8(text[:max(0, room-len(ellipsis))], "") + ellipsis
	}
	return text + ending
}
