package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/manual"
)

const (
	tutorialPage = "docs/tutorial.md"
	prompt       = "$ "
	// endOfOutput separates the outputs of the commands.
	endOfOutput = "\x1e"
)

var firstWord = regexp.MustCompile(`^[\w-]+`)

// TestManualTutorial runs the tutorial's commands in one shell, as a reader would. A command
// in an "sh" block must succeed. One in a "console" block must print what the page shows.
func TestManualTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds cgdoctor")
	}
	lines, script := parseTutorial(manual.Read(t, tutorialPage))
	shell := exec.CommandContext(t.Context(), "sh", "-c", script)
	shell.Dir = freshClone(t)
	// A make that runs inside "make test" would print the directories that it enters.
	shell.Env = append(os.Environ(), "MAKEFLAGS=", "MAKELEVEL=", "LC_ALL=C")
	printed, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v after this output:\n%s", err, printed)
	}

	outputs := strings.Split(string(printed), endOfOutput)
	var page strings.Builder
	var states []string
	for _, line := range lines {
		page.WriteString(line)
		if !strings.HasPrefix(line, prompt) {
			continue
		}
		output := outputs[0]
		outputs = outputs[1:]
		if strings.Contains("\n"+output, "\n"+prompt) {
			t.Fatalf("the next run would take a line of this output for a command:\n%s", output)
		}
		page.WriteString(output)
		if strings.HasPrefix(line, prompt+"demo check --brief") {
			states = append(states, firstWord.FindString(output))
		}
	}
	// -update must not be able to write a tutorial whose fix does not work.
	want := []string{"driver-mismatch", "healthy", "driver-mismatch-on-restart", "driver-mismatch"}
	if !slices.Equal(states, want) {
		t.Fatalf("the node goes through %q, want %q:\n%s", states, want, page.String())
	}
	manual.ExpectFile(t, tutorialPage, page.String())
}

// parseTutorial returns the page's lines without the commands' output, and a script of the commands.
func parseTutorial(page string) (lines []string, script string) {
	language := ""
	for line := range strings.Lines(page) {
		command, hasPrompt := strings.CutPrefix(line, prompt)
		switch {
		case strings.HasPrefix(line, "```"):
			language = strings.TrimSpace(strings.TrimPrefix(line, "```"))
		case language == "sh":
			script += "{\n" + command + "} >log 2>&1 || { cat log; exit 1; }\n"
		case language == "console" && hasPrompt:
			script += command + "printf '" + endOfOutput + "'\n"
		case language == "console":
			continue
		}
		lines = append(lines, line)
	}
	return lines, script
}

// freshClone returns a directory with links to the repository's sources, and nothing built.
func freshClone(t *testing.T) string {
	entries, err := os.ReadDir(manual.Path(t, "."))
	if err != nil {
		t.Fatal(err)
	}
	clone := t.TempDir()
	for _, entry := range entries {
		name := entry.Name()
		if name == "bin" || name == ".git" {
			continue
		}
		if err := os.Symlink(manual.Path(t, name), filepath.Join(clone, name)); err != nil {
			t.Fatal(err)
		}
	}
	return clone
}
