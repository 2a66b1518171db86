package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/manual"
)

// inSource returns what a pattern's group matches in a package's code, in order. It fails if that is nothing.
func inSource(t *testing.T, directory, pattern string) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(manual.Path(t, ".")), path.Join(directory, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	expression := regexp.MustCompile(pattern)
	var found []string
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		for _, match := range expression.FindAllStringSubmatch(manual.Read(t, name), -1) {
			found = append(found, match[1])
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", directory, pattern)
	}
	return found
}

// constants returns the values of a string type's constants.
func constants(t *testing.T, directory, typeName string) []string {
	t.Helper()
	return inSource(t, directory, `(?m)^(?:\t|const )[A-Z]\w* +`+typeName+` += "([^"]+)"`)
}

// These tables are written by hand, so the test only checks that no name is missing.
func TestManualNamesEachInterface(t *testing.T) {
	for _, kind := range []struct {
		what, page string
		names      []string
	}{
		{"route", "docs/interfaces.md", inSource(t, "internal/output/api", `"(?:GET|POST) (/[^"]+)"`)},
		{"journal field", "docs/interfaces.md", inSource(t, "internal/output/journal", `"(CGDOCTOR_[A-Z_]+)"`)},
		{"trigger", "docs/interfaces.md", constants(t, "collector/report", "Trigger")},
		{"cause of a kill", "docs/interfaces.md", constants(t, "collector/report", "KillCause")},
		{"source", "docs/daemon.md", constants(t, "collector/report", "SourceName")},
		{"method of the client", "docs/reference/library.md", inSource(t, "collector/client", `(?m)^func \(\w+ \*?Client\) ([A-Z]\w*)`)},
	} {
		page := manual.Read(t, kind.page)
		for _, name := range kind.names {
			if !strings.Contains(page, "`"+name) {
				t.Errorf("%s lacks the %s %s", kind.page, kind.what, name)
			}
		}
	}
}
