// Package buildinfo tells which cgdoctor this is.
package buildinfo

import "runtime/debug"

// stamped is set by "make VERSION=...", through the linker.
var stamped string

// Version returns the stamped version, else the one that Go derived from git,
// else "devel".
func Version() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
