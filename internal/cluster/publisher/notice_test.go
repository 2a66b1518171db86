package publisher

import (
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

func TestPodOfACgroup(t *testing.T) {
	const (
		hash  = "5f1c0e8b9d7a4c3b2a1908f7e6d5c4b3"
		other = "pod11111111-2222-3333-4444-555555555555"
	)
	for cgroup, want := range map[string]string{
		webPodCgroup: webUID,
		webCgroup:    webUID,
		"/kubepods/burstable/pod" + webUID + "/abc/" + other:                               webUID,
		"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod" + hash + ".slice":     hash,
		"/system.slice/containerd.service/kubepods-pod" + hash + ".slice:cri-containerd:1": hash,
		"/kubepods.slice": "",
		"":                "",
	} {
		if got, _ := podOf("shop/web", cgroup); got.uid != want {
			t.Errorf("%s gives the UID %q, want %q", cgroup, got.uid, want)
		}
	}
	for _, subject := range []string{"", webUID, "shop/", "../web", "shop/web/x", "shop/Web\n"} {
		if got, ok := podOf(subject, webCgroup); ok {
			t.Errorf("%q passes for the pod %v", subject, got)
		}
	}
}

func TestKillAsItsOwnerAndTheOperatorSeeIt(t *testing.T) {
	stranger := &report.Actor{Comm: "secret-comm", Script: "/secret.sh", Pod: "secret/job", Unit: "secret.scope", LoginUser: "secret"}
	for name, c := range map[string]struct {
		edit func(*report.Kill)
		want string
	}{
		"own limit": {func(*report.Kill) {}, "container app was OOM-killed at its 64 MiB memory limit"},
		"pod's limit, with tmpfs": {func(k *report.Kill) {
			k.Limit.Cgroup = webPodCgroup
			k.Victim = &report.Process{Name: "java"}
			k.Memory = &report.MemoryParts{AnonymousBytes: 4 << 20, TmpfsBytes: 60 << 20, Volumes: []string{"scratch"}}
		}, "container app was OOM-killed at the pod's 64 MiB memory limit. Killed process: java. " +
			"Memory: 4 MiB anonymous, 60 MiB tmpfs (volume scratch), 0 page cache, 0 kernel"},
		"shared limit": {func(k *report.Kill) {
			k.Limit = &report.KillLimit{Cgroup: "/kubepods.slice", SetBy: "secret", Change: &report.Change{Actors: []report.Actor{*stranger}}}
			k.Grew = &report.Growth{Subject: "secret/job"}
		}, "container app was OOM-killed at a memory limit that the node's pods share, not at its own. " +
			"Memory use grew most in a pod in another namespace"},
		"machine, and a neighbour grew": {func(k *report.Kill) {
			k.Cause = report.KilledByMachine
			k.UsedBytes = report.Measured(1 << 20)
			k.OwnLimitBytes = report.Measured(2 << 20)
			k.Grew = &report.Growth{Subject: "shop/db"}
		}, "container app was OOM-killed because the node ran out of memory. It used 1 MiB of its own 2 MiB limit. " +
			"Memory use grew most in pod shop/db"},
		"eviction, and a pod without a name grew": {func(k *report.Kill) {
			k.Cause = report.Evicted
			k.Eviction = &report.Eviction{Resource: "memory"}
			k.Grew = &report.Growth{Subject: "secret-uid"}
		}, "the kubelet evicted this pod because the node was low on memory. Memory use grew most in another workload on the node"},
		"another tenant's signal": {func(k *report.Kill) {
			k.Cause = report.KilledBySignal
			k.Signal = "SIGKILL"
			k.Killer = stranger
		}, "container app was killed with SIGKILL by a pod in another namespace"},
		"a service's signal": {func(k *report.Kill) {
			k.Cause = report.KilledBySignal
			k.Signal = "SIGTERM"
			k.Killer = &report.Actor{Comm: "earlyoom", Unit: "earlyoom.service", LoginUser: "secret"}
		}, "container app was killed with SIGTERM by the node's earlyoom.service"},
	} {
		t.Run(name, func(t *testing.T) {
			k := killAtOwnLimit("shop/web")
			k.Summary = "killed because of secret/job"
			k.Evidence = []string{"grew: secret/job"}
			k.Trigger = stranger
			c.edit(&k)
			if k.Cause != report.KilledAtLimit {
				k.Limit = nil
			}
			notices := killNotices(k)
			if got := notices[0]; got.pod != (pod{"shop", "web", webUID}) || got.message != c.want {
				t.Errorf("the owner gets %+v\nwant %s", got, c.want)
			}
			if strings.Contains(c.want, "64 MiB memory limit") {
				if len(notices) != 1 {
					t.Errorf("a pod's own limit is no matter for the node: %+v", notices)
				}
			} else if len(notices) != 2 || notices[1].pod != (pod{}) || !strings.Contains(notices[1].message, "grew: secret/job") {
				t.Errorf("want the whole story on the node: %+v", notices)
			}
		})
	}
}

func TestFindingOnAPodNamesNoOtherTenant(t *testing.T) {
	f := swapping
	f.Summary = "pod shop/web swaps to /var/swap.img at 4 MiB/s, like pod shopping/web (secret/job.1)"
	f.Evidence = []string{"changed: by secret/job"}
	f.Actors = []report.Actor{{Comm: "secret", Pod: "secret/job"}}
	f.Change = &report.Change{Pod: "secret/job", Actors: f.Actors}
	want := "pod-swapping: pod shop/web swaps to /var/swap.img at 4 MiB/s, like a pod in another namespace (a pod in another namespace). " +
		"Caused by a pod in another namespace. See " + findingsPage + "#pod-swapping"
	if got := findingNotices(report.Event{State: report.Raised, Finding: f}); len(got) != 1 || got[0].message != want {
		t.Errorf("got %+v\nwant %s", got, want)
	}
}

func TestFindingsThatMakeNoEvent(t *testing.T) {
	ignored, informative := mismatch, mismatch
	ignored.Ignored = true
	informative.Severity = report.SeverityInfo
	for _, event := range []report.Event{
		{State: report.Raised, Finding: ignored}, {State: report.Raised, Finding: informative}, {State: report.Cleared, Finding: swapping},
	} {
		if got := findingNotices(event); len(got) > 0 {
			t.Errorf("%+v gives %+v", event, got)
		}
	}
}

func TestEventFitsTheAPIServersLimits(t *testing.T) {
	f := mismatch
	f.Summary = "\x1b[2J\n\xff" + strings.Repeat("ö", maxMessageBytes)
	node := strings.Repeat("a", maxNamePrefixBytes-1) + "." + strings.Repeat("b", 53)
	event := series{notice: findingNotices(report.Event{State: report.Raised, Finding: f})[0]}.event(node)
	message := event.Message
	if len(message) > 1024 || !utf8.ValidString(message) || strings.ContainsAny(message, "\x1b\n") || !strings.HasSuffix(message, "#driver-mismatch") {
		t.Errorf("the message has %d bytes: %q", len(message), message)
	}
	if problems := validation.IsDNS1123Subdomain(event.Name); len(problems) > 0 || len(event.ReportingInstance) > 128 {
		t.Errorf("%v in %v", problems, event)
	}
}
