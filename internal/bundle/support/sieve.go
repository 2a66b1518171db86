package support

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	maxKeptPaths = 120_000
	maxKeptBytes = 48 << 20
	// maxKeptFile is more than the list of processes of a full node.
	maxKeptFile  = 8 << 20
	maxPathBytes = 4096
)

// sieve keeps, of the members that go by, those that any importer could want. The
// mark that tells which one does may come last, as may the sign of a top folder.
type sieve struct {
	kind *kind
	// top is the folder that holds the mark, with its slash, or "".
	top  string
	kept map[string]host.Entry
	logs map[string]kubeletLog
	// inner is the first member that is an archive itself, and inners counts them.
	inner  string
	inners int
	// newest is the time of the last file that the collector wrote.
	newest time.Time

	members, unpacked, keptBytes int64
}

func newSieve() *sieve { return &sieve{kept: map[string]host.Entry{}, logs: map[string]kubeletLog{}} }

func (s *sieve) add(m member) error {
	s.members, s.unpacked = s.members+1, s.unpacked+min(m.size, maxUnpackedBytes+1)
	name := path.Clean(m.name)
	switch {
	case name == "cgdoctor-bundle.json":
		return refusal{ErrOther}
	case len(name) > maxPathBytes || len(m.target) > maxPathBytes:
		return refuse("the name %.200q... is too long", name)
	case !filepath.IsLocal(name):
		return refuse("the member %.200q points outside the archive", m.name)
	case s.members > maxMembers:
		return refuse("the archive is too large (over %d members)", maxMembers)
	case s.unpacked > maxUnpackedBytes:
		return errUnpackedTooLarge
	}
	if isMacOSExtra(name) {
		return nil
	}
	if m.mode.IsRegular() && packedName.MatchString(name) {
		s.inner = cmp.Or(s.inner, m.name)
		s.inners++
	}
	wanted, isLog := s.sort(name)
	switch {
	case s.kind != nil && s.kind.load == nil:
		return refusal{ErrOther} // Open names it
	case isLog && m.mode.IsRegular():
		return s.search(name, m)
	case wanted && !isOtherCgroupFile(name, m):
		return s.keep(name, m)
	}
	return nil
}

// maxTopFolders is how many folders may lie above an archive's own content.
const maxTopFolders = 3

var packedName = regexp.MustCompile(`(?i)\.(?:tar|t[gx]z|tbz2?|tzst|zip|7z|rar|tar\.(?:[gxl]z|bz2|zst|lz4))$`)

// isMacOSExtra reports whether a member is one that macOS adds to hold a file's attributes.
func isMacOSExtra(name string) bool {
	return within(name, "__MACOSX") || strings.HasPrefix(path.Base(name), "._")
}

// sort reports whether a member is one to keep or to search, and notes a mark.
func (s *sieve) sort(name string) (wanted, isLog bool) {
	inside := name
	for depth := 0; s.kind == nil && depth <= maxTopFolders; depth++ {
		for i := range kinds {
			k := &kinds[i]
			if s.kind == nil && within(inside, k.mark) && k.markCountsAt(depth) {
				s.kind = k
				s.top = name[:len(name)-len(inside)]
			}
			wanted = wanted || withinAny(inside, k.keeps)
			isLog = isLog || withinAny(inside, k.logs)
		}
		_, inside, _ = strings.Cut(inside, "/")
	}
	if s.kind == nil {
		return wanted, isLog
	}
	inside, isIn := strings.CutPrefix(name, s.top)
	return isIn && withinAny(inside, s.kind.keeps), isIn && withinAny(inside, s.kind.logs)
}

func isOtherCgroupFile(name string, m member) bool {
	_, isRead := counters.Lookup(path.Base(name))
	return !isRead && m.mode.IsRegular() && strings.Contains("/"+name, "/sys/fs/cgroup/")
}

// sizeLimit is lower for the kernel's files, which are parsed into many small values. Only a mount table gets long.
func sizeLimit(name string) int64 {
	const maxKernelFile = 512 << 10
	isKernels := strings.Contains("/"+name, "/proc/") || strings.Contains("/"+name, "/sys/fs/cgroup/")
	if isKernels && !strings.HasPrefix(path.Base(name), "mount") {
		return maxKernelFile
	}
	return maxKeptFile
}

// keep holds a file that is too large, and any device or pipe, by its name alone.
func (s *sieve) keep(name string, m member) error {
	entry := host.Entry{Type: m.mode, Examined: true, Modified: m.modified, Target: m.target}
	switch {
	case m.mode.IsRegular() && m.size <= sizeLimit(name):
		err := read(m, func(content io.Reader) (err error) {
			entry.Content, err = io.ReadAll(io.LimitReader(content, maxKeptFile))
			return err
		})
		if errors.Is(err, fs.ErrPermission) {
			entry.OpenErr = host.Cause(err)
		} else if err != nil {
			return err
		}
		// ReadAll leaves room to grow, which is many times a cgroup's file.
		if entry.OpenErr == nil {
			entry.Content, entry.Empty = append([]byte{}, entry.Content...), len(entry.Content) == 0
		}
	case !m.mode.IsDir() && m.mode != fs.ModeSymlink:
		entry = host.Entry{}
	}
	if m.modified.After(s.newest) {
		s.newest = m.modified
	}
	s.kept[name] = entry
	return s.charge(len(name) + len(entry.Content) + len(entry.Target))
}

func (s *sieve) charge(bytes int) error {
	if s.keptBytes += int64(bytes); s.keptBytes > maxKeptBytes || len(s.kept)+len(s.logs) > maxKeptPaths {
		return refuse("the archive's configuration and cgroups are too large (over %d MiB or %d files)", maxKeptBytes>>20, maxKeptPaths)
	}
	return nil
}

func (s *sieve) search(name string, m member) error {
	return read(m, func(content io.Reader) (err error) {
		if s.logs[name], err = searchLog(content); err != nil {
			return err
		}
		return s.charge(len(name) + len(s.logs[name].lastError))
	})
}

func read(m member, use func(io.Reader) error) error {
	content, err := m.open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return use(content)
}
