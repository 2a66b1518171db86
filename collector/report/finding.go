package report

// FindingID names a kind of finding, such as "driver-mismatch". Later releases
// add more, and "cgdoctor explain" lists them.
type FindingID string

// Severity says how bad a finding is.
type Severity string

// The severities.
const (
	SeverityCritical Severity = "critical" // broken now
	SeverityWarning  Severity = "warning"  // will break, or breaks policy
	SeverityInfo     Severity = "info"     // never changes the verdict
)

// Finding is one fault or fact. ID and Subject together identify it over time.
type Finding struct {
	ID FindingID `json:"id"`
	// Subject is "node", a pod's "namespace/name", a handler or a file.
	Subject  string   `json:"subject"`
	Severity Severity `json:"severity"`
	// Area is "driver", "swap", "cgroup" or "memory" for a fault of the node, and "workload" for one pod's own.
	Area    string `json:"area,omitempty"`
	Summary string `json:"summary"`
	// Evidence lines read "label: text".
	Evidence []string `json:"evidence"`
	Fix      []string `json:"fix"`
	// Steps are Fix with each command apart from its text. Only a warning or critical finding has them.
	Steps []FixStep `json:"steps,omitempty"`
	// FixSummary gives the actions in one sentence. It is set where they are long, or where "cgdoctor fix" has a patch.
	FixSummary string `json:"fixSummary,omitempty"`
	Ignored    bool   `json:"ignored,omitempty"`
	// BlocksStart is set when a start of the kubelet would fail, or would make things worse.
	BlocksStart bool `json:"blocksStart,omitempty"`
	// Pod, Cgroup and Unit say where to look, where they apply.
	Pod    string `json:"pod,omitempty"`
	Cgroup string `json:"cgroup,omitempty"`
	Unit   string `json:"unit,omitempty"`
	// Change raised it, and Actors made that change. Only a daemon knows them.
	Change *Change `json:"change,omitempty"`
	Actors []Actor `json:"actors,omitempty"`
}

// Alarming reports whether the finding counts towards the verdict.
func (f Finding) Alarming() bool { return f.Severity != SeverityInfo && !f.Ignored }

// Gap is something that could not be read or decided.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Blocking keeps the verdict from being Healthy.
	Blocking bool `json:"blocking"`
	// Area is that of the findings that it may hide, or "" if it may bear on any finding.
	Area string `json:"area,omitempty"`
}
