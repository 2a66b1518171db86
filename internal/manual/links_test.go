package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/manual"
)

var (
	codeBlock    = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	inlineCode   = regexp.MustCompile("`[^`\n]*`")
	markdownLink = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	// pageName is how code, units and alerts refer to a page.
	pageName = regexp.MustCompile(`\bdocs/[\w/-]+\.md(?:#[\w-]+)?`)
)

func TestManualLinksResolve(t *testing.T) {
	for _, name := range sourceFiles(t) {
		text := manual.Read(t, name)
		for _, page := range pageName.FindAllString(text, -1) {
			expectTarget(t, name, page)
		}
		if path.Ext(name) != ".md" {
			continue
		}
		text = inlineCode.ReplaceAllString(codeBlock.ReplaceAllString(text, ""), "")
		for _, link := range markdownLink.FindAllStringSubmatch(text, -1) {
			target := link[1]
			if strings.HasPrefix(target, "#") {
				target = path.Base(name) + target
			}
			expectTarget(t, name, path.Join(path.Dir(name), target))
		}
	}
}

// sourceFiles lists the repository, without what a build writes and without the tests' inputs.
func sourceFiles(t *testing.T) []string {
	var names []string
	err := fs.WalkDir(os.DirFS(manual.Path(t, ".")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isSkipped := slices.Contains([]string{".git", "bin", "dist"}, name) || path.Base(path.Dir(name)) == "testdata"
		if entry.IsDir() && isSkipped {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func expectTarget(t *testing.T, from, target string) {
	t.Helper()
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := os.Stat(manual.Path(t, name)); err != nil {
		t.Errorf("%s refers to %s, which does not exist", from, name)
		return
	}
	if hasAnchor && !slices.Contains(anchors(manual.Read(t, name)), anchor) {
		t.Errorf("%s refers to %s, which is not a heading", from, target)
	}
}

// anchors returns the anchor that GitHub gives each heading of a page.
func anchors(page string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
