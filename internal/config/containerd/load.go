package containerd

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"

	"github.com/cgdoctor/cgdoctor/internal/config/tomltree"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Limits on what imports may pull in.
const (
	maxFiles      = 256
	maxPatterns   = 32
	maxTotalBytes = 4 << 20
)

// source is a file to load, with the place that names it.
type source struct {
	path    string
	namedAt node.Place
}

// parsed is the outcome of parsing one content of a file.
type parsed struct {
	content string
	file    *tomltree.File
	err     error
}

// parse remembers its last result for each path, since the search for a remedy
// loads the same files many times.
func (r *resolver) parse(name string, content []byte) (*tomltree.File, error) {
	last, ok := r.parsed[name]
	if !ok || last.content != string(content) {
		last = parsed{content: string(content)}
		last.file, last.err = tomltree.Parse(name, content, r.dialect())
		r.parsed[name] = last
	}
	return last.file, last.err
}

// load reads the main file and its imports, breadth first. On a fault it also
// returns the files before it.
func (r *resolver) load(files *host.Files) ([]*tomltree.File, *fault) {
	var loaded []*tomltree.File
	queued := map[string]bool{r.main.path: true}
	totalBytes, totalNames := 0, 0
	for pending := []source{r.main}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		content, err := files.ReadFile(next.path)
		if errors.Is(err, syscall.ENOENT) && len(loaded) == 0 && !r.mainIsNamed {
			return []*tomltree.File{tomltree.Empty(next.path)}, nil
		}
		if err != nil {
			return loaded, readFault(next, err)
		}
		r.bytesLoaded += len(content)
		if totalBytes += len(content); totalBytes > maxTotalBytes {
			return loaded, unreadable(next.namedAt,
				fmt.Sprintf("the imports add up to more than %d MiB", maxTotalBytes>>20))
		}
		file, err := r.parse(next.path, content)
		if err != nil {
			return loaded, &fault{Problem: tomltree.Problem(next.path, err)}
		}
		if wrong := r.checkTopLevel(file.Root); wrong != nil {
			return loaded, wrong
		}
		loaded = append(loaded, file)
		for _, entry := range r.field(file.Root, "imports").List() {
			names, wrong := r.expand(files, entry)
			if wrong != nil {
				return loaded, wrong
			}
			for _, name := range names {
				if !queued[name] {
					queued[name] = true
					pending = append(pending, source{name, entry.Place()})
				}
			}
			if totalNames += len(names); len(queued) > maxFiles || totalNames > maxFiles*maxFiles {
				return loaded, unreadable(entry.Place(), fmt.Sprintf("the imports name more than %d files", maxFiles))
			}
		}
	}
	return loaded, nil
}

// expand returns the files that one entry of imports names.
func (r *resolver) expand(files *host.Files, entry *tomltree.Node) ([]string, *fault) {
	isGlob := strings.Contains(entry.Text, "*")
	from := path.Dir(entry.File.Path)
	if isGlob && !r.globsFromImporter() {
		from = r.dir
	}
	name := absolute(from, entry.Text)
	if !isGlob {
		return []string{name}, nil
	}
	if wildFolders(name) > maxWildFolders {
		return nil, unreadable(entry.Place(), "this import's pattern spans too many directories to follow")
	}
	// The search for a remedy adds no file that a pattern could match.
	if names, followed := r.globbed[name]; followed {
		return names, nil
	}
	if len(r.globbed) == maxPatterns {
		return nil, unreadable(entry.Place(), fmt.Sprintf("the imports have more than %d patterns", maxPatterns))
	}
	names, err := files.Glob(name)
	switch {
	case errors.Is(err, path.ErrBadPattern):
		return nil, refused(entry.Place(), "this import is not a valid pattern",
			"correct the pattern at "+entry.Place().String())
	case err != nil:
		return nil, unreadable(entry.Place(), "cannot follow this import: "+err.Error())
	}
	r.globbed[name] = names
	return names, nil
}

// maxWildFolders keeps a pattern such as /*/*/*/*.toml from walking the disk.
const maxWildFolders = 2

func wildFolders(pattern string) int {
	count := 0
	for part := range strings.SplitSeq(path.Dir(pattern), "/") {
		if strings.ContainsAny(part, "*?[") {
			count++
		}
	}
	return count
}

func absolute(from, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", from, name)
}

func readFault(file source, err error) *fault {
	var what string
	switch {
	case host.Missing(err):
		what = "does not exist"
	case errors.Is(err, syscall.EISDIR):
		what = "is a directory"
	default:
		return unreadable(node.Place{Path: file.path}, "cannot read the file: "+host.Cause(err).Error())
	}
	place, advice := file.namedAt, "put a config file at "+file.path
	if place.Path == "" {
		place.Path = file.path
	} else {
		advice += ", or stop naming it at " + place.String()
	}
	return refused(place, fmt.Sprintf("containerd is to load %s, which %s", file.path, what), advice)
}

// checkTopLevel finds a value that containerd cannot decode, among the keys
// outside the plugins' tables.
func (r release) checkTopLevel(root *tomltree.Node) *fault {
	for _, expected := range []struct {
		kind tomltree.Kind
		keys []string
	}{
		{tomltree.Integer, []string{"version", "oom_score"}},
		{tomltree.String, []string{"root", "state", "temp"}},
		{tomltree.Table, []string{"plugins", "grpc", "ttrpc", "debug", "metrics", "cgroup", "timeouts"}},
		{tomltree.Array, []string{"imports", "disabled_plugins", "required_plugins"}},
	} {
		for _, key := range expected.keys {
			value := r.field(root, key)
			if wrong := wrongKind(value, expected.kind); wrong != nil {
				return wrong
			}
			for _, item := range value.List() {
				if !item.Is(tomltree.String) {
					return refused(item.Place(), key+" must hold only quoted strings",
						"correct "+key+" at "+item.Place().String())
				}
			}
		}
	}
	if plugins := r.field(root, "plugins"); !r.is2() {
		for _, name := range plugins.Keys() {
			if wrong := wrongKind(plugins.Get(name), tomltree.Table); wrong != nil {
				return wrong
			}
		}
	}
	return wrongKind(r.field(root, "grpc", "address"), tomltree.String)
}
