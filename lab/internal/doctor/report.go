package doctor

import (
	"slices"
	"strings"
	"time"
)

// Report is the documented JSON report. It is declared apart from the product's
// own types, so that renaming a field there fails the lab.
type Report struct {
	SchemaVersion int    `json:"schemaVersion"`
	Verdict       string `json:"verdict"`
	Cgroup        struct {
		Mode    string `json:"mode"`
		PodRoot string `json:"podRoot"`
	} `json:"cgroup"`
	Kubelet  Program   `json:"kubelet"`
	Runtime  Program   `json:"runtime"`
	Pods     []Pod     `json:"pods"`
	Findings []Finding `json:"findings"`
	Unknown  []struct {
		What string `json:"what"`
		Why  string `json:"why"`
	} `json:"unknown"`
	Sources []Source `json:"sources"`
}

// Program is the kubelet or the runtime.
type Program struct {
	Name       string  `json:"name"`
	Running    bool    `json:"running"`
	Version    string  `json:"version"`
	Driver     Setting `json:"driver"`
	NextDriver Setting `json:"nextDriver"`
}

// Setting is a value and where it comes from.
type Setting struct {
	Value string `json:"value"`
	From  string `json:"from"`
	Path  string `json:"path"`
	Line  int    `json:"line"`
}

// Pod is a pod found in the cgroup tree.
type Pod struct {
	UID       string `json:"uid"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	QoS       string `json:"qos"`
	SwapBytes *int64 `json:"swapBytes"`
}

// Finding is one diagnosis.
type Finding struct {
	ID       string   `json:"id"`
	Subject  string   `json:"subject"`
	Severity string   `json:"severity"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Fix      []string `json:"fix"`
	Ignored  bool     `json:"ignored"`
}

// Source is one of the daemon's event sources.
type Source struct {
	Name     string `json:"name"`
	Working  bool   `json:"working"`
	Why      string `json:"why"`
	Fallback string `json:"fallback"`
}

// Event is a line of /v1/events.
type Event struct {
	Time    time.Time `json:"time"`
	State   State     `json:"state"`
	Trigger string    `json:"trigger"`
	Finding Finding   `json:"finding"`
}

// Text is everything that the finding tells an operator.
func (f Finding) Text() string {
	return strings.Join(slices.Concat([]string{f.Summary}, f.Evidence, f.Fix), "\n")
}

// FindingsOf returns the findings with this id.
func (r Report) FindingsOf(id string) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.ID != id })
}

// Pod returns the pod named "namespace/name".
func (r Report) Pod(subject string) (pod Pod, found bool) {
	for _, pod := range r.Pods {
		if pod.Namespace+"/"+pod.Name == subject {
			return pod, true
		}
	}
	return Pod{}, false
}

// Source returns the source of this name.
func (r Report) Source(name string) (source Source, found bool) {
	for _, source := range r.Sources {
		if source.Name == name {
			return source, true
		}
	}
	return Source{}, false
}
