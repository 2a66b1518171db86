package programs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/script"
	"github.com/cgdoctor/cgdoctor/internal/facts/distro"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// router sends one program's remedies to where its next start will not undo them.
type router struct {
	next   start
	before script.Trace
	editor distro.Editor
}

func (c *collection) newRouter(at installation, before script.Trace) router {
	r := router{next: at.next, before: before, editor: c.editor}
	r.editor.Args = at.next.Args
	return r
}

func (r router) drivers(remedies map[node.Driver]node.Remedy, at node.Place) {
	for driver, remedy := range remedies {
		remedies[driver] = r.remedy(remedy, at, distro.Driver)
	}
}

func (r router) problems(problems []node.Problem) {
	for i, problem := range problems {
		remedy := problem.Remedy
		if remedy.Advice == "" && problem.Kind == node.Refused && problem.Place.Path != "" {
			remedy.Advice = "correct " + problem.Place.String()
		}
		problems[i].Remedy = r.remedy(remedy, problem.Place, distro.Other)
	}
}

// remedy routes a change. at is the fallback for its file where it names none.
func (r router) remedy(remedy node.Remedy, at node.Place, subject distro.Subject) node.Remedy {
	if remedy.Advice == "" {
		return remedy
	}
	if len(distro.Touched(remedy)) == 0 {
		remedy.File = at.Path
	}
	for _, name := range distro.Touched(remedy) {
		changes := changesTo(r.before, name)
		if original, isCopy := r.next.originals[name]; isCopy {
			if remedy = moved(remedy, name, original); len(changes) > 0 {
				remedy.Advice += fmt.Sprintf(" (%s copies that over %s at each start)", changes[0].Command.Place, name)
			}
		} else if len(changes) > 0 {
			remedy = inScript(remedy, name, changes[len(changes)-1])
			break
		}
	}
	return r.editor.Route(remedy, subject)
}

// moved makes the change in the original of a copy.
func moved(remedy node.Remedy, copied, original string) node.Remedy {
	remedy.Advice, remedy.Edits = strings.ReplaceAll(remedy.Advice, copied, original), slices.Clone(remedy.Edits)
	if remedy.File == copied {
		remedy.File = original
	}
	for i, edit := range remedy.Edits {
		if edit.Path == copied {
			remedy.Edits[i].Path = original
		}
	}
	return remedy
}

// inScript leaves the change to a person: a patch of the file would not outlast the restart.
func inScript(remedy node.Remedy, name string, change script.Change) node.Remedy {
	at := change.Command.Place
	does := "writes"
	fix := "make this change in what it writes: " + distro.WithoutFile(remedy.Advice, name)
	if change.Kind == script.Removes {
		does = "deletes"
		fix = "remove that line, and then " + remedy.Advice
	}
	if !change.Certain {
		does = "may " + strings.TrimSuffix(does, "s")
	}
	return node.Remedy{
		Advice: fmt.Sprintf("%s %s %s at each start, so %s", at, does, name, fix),
		Brief:  fmt.Sprintf("edit %s, which %s %s at each start", at, does, name),
		File:   at.Path,
	}
}
