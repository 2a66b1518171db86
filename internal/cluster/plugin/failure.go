package plugin

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// failure is why a node gave no answer. Nodes are grouped by the reason, so what differs among them goes in the detail.
type failure struct{ reason, detail string }

func (f failure) Error() string { return strings.TrimSuffix(f.reason+": "+f.detail, ": ") }

func unreadable(err error) failure {
	return failure{reason: "its answer cannot be read", detail: err.Error()}
}

// failureOf takes any other error for one on the way to the pod.
func failureOf(err error) failure {
	if known, ok := errors.AsType[failure](err); ok {
		return known
	}
	if refusal, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
		err = refusal.Cause
	}
	// Of a refused SPDY upgrade, client-go keeps only the message.
	if apierrors.IsForbidden(err) || strings.Contains(err.Error(), " is forbidden: ") {
		return failure{reason: "forbidden", detail: err.Error()}
	}
	return failure{reason: "its pod cannot be reached", detail: err.Error()}
}

// noAnswer leads with NotReady, which is then the likely cause of whatever went wrong.
func (n node) noAnswer(err error) *report.NoAnswer {
	f := failureOf(err)
	if n.notReady {
		f = failure{reason: "NotReady", detail: f.Error()}
	}
	return &report.NoAnswer{Reason: f.reason, Detail: f.detail, Conditions: append([]report.NodeCondition{}, n.conditions...)}
}
