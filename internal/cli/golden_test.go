package cli_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/cgdoctor/cgdoctor/internal/output/explain"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

var update = flag.Bool("update", false, "write the golden reports, docs/findings.md and docs/symptoms.md again")

// holdsText compares a file, named from testdata, with what it should hold.
func holdsText(t *testing.T, name, text string) {
	t.Helper()
	name = filepath.Join(testnode.Testdata(t), name)
	if *update {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	if changes := diff.Diff(name, stored, "now", []byte(text)); changes != nil {
		t.Errorf("if this change is meant, run \"go test ./internal/cli -update\":\n%s", changes)
	}
}

func TestGoldenText(t *testing.T) {
	for name, test := range map[string]struct{ node, command string }{
		"check-healthy":         {"kubeadm", "check"},
		"check-mismatch":        {"missing-version-line", "check"},
		"check-swap":            {"limited-swap-beyond-policy", "check --ignore pod-can-swap"},
		"check-unknown":         {"not-joined", "check"},
		"check-upgrade":         {"containerd-version-1-file", "check --upgrade-to containerd=2.1"},
		"check-memory":          {"memory-exhausted", "check"},
		"fix-memory":            {"memory-exhausted", "fix"},
		"check-short-fix":       {"containerd-stopped", "check"},
		"fix-manual":            {"cgroup-v1-refused", "fix"},
		"top":                   {"memory-exhausted", "top"},
		"top-without-threshold": {"memory-exhausted-without-threshold", "top"},
		"explain-driver":        {"runtime-decides", "explain cgroupDriver"},
	} {
		t.Run(name, func(t *testing.T) {
			got := onNode(t, testnode.Named(t, test.node))(strings.Fields(test.command)...)
			holdsText(t, "golden/"+name+".txt", got.stdout+got.stderr)
		})
	}
}

const findingsIntroduction = `# Findings

<!-- Made from the rules in internal/rules by "go test ./internal/cli -update". -->

A critical finding is broken now. A warning will break, or breaks policy. Either makes the exit status 1, and info never does.
Each finding below has its area and severity. %[1]scgdoctor explain ID%[1]s says more.
`

func TestFindingsPageIsCurrent(t *testing.T) {
	var page strings.Builder
	fmt.Fprintf(&page, findingsIntroduction, "`")
	for _, kind := range rules.Kinds() {
		fmt.Fprintf(&page, "\n## %s\n\n*%s: %s.* %s\n\n**Fix:** %s\n", kind.ID, kind.Area, kind.Severity, render.FirstSentence(kind.Meaning), kind.Fix)
	}
	holdsText(t, "../docs/findings.md", page.String())
}

const symptomsIntroduction = `# Symptoms

<!-- Made from internal/output/explain/symptoms.go by "go test ./internal/cli -update". -->

%[1]scgdoctor check%[1]s says which of these findings a node has. %[1]scgdoctor explain 'ERROR'%[1]s looks up a pasted error.

| You see | Likely findings |
|---|---|
`

func TestSymptomsPageIsCurrent(t *testing.T) {
	var page strings.Builder
	fmt.Fprintf(&page, symptomsIntroduction, "`")
	for _, symptom := range explain.Symptoms {
		var links []string
		for _, id := range symptom.Findings {
			links = append(links, fmt.Sprintf("[%[1]s](findings.md#%[1]s)", id))
		}
		seen := slices.Concat(symptom.Words, symptom.Texts)
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Join(seen, "`, `"), strings.Join(links, ", "))
	}
	holdsText(t, "../docs/symptoms.md", page.String())
}
