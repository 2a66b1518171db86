package manual_test

import (
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/manual"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// The README's other example, a kill, needs the daemon, so its test is in package collector.
func TestManualShowsTheDemoNode(t *testing.T) {
	demo := testnode.Named(t, "missing-version-line")
	var output strings.Builder
	if status := cli.Run(t.Context(), append([]string{"check", "--root", demo.Root(t)}, demo.Flags()...), &output, &output); status != 1 {
		t.Fatalf("check exits with %d:\n%s", status, &output)
	}
	manual.ExpectSection(t, "README.md", "check", manual.Console("sudo cgdoctor check", manual.Omit(t, output.String(), "cgroup ", "")))
}
