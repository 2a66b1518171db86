// Package manual lets tests keep the docs true to the product. The parts of a page
// that could drift are generated, and a test fails while one is out of date.
//
// To write them again:
//
//	go test -p 1 ./internal/manual ./collector -run Manual -update
package manual

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

var update = flag.Bool("update", false, "write the generated parts of the docs again")

// Path returns the absolute path of a file, from its path in the repository.
func Path(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(filepath.Dir(testnode.Testdata(t)), name)
}

// Read returns the text of a file in the repository.
func Read(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// ExpectFile fails unless a file has the wanted text. With -update it writes that text.
func ExpectFile(t testing.TB, name, want string) {
	t.Helper()
	got := Read(t, name)
	if got == want {
		return
	}
	if !*update {
		difference := diff.Diff(name, []byte(got), "generated", []byte(want))
		t.Errorf("%s is out of date; run this test with -update\n%s", name, difference)
		return
	}
	if err := os.WriteFile(Path(t, name), []byte(want), 0o644); err != nil {
		t.Fatal(err)
	}
}

// ExpectSection is ExpectFile for the lines between "<!-- generated: SECTION -->" and "<!-- end -->".
func ExpectSection(t testing.TB, name, section, want string) {
	t.Helper()
	start := "<!-- generated: " + section + " -->\n"
	const end = "<!-- end -->\n"
	before, rest, hasStart := strings.Cut(Read(t, name), start)
	_, after, hasEnd := strings.Cut(rest, end)
	if !hasStart || !hasEnd {
		t.Fatalf("%s has no section from %q to %q", name, start, end)
	}
	ExpectFile(t, name, before+start+want+end+after)
}

// Omit shortens a command's output. It puts "..." in place of the lines from the one that
// starts with from, up to the one that starts with to. An empty to omits all the rest.
func Omit(t testing.TB, output, from, to string) string {
	t.Helper()
	lines := slices.Collect(strings.Lines(output))
	indexOf := func(prefix string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), prefix) })
	}
	start := indexOf(from)
	end := len(lines)
	if to != "" {
		end = indexOf(to)
	}
	if start < 0 || end < start {
		t.Fatalf("there are no lines from %q to %q in:\n%s", from, to, output)
	}
	indent, _, _ := strings.Cut(lines[start], from)
	return strings.Join(slices.Replace(lines, start, end, indent+"...\n"), "")
}

// Console returns a Markdown block that shows a command and its output.
func Console(command, output string) string {
	return "```console\n$ " + command + "\n" + output + "```\n"
}
