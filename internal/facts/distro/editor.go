package distro

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const adminUnits = "/etc/systemd/system"

// Editor sends remedies to where a change can be made and will last.
type Editor struct {
	files        *host.Files
	distribution Distribution
	readOnly     readOnlyMounts
	// Args are the command line of the program whose files the remedies change.
	Args []node.Word
}

// NewEditor reads the node's mounts.
func NewEditor(files *host.Files, d Distribution) Editor {
	return Editor{files: files, distribution: d, readOnly: readMounts(files)}
}

// Touched returns the files that a remedy changes.
func Touched(remedy node.Remedy) []string {
	var names []string
	for _, edit := range remedy.Edits {
		names = append(names, edit.Path)
	}
	switch {
	case len(names) > 0:
	case remedy.File != "":
		return []string{remedy.File}
	case len(remedy.Command) > 0 && remedy.Command[0] == "systemctl":
		return []string{adminUnits + "/"}
	}
	return slices.Compact(names)
}

// Route returns a remedy that edits no file which is read-only or is written
// again at once, and that says how to outlast a later rewrite.
func (e Editor) Route(remedy node.Remedy, subject Subject) node.Remedy {
	if remedy.Advice == "" {
		return remedy
	}
	for _, name := range Touched(remedy) {
		file, generated := e.Generated(name)
		if slices.Contains(file.Lacks, subject) {
			file.Source = ""
		}
		switch {
		case generated && file.Written == Always:
			return e.atSource(remedy, name, file)
		case e.isReadOnly(name):
			return e.inCopy(remedy, name)
		case generated && subject != Machine:
			remedy.Lasting = e.lasting(name, file)
		}
	}
	return remedy
}

// Generated returns the descriptor's entry for a file, if it has one.
func (e Editor) Generated(name string) (File, bool) {
	resolved := e.resolve(name)
	for _, file := range e.distribution.Files {
		if !file.matches(name) && !file.matches(resolved) {
			continue
		}
		if file.Mark == "" {
			return file, true
		}
		content, err := e.files.ReadFile(name) // if it cannot be read, its reader says so
		return file, err != nil || strings.Contains(string(content), file.Mark)
	}
	return File{}, false
}

func (f File) matches(name string) bool {
	if strings.HasSuffix(f.Pattern, "/") {
		return strings.HasPrefix(name, f.Pattern)
	}
	matched, _ := path.Match(f.Pattern, name) // a malformed pattern matches nothing
	return matched
}

func (e Editor) resolve(name string) string {
	resolved, _ := e.files.Untraced().Resolve(name) // a new file resolves as far as it exists
	return resolved
}

// atSource moves a change from a generated file to its source.
func (e Editor) atSource(remedy node.Remedy, name string, file File) node.Remedy {
	d := e.distribution
	why := d.Name + " rewrites " + name
	if e.isReadOnly(name) {
		why = name + " is read-only"
	}
	if file.Source == "" {
		return node.Remedy{Advice: fmt.Sprintf("%s and has no setting for this, so %s", why, d.WithoutSetting)}
	}
	change := WithoutFile(changeOf(remedy), name)
	moved := node.Remedy{Advice: fmt.Sprintf("in %s, %s (%s)", file.Source, change, why), Brief: "edit " + file.Source}
	if len(change) <= len(file.Source) { // a short change belongs in the brief
		moved.Brief = "in " + file.Source + ", " + change
	}
	return moved
}

func (e Editor) lasting(name string, file File) string {
	d := e.distribution
	when := map[Moment]string{AtJoin: "when the node is set up, upgraded or replaced", AtBoot: "at the next boot"}[file.Written]
	if file.Source == "" {
		return fmt.Sprintf("%s writes %s again %s, and has no setting for this: %s", d.Name, name, when, d.WithoutSetting)
	}
	return fmt.Sprintf("make the same change in %s, since %s is written again %s", file.Source, name, when)
}

// inCopy has a read-only file copied to where it can be changed.
func (e Editor) inCopy(remedy node.Remedy, name string) node.Remedy {
	if remedy.Command != nil {
		return inImage(remedy, name)
	}
	copied, use := path.Join("/etc", path.Base(path.Dir(name)), path.Base(name)), "make the program read the copy"
	edited := copied
	namesIt := func(arg node.Word) bool { return strings.HasSuffix(arg.Text, name) }
	if _, unit, isUnit := strings.Cut(name, "/systemd/system/"); isUnit {
		copied, use = path.Join(adminUnits, unit), "systemd then uses the copy instead"
		edited = copied
	} else if i := slices.IndexFunc(e.Args, namesIt); i >= 0 {
		edited, use = adminUnits+"/service.d/override.conf", "name the copy in a drop-in of the program's unit"
		if at := e.Args[i].Place; at.Path != "" && !e.isReadOnly(at.Path) {
			edited, use = at.Path, "name the copy at "+at.String()
		}
	}
	if e.isReadOnly(copied) {
		return inImage(remedy, name)
	}
	advice := fmt.Sprintf("%s is read-only, so copy it to %s (%s), and %s", name, copied, use, strings.ReplaceAll(remedy.Advice, name, copied))
	return node.Remedy{Advice: advice, Brief: "edit a copy of " + name + ", which is read-only", File: edited}
}

func inImage(remedy node.Remedy, name string) node.Remedy {
	const source = "what builds the node's image"
	return node.Remedy{
		Advice: name + " is read-only, so make this change in " + source + ": " + WithoutFile(changeOf(remedy), name),
		Brief:  "change " + name + " in " + source,
	}
}

func changeOf(remedy node.Remedy) string {
	if remedy.Command != nil {
		return "the equivalent of " + remedy.Command.String()
	}
	return remedy.Advice
}

// WithoutFile rewords a change to a generated file as one to make in the source of that file.
func WithoutFile(advice, name string) string {
	place, err := regexp.Compile(`( (?:in|at|to|from|of))? ` + regexp.QuoteMeta(name) + `(:\d+)?`)
	if err != nil { // the name is not valid UTF-8
		return advice
	}
	return place.ReplaceAllStringFunc(advice, func(match string) string {
		if strings.HasPrefix(match, " "+name) { // the file is the object, as in "correct FILE:3"
			return " what becomes" + match
		}
		return ""
	})
}

// PartWith returns the last line to assign a key among the files that a generated one is merged from.
func (e Editor) PartWith(name, key string) (found node.Place, ok bool) {
	file, generated := e.Generated(name)
	if !generated || file.Parts == "" {
		return found, false
	}
	// A part that cannot be read leaves the merged file to be named, which holds the same value.
	parts, _ := e.files.Glob(file.Parts)
	for _, part := range parts {
		content, _ := e.files.ReadFile(part)
		for i, line := range strings.Split(string(content), "\n") {
			if written, _, assigns := strings.Cut(line, "="); assigns && strings.TrimSpace(written) == key {
				found = node.Place{Path: part, Line: i + 1}
			}
		}
	}
	return found, found.Line > 0
}
