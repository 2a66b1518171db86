package cli_test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/fix"
	"github.com/cgdoctor/cgdoctor/internal/output/explain"
	"github.com/cgdoctor/cgdoctor/internal/output/render"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

const (
	screenColumns = 80
	screenLines   = 24
)

// oddWords are those for which operators have a usual word.
var oddWords = regexp.MustCompile(`(?i)\b(cure[sd]?|remed(y|ies)|stands|stand-in|rests on|bears|anew|in vain|folders?|dumps?|strays?)\b`)

// scriptLine is a line to put in a unit, or to run before each start.
var scriptLine = regexp.MustCompile(`^(ExecStartPre=/bin/)?sh -c '.*'$`)

// expectPlainText lets only a command, or a single word such as a path, be wider than the screen.
func expectPlainText(t *testing.T, what, text string, commands ...string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		content := strings.TrimSpace(line)
		isWhole := slices.Contains(commands, content) || scriptLine.MatchString(content) || !strings.Contains(content, " ")
		if utf8.RuneCountInString(line) > screenColumns && !isWhole {
			t.Errorf("%s has a line that is too wide:\n%s", what, line)
		}
		if word := oddWords.FindString(line); word != "" && !isWhole {
			t.Errorf("%s says %q:\n%s", what, word, line)
		}
	}
}

var prompts = map[report.StepPlace]string{report.OnNode: "# on the node, as root:", report.InCluster: "# wherever you run kubectl:"}

// expectPastableCommands looks for each step's command on a line of its own, below the prompt for its place.
func expectPastableCommands(t *testing.T, what, text string, steps []report.FixStep) (commands []string) {
	t.Helper()
	promptOf := map[string]string{}
	prompt := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "# ") {
			prompt = line
		}
		promptOf[line] = prompt
	}
	for _, step := range steps {
		command := cmp.Or(step.Command, step.OptionalCommand)
		if command == "" {
			continue
		}
		commands = append(commands, command)
		if promptOf[command] != prompts[step.Where] || strings.HasPrefix(command, "kubectl ") != (step.Where == report.InCluster) {
			t.Errorf("%s lacks the line %q below %q:\n%s", what, command, prompts[step.Where], text)
		}
	}
	return commands
}

func TestTextOfEveryNodeFitsTheScreen(t *testing.T) {
	for _, n := range testnode.ToInspect(t) {
		t.Run(n.Name, func(t *testing.T) {
			t.Parallel()
			root := n.Root(t)
			expectPlainText(t, "config", cgdoctor(t, append([]string{"config", "--root", root}, n.Flags()...)...).stdout)

			overview := report.Overview{Report: checkedReport(t, root, n.Flags())}
			style := render.Style{FixCommand: "cgdoctor fix"}
			check := render.Report(overview, style)
			expectPlainText(t, "check", check)
			if len(overview.Findings) == 0 || !overview.Findings[0].Alarming() {
				return
			}
			expectNextStepInFirstScreen(t, check, overview.Findings[0])

			f := fixOf(t, root, n.Flags()...)
			printed := fix.Text(f, style)
			expectPlainText(t, "fix", printed, expectPastableCommands(t, "fix", printed, f.Steps)...)

			var steps []report.FixStep
			for _, finding := range overview.Findings {
				steps = append(steps, finding.Steps...)
			}
			style.Verbose = true
			verbose := render.Report(overview, style)
			expectPlainText(t, "check --verbose", verbose, expectPastableCommands(t, "check --verbose", verbose, steps)...)
		})
	}
}

func TestTablesFitTheScreen(t *testing.T) {
	const wide = "pod a-namespace-with-a-long-name/a-deployment-with-a-long-name-7d4b9c8f6d-x2x9z swap=1Mi\n" +
		"flags kubelet --tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_AES_128_GCM_SHA256\n"
	reference := testnode.Named(t, "k3s").Root(t)
	for _, name := range []string{"limited-swap-beyond-policy", "memory-exhausted", "missing-version-line"} {
		n := testnode.Named(t, name, wide)
		root := n.Root(t)
		for _, command := range []string{"config", "config --all", "top", "swap", "who shop/web", "explain cgroupDriver", "explain tlsCipherSuites"} {
			got := cgdoctor(t, slices.Concat(strings.Fields(command), []string{"--root", root}, n.Flags())...)
			if got.status != 0 {
				t.Errorf("%s on %s: %+v", command, name, got)
			}
			expectPlainText(t, command, got.stdout)
		}
		expectPlainText(t, "diff", cgdoctor(t, append([]string{"diff", root, reference}, n.Flags()...)...).stdout)
	}
}

func expectNextStepInFirstScreen(t *testing.T, check string, first report.Finding) {
	t.Helper()
	want := "  fix "
	if first.FixSummary != "" {
		want = "  cgdoctor fix\n"
	}
	before, _, found := strings.Cut(check, want)
	if !found || strings.Count(before, "\n") >= screenLines {
		t.Errorf("the first screen lacks %q:\n%s", want, check)
	}
}

func TestHelpAndExplanationsFitTheScreen(t *testing.T) {
	expectPlainText(t, "--help", cgdoctor(t, "--help").stdout)
	for _, command := range cli.NewCommand().Commands() {
		expectPlainText(t, command.Name()+" --help", cgdoctor(t, command.Name(), "--help").stdout)
	}
	expectPlainText(t, "explain", cgdoctor(t, "explain").stdout)
	for _, kind := range rules.Kinds() {
		expectPlainText(t, string(kind.ID), cgdoctor(t, "explain", string(kind.ID)).stdout)
	}
	for _, word := range explain.SymptomWords() {
		expectPlainText(t, word, cgdoctor(t, "explain", "--root", t.TempDir(), word).stdout)
	}
}

func TestCheckPointsToTheFixOfTheSameNode(t *testing.T) {
	root := testnode.Named(t, "missing-version-line").Root(t)
	flags := []string{"--root", root, "--kubelet-version", "1.29.4", "--runtime-version", "1.7.24", "--upgrade-to", "kubelet=1.30", "--ignore"}
	got := cgdoctor(t, slices.Concat([]string{"check"}, flags, []string{"pod-swapping:shop/*"})...).stdout
	if want := " cgdoctor fix " + strings.Join(flags, " ") + " 'pod-swapping:shop/*'\n"; strings.Count(got, want) != 1 || strings.Contains(got, "kubectl") {
		t.Errorf("want %q in place of the commands:\n%s", want, got)
	}
}

func TestAStepNamesTheSourceOfAGeneratedFile(t *testing.T) {
	for name, generated := range map[string]string{
		"k3s-template": "agent/etc/containerd/config.toml",
		"k0s-broken":   "/run/k0s/",
		"talos-broken": "/etc/cri/conf.d/cri.toml",
	} {
		n := testnode.Named(t, name)
		step := fixOf(t, n.Root(t), n.Flags()...).Steps[0].Text
		change, reason, _ := strings.Cut(step, " rewrites ")
		if strings.Contains(strings.ReplaceAll(change, ".toml.tmpl", ""), generated) || !strings.Contains(reason, generated) {
			t.Errorf("%s: %s", name, step)
		}
	}
}
