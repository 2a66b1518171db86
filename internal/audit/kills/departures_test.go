package kills

import (
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

func TestAnEvictionIsPutOnThePodThatHadTheName(t *testing.T) {
	named := func(name, cgroup string) []*node.Pod {
		return []*node.Pod{{Namespace: "shop", Name: name, Cgroup: cgroup}}
	}
	now := time.Now()
	var left departures
	left.add(named("db-0", "/first"), now.Add(-5*time.Minute))
	left.add(named("db-0", "/second"), now.Add(-12*time.Second))
	left.add(named("web", "/long-ago"), now.Add(-time.Hour))
	for name, test := range map[string]struct {
		subject string
		ago     time.Duration
		want    string
	}{
		"it has been replaced":          {"shop/db-0", 13 * time.Second, "/second"},
		"it has been replaced twice":    {"shop/db-0", 5 * time.Minute, "/first"},
		"it is slow to stop":            {"shop/db-0", time.Second, "/present"},
		"only an old namesake is known": {"shop/web", time.Second, ""},
	} {
		if got := left.cgroupOf(test.subject, now.Add(-test.ago), named("db-0", "/present")); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestDeparturesAreBounded(t *testing.T) {
	var left departures
	for range 2 * maxDepartures {
		left.add([]*node.Pod{{}}, time.Now())
	}
	if len(left.recent) != maxDepartures {
		t.Errorf("%d are kept, want %d", len(left.recent), maxDepartures)
	}
}
