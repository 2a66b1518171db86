package plugin

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// telling is a daemon whose timeline repeats what it was asked.
func telling(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, _ := time.Parse(time.RFC3339, r.FormValue("since"))
		kill := report.Moment{Time: start, Kind: report.KillMoment, Summary: name + " knows " + r.URL.Path + " of <" + r.FormValue("q") + ">"}
		respond(w, http.StatusOK, report.Timeline{SchemaVersion: report.SchemaVersion, Since: start, Entries: []report.Moment{kill}})
	})
}

func (m *mockCluster) addEvent(pod string, minute int, event corev1.Event) {
	event.Namespace = "shop"
	event.InvolvedObject = corev1.ObjectReference{Kind: "Pod", Namespace: "shop", Name: pod}
	event.LastTimestamp = metav1.Date(2026, 5, 1, 3, minute, 0, 0, time.UTC)
	m.events = append(m.events, event)
}

func clusterWithHistory() *mockCluster {
	m := new(mockCluster)
	m.addNode("a", telling("a"))
	m.addNode("b", telling("b"))
	m.addPod("shop", "web", "b")
	m.addPod("bank", "web", "a")
	m.addPod("shop", "waiting", "")
	m.addPod("shop", "db-0", "a")
	m.addEvent("db-0", 1, corev1.Event{Source: corev1.EventSource{Component: "kubelet", Host: "b"}})
	m.addEvent("gone", 1, corev1.Event{ReportingController: "cgdoctor", ReportingInstance: "a"})
	m.addEvent("assigned", 1, corev1.Event{
		ReportingController: "default-scheduler", ReportingInstance: "default-scheduler-a",
		Reason: "Scheduled", Message: "Successfully assigned shop/assigned to b",
	})
	m.addEvent("orphan", 1, corev1.Event{Source: corev1.EventSource{Component: "cgdoctor", Host: "deleted"}, Message: "it was OOM-killed"})
	return m
}

func TestWhyFindsThePodsNode(t *testing.T) {
	m := clusterWithHistory()
	m.run(t, "why", "web").expect(t, 0, "node b", "b knows /v1/why of <shop/web>")
	m.run(t, "why", "pod/web", "-n", "bank").expect(t, 0, "a knows /v1/why of <bank/web>")
	m.run(t, "why", "bank/web").expect(t, 0, "a knows /v1/why of <bank/web>")
	m.run(t, "why", "waiting").expect(t, 2, "has not been scheduled")
	m.run(t, "why", "--node", "a", "--since", "2026-05-01 03:00").expect(t, 0, "2026-05-01 03:00:00", "a knows /v1/why of <>")
}

func TestWhyFindsAPodThatHasGone(t *testing.T) {
	m := clusterWithHistory()
	m.run(t, "why", "gone").expect(t, 0, "a knows /v1/why of <shop/gone>")
	m.run(t, "why", "assigned").expect(t, 0, "b knows /v1/why of <shop/assigned>")
	m.run(t, "why", "orphan").expect(t, 2, "no such node", "it was OOM-killed")
	m.run(t, "why", "forgotten").expect(t, 2, "no Event says where it ran", "kubectl cgdoctor why shop/forgotten --node NODE")
	m.run(t, "why", "forgotten", "--node", "b").expect(t, 0, "b knows /v1/why of <shop/forgotten>")
}

func TestWhyAsksEachNodeOfAPodThatMoved(t *testing.T) {
	got := decode[report.ClusterTimeline](t, clusterWithHistory().run(t, "why", "db-0", "-o", "json"))
	if got.Pod != "shop/db-0" || len(got.Nodes) != 2 || got.Nodes[0].Name != "b" || got.Nodes[1].Timeline == nil {
		t.Errorf("got %+v", got)
	}
}
