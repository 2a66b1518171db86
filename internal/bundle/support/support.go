// Package support reads the archives that vendors' collectors make of a node. Each
// kind has an importer, which gives what a bundle gives: files, and answers.
// Whatever its collector does not copy reads as host.ErrNotRecorded.
package support

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// ErrOther is the answer for a bundle, a plain copy of a node's files, and whatever else no collector has made.
var ErrOther = errors.New("it is not a support archive")

// Node is what an archive shows of its node.
type Node struct {
	Archive node.Archive
	Entries map[string]host.Entry
	Answers ask.Answers
	// KubeletVersion is set where the kubelet has no binary of its own.
	KubeletVersion node.Version
}

// kind is one collector's layout. Its paths start inside the archive's top folder, if there is one.
type kind struct {
	node.Archive
	// mark is a path that only this kind has.
	mark string
	// keeps are patterns of the members to keep, or of folders above them. logs are searched and let go.
	keeps, logs []string
	// load is nil for a kind that is only named. instead then says what to do.
	load    func(*builder)
	instead string
}

// markCountsAt takes the number of folders above a mark. Those of the kinds that are only named are too plain to count far down.
func (k kind) markCountsAt(depth int) bool { return k.load != nil || depth <= 1 }

const onTheNode = `run "cgdoctor bundle FILE" on the node`

var kinds = []kind{
	sos, eks, aks, microK8s,
	named("an OpenShift must-gather", "cluster-scoped-resources", `run "sos report" on the node, or `+onTheNode),
	named("an OpenShift must-gather", "*/cluster-scoped-resources", `run "sos report" on the node, or `+onTheNode),
	named("an OpenShift must-gather", "host_service_logs", `run "sos report" on the node, or `+onTheNode),
	named("a Talos support bundle", "service-logs", `run "cgdoctor check --root /host" in a debug pod on the node`),
	named("a kind log export", "kind-version.txt", "copy cgdoctor into the node's container, and "+onTheNode),
	named("a Rancher log collection", "systeminfo", onTheNode),
	named("a Bottlerocket logdog archive", "bottlerocket-logs", `run "cgdoctor check --root /host" in a debug pod on the node`),
}

func named(name, mark, instead string) kind {
	return kind{Archive: node.Archive{Kind: name}, mark: mark, instead: instead}
}

// Open reads an archive, packed or unpacked. Unless progress is nil, it is told how
// much of a large archive has been read, and is told 100 last, even after a failure.
func Open(ctx context.Context, name string, progress func(percent int)) (*Node, error) {
	info, err := os.Stat(name)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return nil, ErrOther
	}
	if info.IsDir() {
		top, found := findTop(name)
		if !found {
			return nil, ErrOther
		}
		s := newSieve()
		return load(s, eachUnpacked(ctx, top, s.add))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, ErrOther
	}
	p := &packed{ctx: ctx, file: file, size: info.Size(), progress: progress}
	defer p.close()
	return openPacked(p, 0)
}

// maxNesting is how many archives may lie around a collector's.
const maxNesting = 2

// openPacked looks into the one archive that an archive holds, unless a collector has made the outer one.
func openPacked(p *packed, nesting int) (*Node, error) {
	s := newSieve()
	err := p.each(s.add)
	switch {
	case err != nil || s.kind != nil || s.inners == 0:
		return load(s, err)
	case s.inners > 1:
		return nil, fmt.Errorf("it holds %d other archives, such as %.200q: unpack it, and name one of them", s.inners, s.inner)
	}
	inner := s.inner
	if nesting < maxNesting {
		if err := p.descend(inner); err != nil {
			return nil, err
		}
		imported, err := openPacked(p, nesting+1)
		if err == nil {
			return imported, nil
		}
		if !errors.Is(err, ErrOther) {
			return nil, fmt.Errorf("%.200q: %w", inner, err)
		}
	}
	return nil, fmt.Errorf("it holds another archive, %.200q: unpack it, and name that one", inner)
}

// load takes the sieve after all members have gone by, or after readErr has stopped them.
func load(s *sieve, readErr error) (*Node, error) {
	switch k := s.kind; {
	case k != nil && k.load == nil:
		return nil, fmt.Errorf("this is %s, which holds too little of a node to check: %s instead", k.Kind, k.instead)
	case readErr != nil:
		return nil, readErr
	case k == nil:
		return nil, ErrOther
	}
	b := newBuilder(s)
	s.kind.load(b)
	return b.finish()
}

// findTop looks for a mark in a folder, and down through those that hold nothing but one more. A running node has /proc/self.
func findTop(folder string) (string, bool) {
	if _, err := os.Lstat(filepath.Join(folder, "proc/self/stat")); err == nil {
		return "", false
	}
	for depth := range maxTopFolders + 1 {
		hasMark := func(k kind) bool {
			found, _ := fs.Glob(os.DirFS(folder), k.mark)
			return len(found) > 0 && k.markCountsAt(depth)
		}
		if slices.ContainsFunc(kinds, hasMark) {
			return folder, true
		}
		entries, _ := os.ReadDir(folder) // whoever opens it as a folder reports a failure
		folders := slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || isMacOSExtra(e.Name()) })
		if len(folders) != 1 {
			break
		}
		folder = filepath.Join(folder, folders[0].Name())
	}
	return "", false
}

// within reports whether a path, or a folder above it, matches a pattern.
func within(name, pattern string) bool {
	depth := strings.Count(pattern, "/")
	for i := range len(name) {
		if name[i] == '/' {
			if depth--; depth < 0 {
				name = name[:i]
				break
			}
		}
	}
	matched, _ := path.Match(pattern, name) // the patterns are constant
	return matched
}

func withinAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return within(name, pattern) })
}
