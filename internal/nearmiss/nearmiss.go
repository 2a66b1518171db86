// Package nearmiss recognizes a key that was plainly meant to be another.
package nearmiss

import "strings"

const maxTypos = 2

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// Of reports whether written is name, but for case, separators and a typo or
// two. Short names are allowed fewer typos: one for every six letters.
func Of(written, name string) bool {
	written, name = fold(written), fold(name)
	return within(written, name, min(maxTypos, len(name)/6))
}

func fold(key string) string { return strings.ToLower(separators.Replace(key)) }

// within reports whether that many insertions, removals or changes turn a into b.
func within(a, b string, typos int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= typos
	}
	return typos > 0 && (within(a[1:], b, typos-1) || within(a, b[1:], typos-1) || within(a[1:], b[1:], typos-1))
}
