package artifact

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Tool returns the path of a host program, or fails saying how to get it.
func Tool(t testing.TB, name string) string {
	t.Helper()
	// Debian leaves sbin out of an ordinary user's PATH.
	for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if name == "micromamba" {
		t.Fatal("the lab needs micromamba on PATH, to get Kubernetes programs from conda-forge")
	}
	t.Fatalf("the lab needs %s: run lab/install-deps.sh as root", name)
	return ""
}

// Run runs a host program, with env added to the environment, and returns its
// standard output.
func Run(t testing.TB, env []string, tool string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Tool(t, tool), args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// InCheckout returns the absolute path of a file of this repository.
func InCheckout(t testing.TB, relative string) string {
	t.Helper()
	goMod := strings.TrimSpace(Run(t, nil, "go", "env", "GOMOD"))
	return filepath.Join(filepath.Dir(goMod), relative)
}
