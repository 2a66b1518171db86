package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// nodeOf reads "KEY=NOW" and "KEY=NOW>NEXT", where "?" is unknown.
func nodeOf(description string) Node {
	if description == "unreadable" {
		return Node{Name: description, Err: errors.New("damaged")}
	}
	p := &Profile{now: facts{}, next: facts{}}
	for pair := range strings.FieldsSeq(description) {
		if pair == "unread" {
			p.unread = []unreadPart{{What: "a config", Why: "permission denied"}}
			continue
		}
		key, values, _ := strings.Cut(pair, "=")
		now, next, changes := strings.Cut(values, ">")
		if !changes {
			next = now
		}
		p.now.set(key, now, now != "?")
		p.next.set(key, next, next != "?")
	}
	// Every case goes through JSON, as the plugin's profiles do.
	p.now.set("node.os", "any", true)
	p.next.set("node.os", "any", true)
	received := new(Profile)
	text, err := json.Marshal(p)
	return Node{Name: description, Profile: received, Err: errors.Join(err, json.Unmarshal(text, received))}
}

func compareAll(descriptions ...string) report.Comparison {
	var nodes []Node
	for _, description := range descriptions {
		nodes = append(nodes, nodeOf(description))
	}
	return Compare(nodes)
}

func TestRows(t *testing.T) {
	for name, test := range map[string]struct {
		a, b, want string
		status     int
	}{
		"by meaning":          {"kubelet.a=1Gi", "kubelet.a=1024Mi", ``, 0},
		"others by spelling":  {"node.kernel=6.1", "node.kernel=6.10", `node.kernel ["6.1","6.10"]`, 1},
		"one lacks an entry":  {"kubelet.m.a=1", "", `kubelet.m.a ["1",""]`, 1},
		"its map is unknown":  {"kubelet.m.a=1", "kubelet=?", `kubelet.m.a ["1",null]`, 1},
		"only after restart":  {"kubelet.a=1", "kubelet.a=1>2", `kubelet.a next["1","2"]`, 1},
		"until a restart":     {"kubelet.a=1", "kubelet.a=2>1", `kubelet.a ["1","2"]kubelet.a next["1","1"]`, 1},
		"all change together": {"kubelet.a=1>2", "kubelet.a=1>2", ``, 0},
		"none is known":       {"kubelet.a=?", "kubelet.a=?", `not compared: kubelet.a`, 0},
		"two secrets":         {"kubelet.a=(hidden)", "kubelet.a=(hidden)", `not compared: kubelet.a`, 0},
		"one secret":          {"kubelet.a=(hidden)", "", `kubelet.a ["(hidden)",""]`, 1},
		"both partly read":    {"unread kubelet.a=", "unread kubelet.a=?", `not compared: kubelet.a`, 2},
		"unread, but differ":  {"unread kubelet.a=1", "unread kubelet.a=2", `kubelet.a ["1","2"]`, 1},
		"one is unreadable":   {"kubelet.a=1", "unreadable", ``, 2},
		"both are unreadable": {"unreadable", "unreadable", ``, 2},
	} {
		c, got := compareAll(test.a, test.b), ""
		for _, d := range c.Differences {
			values, _ := json.Marshal(d.Values)
			got += d.Key + " " + d.When + string(values)
		}
		for _, key := range c.NotCompared {
			got += "not compared: " + key
		}
		if got != test.want || c.ExitStatus() != test.status {
			t.Errorf("%s: got %s and status %d", name, got, c.ExitStatus())
		}
	}
}

func TestOutliersComeFirst(t *testing.T) {
	const usual, pair, lone = "kubelet.a=1Gi", "kubelet.a=2Gi", "kubelet.a=1Gi cgroup.mode=v1"
	if got := compareAll(pair, usual, "unreadable", lone, "kubelet.a=1024Mi", pair, usual).Groups; fmt.Sprint(got) != "[[3] [0 5] [1 4 6]]" {
		t.Errorf("got %v", got)
	}
	if got := compareAll(usual, lone).Groups; fmt.Sprint(got) != "[[1] [0]]" {
		t.Errorf("the first of two nodes is not the measure: %v", got)
	}
}
