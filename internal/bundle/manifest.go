// Package bundle writes what a node's verdict rests on into one archive, less
// its secrets, and reads that back on any machine. docs/reference/bundles.md has the format.
package bundle

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Format changes only if an older reader would misread a bundle. Further
// files and fields need no new one.
const Format = 1

// manifestName is the archive's first member.
const manifestName = "cgdoctor-bundle.json"

// contents is a bundle in memory.
type contents struct {
	entries map[string]host.Entry
	answers ask.Answers
	// The versions that flags stated.
	kubeletVersion, runtimeVersion node.Version
}

// manifest holds what an archive's members cannot say. It shares no type with
// the rest of the program, whose names may change while these may not.
type manifest struct {
	Format         int     `json:"format"`
	WrittenBy      string  `json:"writtenBy"`
	KubeletVersion string  `json:"kubeletVersion,omitempty"`
	RuntimeVersion string  `json:"runtimeVersion,omitempty"`
	Answers        answers `json:"answers"`
	// Written is also the time of the manifest's member, which a copy of the unpacked file loses.
	Written time.Time `json:"written,omitzero"`
	// Paths are those that were examined. Any other member is only a name in a listing.
	Paths map[string]pathNote `json:"paths"`
}

type pathNote struct {
	// Error is why the path cannot be reached, and OpenError why it cannot be read.
	Error     string `json:"error,omitempty"`
	OpenError string `json:"openError,omitempty"`
	// Content is set when the member holds the file, and no placeholder.
	Content bool `json:"content,omitempty"`
	// Checksum is the content's CRC-32, which shows an edit of the unpacked file.
	Checksum string `json:"crc32,omitempty"`
	Listing  string `json:"listing,omitempty"`
	// Target is a link's, as written. The member's own is relative.
	Target   string    `json:"target,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
	Changed  time.Time `json:"changed,omitzero"`
}

func noteOf(entry host.Entry) pathNote {
	return pathNote{
		Error: errorText(entry.Err), OpenError: errorText(entry.OpenErr), Content: entry.Content != nil, Listing: string(entry.Listing),
		Target: spell(entry.Target), Modified: entry.Modified.UTC(), Changed: entry.Changed.UTC(),
		Checksum: checksum(entry.Content),
	}
}

func checksum(content []byte) string {
	if content == nil {
		return ""
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(content))
}

// describe adds the note to what the archive's member said.
func (n pathNote) describe(entry host.Entry) host.Entry {
	entry.Examined, entry.Err, entry.OpenErr = true, errorOf(n.Error), errorOf(n.OpenError)
	entry.Listing, entry.Modified, entry.Changed = host.Listing(n.Listing), n.Modified, n.Changed
	if entry.Target != "" && n.Target != "" {
		entry.Target = unspell(n.Target)
	}
	if !n.Content {
		entry.Content = nil
	}
	return entry
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// errorOf restores the errors that cgdoctor tells apart. The others are only shown.
func errorOf(text string) error {
	if text == "" {
		return nil
	}
	for _, known := range []error{syscall.ENOENT, syscall.ENOTDIR, syscall.EISDIR, syscall.EACCES, syscall.EPERM, host.ErrNotRecorded} {
		if known.Error() == text {
			return known
		}
	}
	return errors.New(text)
}

// spell quotes a path as Go does, where JSON could not hold its bytes.
func spell(name string) string {
	if !utf8.ValidString(name) || strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return name
}

func unspell(text string) string {
	if name, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return name
	}
	return text
}
