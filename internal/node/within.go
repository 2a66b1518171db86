package node

import "strings"

// IsWithin reports whether a cgroup or path is another, or lies below it. An empty one is within nothing, and holds nothing.
func IsWithin(name, ancestor string) bool {
	if name == "" || ancestor == "" {
		return false
	}
	rest, hasPrefix := strings.CutPrefix(name, strings.TrimSuffix(ancestor, "/"))
	return hasPrefix && (rest == "" || rest[0] == '/')
}
