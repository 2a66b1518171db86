// Package since reads the --since flag of "cgdoctor why" and of the kubectl plugin.
package since

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// Default is how far back a timeline goes.
	Default = "7d"
	// Usage is the flag's help.
	Usage = "start at this `TIME`: an age such as 90m or 2d, or a time such as \"2026-05-01 03:00\""
)

// Parse takes an age, which is counted back from now, or a time.
func Parse(text string, now time.Time) (time.Time, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return now.Add(-age.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if start, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return start, nil
		}
	}
	return time.Time{}, fmt.Errorf(`--since %q is not a time; give an age such as 90m or 2d, or a time such as "2026-05-01 03:00"`, text)
}
