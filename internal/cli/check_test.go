package cli_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// fixtureSecret is a part of every password and token in testdata.
const fixtureSecret = "s3cret"

type outcome struct {
	status         int
	stdout, stderr string
}

func cgdoctor(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), args, &stdout, &stderr)
	return outcome{status, reportTime.ReplaceAllString(stdout.String(), ""), stderr.String()}
}

// reportTime is left out of an outcome, so that two of them can be compared.
var reportTime = regexp.MustCompile(`(?m)^  "time": ".*",\n`)

// fixPointer matches the command for a node's fix, whose indent depends on the length of the node's path.
var fixPointer = regexp.MustCompile(` *cgdoctor fix --root \S+`)

const anyFixPointer = "      cgdoctor fix --root NODE"

// mentions also finds a phrase that is wrapped.
func mentions(text, phrase string) bool {
	return strings.Contains(text, phrase) || strings.Contains(unwrapped(text), phrase)
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// onNode unpacks a node, and returns a way to run commands on it. No output may
// hold a secret, or the node's directory other than in the command for its fix.
func onNode(t *testing.T, n *testnode.Node) func(args ...string) outcome {
	root := n.Root(t)
	return func(args ...string) outcome {
		t.Helper()
		got := cgdoctor(t, slices.Concat(args[:1], []string{"--root", root}, n.Flags(), args[1:])...)
		got.stdout = fixPointer.ReplaceAllString(got.stdout, anyFixPointer)
		got.stderr = fixPointer.ReplaceAllString(got.stderr, anyFixPointer)
		for _, private := range []string{fixtureSecret, root} {
			if strings.Contains(got.stdout+got.stderr, private) {
				t.Errorf("%q shows %q:\n%s%s", args, private, got.stdout, got.stderr)
			}
		}
		return got
	}
}

func TestCheckEveryNode(t *testing.T) {
	for _, n := range testnode.ToInspect(t) {
		t.Run(n.Name, func(t *testing.T) {
			t.Parallel()
			if len(n.Checks) == 0 {
				t.Fatal("the node does not say what to expect")
			}
			run := onNode(t, n)
			run("explain", "cgroupDriver")
			for _, want := range n.Checks {
				text := run(slices.Concat([]string{"check"}, want.Flags)...)
				asJSON := run(slices.Concat([]string{"check", "-o", "json"}, want.Flags)...)
				faults := compareReport(t, asJSON, want)
				lead := strings.ToUpper(want.Verdict)
				if !strings.HasPrefix(text.stdout, lead) || text.status != asJSON.status {
					faults = append(faults, "the text report does not lead with the verdict")
				}
				if len(faults) > 0 {
					t.Errorf("check %s:\n- %s\n%s%s", want.Flags, strings.Join(faults, "\n- "), text.stdout, text.stderr)
				}
			}
		})
	}
}

func compareReport(t *testing.T, got outcome, want *testnode.Check) (faults []string) {
	var r report.Report
	var plain any
	if json.Unmarshal([]byte(got.stdout), &r) != nil || json.Unmarshal([]byte(got.stdout), &plain) != nil {
		t.Fatalf("this is no report: %+v", got)
	}
	require := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	status := map[string]int{"healthy": 0, "warning": 1, "critical": 1, "unknown": 2}[want.Verdict]
	require(string(r.Verdict) == want.Verdict && got.status == status, "verdict %s with exit status %d, want %s", r.Verdict, got.status, want.Verdict)
	require(r.Verdict != report.Unknown || len(r.Unknown) > 0, "nothing says what is unknown")
	require(r.Verdict != report.Healthy || r.Kubelet.Driver != nil && r.Runtime.Driver != nil, "healthy without both drivers")

	var found, fixes []string
	for _, f := range r.Findings {
		found = append(found, fmt.Sprintf("%s %s %s", f.Severity, f.ID, f.Subject))
		if f.Severity != report.SeverityInfo {
			require(len(f.Evidence) > 0 && len(f.Fix) > 0, "%s lacks evidence or a fix", f.ID)
			fixes = append(fixes, f.Fix...)
		}
	}
	slices.Sort(found)
	require(slices.Equal(found, slices.Sorted(slices.Values(want.Findings))), "findings %q, want %q", found, want.Findings)
	for path, value := range want.Facts {
		require(factAt(plain, path) == value, "%s is %q, want %q", path, factAt(plain, path), value)
	}
	all := strings.ReplaceAll(got.stdout, `\"`, `"`)
	for _, text := range want.Says {
		require(strings.Contains(all, text), "the report lacks %q", text)
	}
	for _, text := range want.Omits {
		require(!strings.Contains(all, text), "the report has %q", text)
	}
	for _, text := range want.Fixes {
		require(strings.Contains(strings.Join(fixes, "\n"), text), "no fix has %q", text)
	}
	return faults
}

// factAt prints a part of a JSON document as testdata/README.md describes.
func factAt(value any, path string) string {
	for key := range strings.SplitSeq(path, ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			if key == "count" {
				return fmt.Sprint(len(parent))
			}
			i := slices.IndexFunc(parent, func(item any) bool { return factAt(item, "namespace")+"/"+factAt(item, "name") == key })
			if i < 0 {
				return "absent"
			}
			value = parent[i]
		default:
			return "absent"
		}
	}
	encoded, _ := json.Marshal(value)
	var setting report.Value
	if json.Unmarshal(encoded, &setting) == nil && setting.From != "" {
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", setting.Value, setting.From, node.Place{Path: setting.Path, Line: setting.Line}))
	}
	return strings.Trim(string(encoded), `"`)
}

func TestNodesCoverEveryFindingAndSeverity(t *testing.T) {
	expected := []string{
		"critical kubelet-crash-loop ", "info limit-not-enforced ", // they need answers, as in the tests of rules and usage
		"info restart-pending ",       // only a daemon raises it, and collector tests that
		"warning eviction-premature ", // likewise
		"warning setting-differs ",    // it needs a file from outside the node, as in config_test.go
	}
	for _, n := range testnode.All(t) {
		for _, check := range n.Checks {
			expected = append(expected, check.Findings...)
		}
	}
	for _, kind := range rules.Kinds() {
		for _, severity := range []report.Severity{report.SeverityCritical, report.SeverityWarning, report.SeverityInfo} {
			prefix := fmt.Sprintf("%s %s ", severity, kind.ID)
			covered := slices.ContainsFunc(expected, func(f string) bool { return strings.HasPrefix(f, prefix) })
			if declared := strings.Contains(kind.Severity, string(severity)); covered != declared {
				t.Errorf("%sis declared: %t, but expected of a node: %t", prefix, declared, covered)
			}
		}
	}
}
