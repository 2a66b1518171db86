package kubelet

import (
	"errors"
	"path"
	"regexp"
	"strings"
	"syscall"

	"github.com/cgdoctor/cgdoctor/internal/config/argv"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	apiVersion   = "kubelet.config.k8s.io/v1beta1"
	configKind   = "KubeletConfiguration"
	dropInSwitch = "KUBELET_CONFIG_DROPIN_DIR_ALPHA"
	maxDropIns   = 1000
)

// The minor versions at which --config-dir changed.
const (
	dropInsArrive    = 28 // each file is defaulted, and its non-zero values win
	dropInsPatch     = 29 // each file is a JSON merge patch on the internal type
	dropInsAlwaysOn  = 30
	dropInsVersioned = 32 // the patch is on the v1beta1 form, and defaults come last
)

// source is a file that the kubelet reads, or that someone may think it reads.
type source struct {
	// document is nil when the content is not known. failure then says why.
	document *document
	failure  string
	dropIn   bool
	patches  bool
	// skipped is why the kubelet does not read this file.
	skipped string
	keys    *keys
}

// loadSources reads the files in the kubelet's order, weakest first.
func (r *resolver) loadSources() {
	if flag, ok := r.line.Last("config"); ok && flag.Value != "" {
		r.hasMain = true
		r.loadMain(r.absolute(flag.Single()))
	} else {
		r.loadAbandonedMain()
	}
	if flag, ok := r.line.Last("config-dir"); ok && flag.Value != "" && r.minor >= dropInsArrive {
		r.hasDropInFolder = true
		r.loadDropInFolder(flag)
	}
	if flag, ok := r.line.Last("dynamic-config-dir"); ok && r.minor <= lastWithDockershim {
		r.checkDynamicConfig(path.Join(r.absolute(flag.Single()), "store/meta/assigned"))
	}
}

func (r *resolver) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", r.launch.Dir, name)
}

func (r *resolver) loadMain(name string) {
	content, err := r.files.ReadFile(name)
	if host.Missing(err) {
		if strings.Contains(name, "=") { // --config lacks its value, and took the next flag
			name = ""
		}
		r.fail(node.Problem{Kind: node.Absent, Place: node.Place{Path: name},
			Message: "the kubelet's --config file does not exist"})
		r.unjoined = true
		return
	}
	r.load(source{}, name, content, err)
}

// loadAbandonedMain reads a file whose --config flag is written down and does
// not reach the kubelet, to show what is lost with it.
func (r *resolver) loadAbandonedMain() {
	for _, unused := range r.unused {
		if flag, ok := unused.line.Last("config"); ok && flag.Value != "" {
			r.loadSkipped(r.absolute(flag.Single()),
				"the kubelet gets no --config: "+flag.Place.String()+" has one, but "+unused.why)
			return
		}
	}
}

func (r *resolver) loadDropInFolder(flag argv.Flag) {
	// A running process's environment may be out of reach, which proves nothing.
	if _, set := r.launch.Env[dropInSwitch]; !set && r.launch.Env != nil && r.minor < dropInsAlwaysOn {
		r.refuse(flag.Place, "%s takes --config-dir only with %s in its environment", r.name(), dropInSwitch).
			Remedy.Advice = "add Environment=" + dropInSwitch + "=on to the kubelet's unit"
	}
	folder := r.absolute(flag.Single())
	info, err := r.files.Stat(folder)
	_, notLink := r.files.Readlink(folder)
	switch {
	case host.Missing(err) && !r.unjoined:
		r.refuse(flag.Place, "the --config-dir %s does not exist", show(folder)).
			Remedy.Advice = "create the directory " + show(folder)
	case host.Missing(err): // the node has not joined yet, which is reported
	case err != nil:
		r.fail(unreadable(folder, err))
	case !info.IsDir():
		r.loadDropIn(folder, "")
	case notLink == nil && !strings.HasSuffix(flag.Value, "/") && !strings.HasSuffix(flag.Value, "/."):
		r.walk(folder, "--config-dir names a symbolic link, which the kubelet follows only with a trailing slash")
	default:
		r.walk(folder, "")
	}
}

func (r *resolver) walk(folder, skipped string) {
	entries, err := r.files.ReadDir(folder)
	if err != nil && skipped == "" {
		r.fail(unreadable(folder, err))
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch r.walked++; {
		case r.walked > maxDropIns:
			r.fail(node.Problem{Kind: node.Unreadable, Place: node.Place{Path: folder},
				Message: "the --config-dir holds too many files to follow"})
			return
		case entry.IsDir():
			r.walk(name, skipped)
		default:
			r.loadDropIn(name, skipped)
		}
	}
}

// meantAsConfig keeps keys and certificates that share the folder unread.
var meantAsConfig = regexp.MustCompile(`(?i)\.(ya?ml|json|conf|cfg)|^\d[^.]*$`)

func (r *resolver) loadDropIn(name, skipped string) {
	if path.Ext(name) != ".conf" {
		skipped = "the kubelet reads only the drop-ins whose names end in .conf"
	}
	if skipped == "" {
		content, err := r.files.ReadFile(name)
		r.load(source{dropIn: true, patches: r.minor >= dropInsPatch}, name, content, err)
	} else if meantAsConfig.MatchString(path.Base(name)) {
		r.loadSkipped(name, skipped)
	}
}

// loadSkipped reports no fault: the kubelet does not see one either.
func (r *resolver) loadSkipped(name, why string) {
	if content, err := r.files.ReadFile(name); err == nil {
		if d, _ := parseDocument(name, content); d != nil {
			r.use(source{document: d, skipped: why})
		}
	}
}

func (r *resolver) load(s source, name string, content []byte, err error) {
	if host.Missing(err) || errors.Is(err, syscall.EISDIR) {
		r.fail(node.Problem{Kind: node.Refused, Place: node.Place{Path: name},
			Message: "the kubelet needs a file here: " + host.Cause(err).Error()})
		return
	}
	if err != nil {
		r.fail(unreadable(name, err))
		return
	}
	d, problem := parseDocument(name, content)
	if problem == nil {
		problem = r.checkHeader(d, s.patches)
	}
	if problem != nil {
		r.fail(*problem)
		return
	}
	for _, e := range d.entries {
		if s.patches && e.repeatedAt != 0 {
			r.refuse(node.Place{Path: name, Line: e.repeatedAt},
				"the key of line %d is repeated, which the kubelet refuses in a drop-in", e.key.Line).
				Remedy.Advice = "keep only one of the two keys in " + name
			break
		}
	}
	s.document = d
	r.use(s)
}

func (r *resolver) checkHeader(d *document, patches bool) *node.Problem {
	// Up to 1.31 a patch needs some kind, and no more.
	lax := patches && r.minor < dropInsVersioned
	for _, header := range []struct{ key, want string }{{"apiVersion", apiVersion}, {"kind", configKind}} {
		place, got := node.Place{Path: d.path}, ""
		for _, e := range d.entries {
			if e.path == header.key || !patches && strings.EqualFold(e.path, header.key) {
				place, got = d.place(e.key), e.value.Value
			}
		}
		if got == header.want || lax && (got != "" || header.key != "kind") {
			continue
		}
		line := `"` + header.key + ": " + header.want + `"`
		return &node.Problem{
			Kind: node.Refused, Place: place, Message: "the kubelet needs " + line + " in this file",
			Remedy: node.Remedy{Advice: "write " + line + " in " + place.String()},
		}
	}
	return nil
}

// checkDynamicConfig notices a config from the API server, which replaces the files.
func (r *resolver) checkDynamicConfig(assigned string) {
	if info, err := r.files.Stat(assigned); err == nil && info.Size() > 0 {
		r.fail(node.Problem{Kind: node.Unreadable, Place: node.Place{Path: assigned},
			Message: "the kubelet takes a dynamic config from the API server"})
	} else if err != nil && !host.Missing(err) {
		r.fail(unreadable(assigned, err))
	}
}

// fail records a file that could have held any setting.
func (r *resolver) fail(problem node.Problem) {
	r.problems = append(r.problems, problem)
	r.sources = append(r.sources, source{failure: problem.String()})
}

func unreadable(name string, err error) node.Problem {
	return node.Problem{Kind: node.Unreadable, Place: node.Place{Path: name},
		Message: host.WhyUnread(err)}
}
