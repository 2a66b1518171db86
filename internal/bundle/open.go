package bundle

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/facts/programs"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Bundle is a node as it was recorded. The caller closes it.
type Bundle struct {
	Files   *host.Files
	Asker   ask.Asker
	Options programs.Options
	folder  string
}

// Open reads a bundle, packed or unpacked, or says why it is refused.
func Open(name string) (*Bundle, error) {
	b, err := open(name, "")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

// Close removes the bundle's temporary folder.
func (b *Bundle) Close() { _ = os.RemoveAll(b.folder) }

// open makes its temporary folder in parent, or where those usually go.
func open(name, parent string) (*Bundle, error) {
	if IsUnpacked(name) {
		c, err := readUnpacked(name)
		if err != nil {
			return nil, err
		}
		return c.hold(parent)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, host.Cause(err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > maxArchiveBytes {
		return nil, fmt.Errorf("the archive is too large for a bundle (over %d MiB)", maxArchiveBytes>>20)
	}
	c, err := read(file)
	if err != nil {
		return nil, err
	}
	return c.hold(parent)
}

// Hold returns the Bundle of files and answers that come from another kind of archive.
func Hold(entries map[string]host.Entry, answers ask.Answers) (*Bundle, error) {
	return contents{entries: entries, answers: answers}.hold("")
}

func (c contents) hold(parent string) (*Bundle, error) {
	folder, err := os.MkdirTemp(parent, "cgdoctor-bundle-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary directory (TMPDIR says where): %w", err)
	}
	b := &Bundle{
		Files: host.Replay(c.entries, folder, !c.answers.Live), Asker: &ask.Recording{Answers: c.answers}, folder: folder,
		Options: programs.Options{KubeletVersion: c.kubeletVersion, RuntimeVersion: c.runtimeVersion},
	}
	if err := c.writeCounters(folder); err != nil {
		b.Close()
		return nil, fmt.Errorf("cannot unpack it: %w", host.Cause(err))
	}
	return b, nil
}

// writeCounters puts on disk the few files that containerd/cgroups insists on
// opening itself. All else, links above all, stays in memory.
func (c contents) writeCounters(folder string) error {
	for name, entry := range c.entries {
		if file, _ := counters.Lookup(filepath.Base(name)); entry.Content == nil || !file.Library {
			continue
		}
		located := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(located), 0o700), os.WriteFile(located, entry.Content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
