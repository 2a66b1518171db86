package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Ignore is a finding that an operator has chosen to live with.
type Ignore struct {
	ID ID
	// Glob matches the subject. Its * matches slashes too.
	Glob string
}

// Ignores lists the findings to keep out of the verdict and the alerts.
type Ignores []Ignore

// Set adds one entry, written as ID or ID:GLOB.
func (i *Ignores) Set(text string) error {
	id, glob, hasGlob := strings.Cut(text, ":")
	if _, ok := Lookup(ID(id)); !ok {
		return fmt.Errorf("there is no finding %q; \"cgdoctor explain\" lists them", id)
	}
	if !hasGlob {
		glob = "*"
	}
	if _, err := path.Match(glob, ""); err != nil || glob == "" {
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	*i = append(*i, Ignore{ID(id), glob})
	return nil
}

// Match reports whether a finding is ignored.
func (i Ignores) Match(key Key) bool {
	flat := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	return slices.ContainsFunc(i, func(ignore Ignore) bool {
		if ignore.ID != key.ID {
			return false
		}
		matched, _ := path.Match(flat(ignore.Glob), flat(key.Subject)) // Set has checked the pattern
		return matched
	})
}
