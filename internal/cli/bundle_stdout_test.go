package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func TestABundleGoesToStandardOutput(t *testing.T) {
	n := testnode.Named(t, "missing-version-line")
	root, file, temporary := n.Root(t), filepath.Join(t.TempDir(), "node.tar.gz"), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	got := cgdoctor(t, append([]string{"bundle", "-", "--root", root}, n.Flags()...)...)
	if got.status != 0 || !strings.Contains(got.stderr, "same report as the node") {
		t.Fatalf("bundle exits %d: %s", got.status, got.stderr)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	if err := os.WriteFile(file, []byte(got.stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	if read := cgdoctor(t, "check", "--root", file); !strings.Contains(read.stdout, "driver-mismatch") {
		t.Errorf("the bundle gives %s%s", read.stdout, read.stderr)
	}
}
