package kubelet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/argv"
	"github.com/cgdoctor/cgdoctor/internal/config/nearmiss"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

const (
	lastWithDockershim  = 23
	lastWithRuntimeFlag = 26
)

var flagSyntax = argv.Syntax{
	Bools:       append(slices.Clone(boolFlags), "help", "version"),
	Short:       map[string]string{"h": "help"},
	Valued:      func(name string) bool { _, known := flagSpans[name]; return known },
	Underscores: true,
}

// withCurrentNames gives a flag that has two names the one that the table has.
func withCurrentNames(line argv.Line) argv.Line {
	for i, flag := range line.Flags {
		if flag.Name == "experimental-kernel-memcg-notification" {
			line.Flags[i].Name = "kernel-memcg-notification"
		}
	}
	return line
}

// checkFlags refuses what this version's flag parser certainly would.
func (r *resolver) checkFlags() {
	var missing []argv.Flag
	for _, flag := range r.line.Flags {
		span, known := flagSpans[flag.Name]
		_, isBool := flag.Bool()
		switch {
		case !known:
			r.checkUnknownFlag(flag)
		case !span.has(r.minor):
			missing = append(missing, flag)
		case !slices.Contains(boolFlags, flag.Name):
			if flag.Bare {
				r.refuse(flag.Place, "--%s lacks its value", flag.Name).Remedy = r.removeFlags(flag)
			}
		case !isBool:
			r.refuse(flag.Place, "--%s must be true or false", flag.Name).
				Remedy.Advice = "give --" + flag.Name + " the value true or false" + at(flag.Place)
		}
	}
	// One problem for each line, as two edits of one line cannot both apply.
	for len(missing) > 0 {
		place := missing[0].Place
		elsewhere := func(flag argv.Flag) bool { return flag.Place != place }
		r.refuseMissingFlags(slices.DeleteFunc(slices.Clone(missing), elsewhere))
		missing = slices.DeleteFunc(missing, func(flag argv.Flag) bool { return !elsewhere(flag) })
	}
	if len(r.line.Stray) > 0 {
		r.refuseStray(r.line.Stray[0])
	}
}

// checkUnknownFlag refuses only a known flag gone wrong. Any other may be a
// vendor's, or newer than cgdoctor, and is left to UnknownFlags.
func (r *resolver) checkUnknownFlag(flag argv.Flag) {
	if !strings.HasPrefix(flag.Spelled, "--") && !flag.Separate && flag.Name != "v" {
		name, _, _ := strings.Cut(flag.Name+flag.Value, "=")
		if _, known := flagSpans[name]; known {
			r.refuse(flag.Place, "-%s needs two dashes", name).Remedy.Advice = "write --" + name + at(flag.Place)
		}
		return
	}
	for name := range r.flagKeys {
		if name != flag.Name && nearmiss.Fold(flag.Name) == nearmiss.Fold(name) {
			r.allow(flag.Spelled)
			r.refuse(flag.Place, "the kubelet has no flag %s: it is spelled --%s", flag.Spelled, name).
				Remedy.Advice = "write --" + name + at(flag.Place)
		}
	}
}

func (r *resolver) refuseMissingFlags(flags []argv.Flag) {
	var reasons []string
	needsDocker := false
	for _, flag := range flags {
		span := flagSpans[flag.Name]
		reason := fmt.Sprintf("removed in 1.%d", span.last+1)
		switch {
		case r.minor < span.first:
			reason = fmt.Sprintf("added in 1.%d", span.first)
		case slices.Contains(dockershimFlags, flag.Name):
			reason += " with dockershim"
		case flag.Name == "container-runtime":
			reason += ", after dockershim in 1.24"
			needsDocker = needsDocker || flag.Value == "docker"
		}
		reasons = append(reasons, "--"+flag.Name+" ("+reason+")")
	}
	problem := r.refuse(flags[0].Place, "%s has no flag %s", r.name(), strings.Join(slices.Compact(reasons), " or "))
	if problem.Remedy = r.removeFlags(flags...); needsDocker {
		problem.Remedy = leaveDockershim(flags[0].Place)
	}
}

// refuseStray never quotes the word, which may be half of a secret.
func (r *resolver) refuseStray(word node.Word) {
	args := r.launch.Args
	for i := 2; i < len(args) && (word.Text == "true" || word.Text == "false"); i++ {
		before := args[i-1].Text
		if name, ok := strings.CutPrefix(before, "--"); ok && args[i] == word &&
			slices.Contains(boolFlags, strings.ReplaceAll(name, "_", "-")) {
			joined := before + "=" + word.Text
			r.refuse(word.Place, `%q is an unexpected argument: a boolean flag takes its value after "="`, word.Text).
				Remedy = node.Remedy{
				Advice: "write " + joined + at(word.Place),
				Edits:  r.replaceInLine(word.Place, before+" "+word.Text, joined),
			}
			return
		}
	}
	what := "an argument that is neither a flag nor a flag's value"
	if word.Text == "" {
		what = "an empty argument, as ${NAME} gives for an empty variable"
	}
	r.refuse(word.Place, "the kubelet's command line has %s", what).
		Remedy.Advice = "remove the unexpected argument" + at(word.Place)
}

// rereadFlags follows the second parse, by which flags beat files. It forgets
// which of the borrowed flags are booleans, so a bare one takes the next word.
func (r *resolver) rereadFlags() {
	config, _ := r.line.Last("config")
	if folder, _ := r.line.Last("config-dir"); config.Value == "" && folder.Value == "" {
		return
	}
	var kept []argv.Flag
	for rest := r.line.Flags; len(rest) > 0; rest = rest[1:] {
		flag := rest[0]
		kept = append(kept, flag)
		if !flag.Bare || !slices.Contains(borrowedBools, flag.Name) || !flagSpans[flag.Name].has(r.minor) {
			continue
		}
		if len(rest) == 1 {
			r.refuse(flag.Place, "with a config file, --%s cannot be the last argument without a value", flag.Name).
				Remedy = r.replaceFlag(flag, "true")
			break
		}
		rest = rest[1:]
		next := rest[0]
		if f, isSetting := r.fields[r.flagKeys[next.Name]]; !isSetting || !f.Span.Has(r.minor) {
			kept = append(kept, next) // the first parse is enough for a flag that no file can set
			continue
		}
		why := "with a config file, the kubelet takes it for the value of the bare --" + flag.Name + " before it"
		r.unused = append(r.unused, unusedLine{argv.Line{Flags: rest[:1]}, why})
	}
	r.line.Flags = kept
}

// at names a flag's place, as the end of a piece of advice.
func at(place node.Place) string {
	if place.Path == "" {
		return " on the kubelet's command line"
	}
	return " at " + place.String()
}
