package metrics

import (
	"strings"
	"sync"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// Each new summary is a new series in Prometheus, and many summaries have a
// figure that keeps changing. These limit how many series that makes.
const (
	summaryLifetime = 15 * time.Minute
	maxSummaries    = 100
	maxSummaryBytes = 400
)

type findingKey struct {
	id      report.FindingID
	subject string
}

type summary struct {
	text     string
	severity report.Severity
	taken    time.Time
}

// summaries keeps the text that the last scrape gave for each finding. It is safe for concurrent use.
type summaries struct {
	mu   sync.Mutex
	last map[findingKey]summary
}

// of returns the summaries of the findings that can fire an alert, which come worst first.
// The caller must not change the map.
func (s *summaries) of(findings []report.Finding, now time.Time) map[findingKey]summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := map[findingKey]summary{}
	for _, f := range findings {
		if !f.Alarming() || len(current) == maxSummaries {
			continue
		}
		key := findingKey{f.ID, f.Subject}
		kept, isKept := s.last[key]
		if !isKept || kept.severity != f.Severity || now.Sub(kept.taken) >= summaryLifetime {
			kept = summary{text: shorten(f.Summary), severity: f.Severity, taken: now}
		}
		current[key] = kept
	}
	s.last = current
	return current
}

func shorten(text string) string {
	if len(text) <= maxSummaryBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxSummaryBytes], "") + "..."
}
