package artifact

import "testing"

// Helm returns the path of helm.
func Helm(t testing.TB) string {
	t.Helper()
	return CondaProgram(t, "kubernetes-helm", "4.2.0", "helm")
}
