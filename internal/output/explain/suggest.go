package explain

import (
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/nearmiss"
)

const (
	maxSuggestions = 3
	// shortestPart keeps a letter or two from suggesting every name.
	shortestPart = 4
)

// Suggest ends an error about an unknown setting or finding: with the names that
// it misspells or, failing that, is a part of.
func Suggest(word string, names []string) string {
	near := matching(names, func(name string) bool { return nearmiss.Of(word, name) })
	if part := nearmiss.Fold(word); len(near) == 0 && len(part) >= shortestPart {
		near = matching(names, func(name string) bool { return strings.Contains(nearmiss.Fold(name), part) })
	}
	if len(near) == 0 {
		return `"cgdoctor explain" lists them`
	}
	return "did you mean " + strings.Join(near[:min(len(near), maxSuggestions)], " or ") + "?"
}
