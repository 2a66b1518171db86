package report

import "time"

// Cluster is the state of many nodes: the output of "kubectl cgdoctor status" and "kubectl cgdoctor check".
type Cluster struct {
	SchemaVersion int `json:"schemaVersion"`
	// Verdict is the worst of the nodes'. It is Healthy only if every node answered and is healthy.
	Verdict Verdict `json:"verdict"`
	// UpgradeTo is as in a Report.
	UpgradeTo string     `json:"upgradeTo,omitempty"`
	Counts    NodeCounts `json:"counts"`
	// Findings groups the nodes by their warning and critical findings, the worst first.
	Findings []FindingGroup `json:"findings"`
	Nodes    []ClusterNode  `json:"nodes"`
	// NotLinux names the nodes that were left out because they run another operating system.
	NotLinux []string `json:"notLinux,omitempty"`
}

// NodeCounts counts each node of a Cluster once.
type NodeCounts struct {
	Healthy  int `json:"healthy"`
	Warning  int `json:"warning"`
	Critical int `json:"critical"`
	// Unknown nodes answered, but have no verdict.
	Unknown  int `json:"unknown"`
	NoAnswer int `json:"noAnswer"`
}

// FindingGroup lists the nodes that have one kind of finding at one severity.
type FindingGroup struct {
	ID       FindingID `json:"id"`
	Severity Severity  `json:"severity"`
	Nodes    []string  `json:"nodes"`
	// Label is a "key=value" that all these nodes have and few others do, if there is one.
	Label string `json:"label,omitempty"`
	// Example is the finding on the first of the nodes.
	Example Finding `json:"example"`
}

// ClusterNode has either a Report or a NoAnswer.
type ClusterNode struct {
	Name string `json:"name"`
	// Verdict is Unknown for a node without an answer.
	Verdict  Verdict   `json:"verdict"`
	Report   *Overview `json:"report,omitempty"`
	NoAnswer *NoAnswer `json:"noAnswer,omitempty"`
}

// NoAnswer says why a node could not be asked, and what was last known of it.
type NoAnswer struct {
	// Reason is a few words, such as "NotReady" or "its pod is Pending".
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
	// Conditions are cgdoctor's node conditions, as they were last published.
	Conditions []NodeCondition `json:"conditions"`
}

// NodeCondition is one of cgdoctor's conditions on a Node object.
type NodeCondition struct {
	Type string `json:"type"`
	// Status is "True" for a problem, "False" or "Unknown".
	Status    string    `json:"status"`
	Message   string    `json:"message,omitempty"`
	Published time.Time `json:"published,omitzero"`
}

// ClusterComparison is the output of "kubectl cgdoctor diff".
type ClusterComparison struct {
	Comparison
	// Unanswered says more about the nodes that are Unreadable.
	Unanswered []ClusterNode `json:"unanswered"`
}

// ClusterTimeline is what happened to a pod on each node that it ran on: the output of "kubectl cgdoctor why".
type ClusterTimeline struct {
	SchemaVersion int `json:"schemaVersion"`
	// Pod is a "namespace/name", or "" if a whole node was asked about.
	Pod   string         `json:"pod,omitempty"`
	Nodes []NodeTimeline `json:"nodes"`
}

// NodeTimeline has either a Timeline or a NoAnswer.
type NodeTimeline struct {
	Name     string    `json:"name"`
	Timeline *Timeline `json:"timeline,omitempty"`
	NoAnswer *NoAnswer `json:"noAnswer,omitempty"`
	// Events are those that cgdoctor has published on the pod. They are set only with a NoAnswer.
	Events []PodEvent `json:"events,omitempty"`
}

// PodEvent is a Kubernetes Event on a pod.
type PodEvent struct {
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}
