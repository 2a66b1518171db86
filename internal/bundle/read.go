package bundle

import (
	"archive/tar"
	"compress/flate"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Limits far above the bundle of a node with hundreds of pods.
const (
	maxArchiveBytes  = 32 << 20
	maxUnpackedBytes = 128 << 20
	maxMemberBytes   = 32 << 20
	maxPaths         = 200_000
	maxPathBytes     = 4096
)

var (
	errUnpacksTooFar = fmt.Errorf("the archive is too large once unpacked (over %d MiB)", maxUnpackedBytes>>20)
	errTooManyPaths  = fmt.Errorf("the archive is too large (over %d paths)", maxPaths)
)

// read takes in a whole archive, and trusts nothing in it.
func read(file io.Reader) (contents, error) {
	zipped, err := gzip.NewReader(file)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return contents{}, errors.New("this is not a directory, a bundle (.tar.gz) or a known support archive; " +
			"if it is packed in another way, unpack it and name the directory")
	} else if err != nil {
		return contents{}, damage(err)
	}
	unpacked := &io.LimitedReader{R: zipped, N: maxUnpackedBytes + 1}
	r := reader{
		archive: tar.NewReader(unpacked), left: maxUnpackedBytes,
		entries: map[string]host.Entry{"/": {Type: fs.ModeDir}},
	}
	if err = r.members(); err == nil {
		_, err = io.Copy(io.Discard, unpacked) // the checksum comes last
		if errors.Is(err, gzip.ErrHeader) {    // the tar of macOS pads what it writes to a pipe
			err = nil
		}
	}
	switch {
	case unpacked.N == 0:
		return contents{}, errUnpacksTooFar
	case err != nil:
		return contents{}, damage(err)
	case r.manifest == nil:
		return contents{}, fmt.Errorf("the archive has no %s, so it is not a bundle, and it is not a known support archive; "+
			"if it is a copy of a node's files, unpack it and name the directory", manifestName)
	}
	return r.contents()
}

func (r *reader) contents() (contents, error) {
	m := r.manifest
	answers := m.Answers.restore()
	answers.Recorded = r.written
	if !m.Written.IsZero() {
		answers.Recorded = m.Written.Local()
	}
	return contents{r.entries, answers, versionOf(m.KubeletVersion), versionOf(m.RuntimeVersion)}, r.addNotes()
}

func damage(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the archive is truncated")
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), errors.Is(err, tar.ErrHeader):
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	return err
}

type reader struct {
	archive  *tar.Reader
	manifest *manifest
	written  time.Time
	entries  map[string]host.Entry
	// left counts content apart from the stream: a sparse member takes no room there.
	left int64
}

func (r *reader) members() error {
	for {
		header, err := r.archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := r.member(header); err != nil {
			return err
		}
	}
}

func (r *reader) member(header *tar.Header) error {
	if !filepath.IsLocal(header.Name) || strings.Contains("/"+header.Name+"/", "/../") {
		return fmt.Errorf("the member %.200q points outside the archive", header.Name)
	}
	name := path.Join("/", header.Name)
	var entry host.Entry
	switch header.Typeflag {
	case tar.TypeDir:
		if r.entries[name].Type.IsDir() {
			return nil
		}
		entry.Type = fs.ModeDir
	case tar.TypeSymlink:
		// In a clean target ".." comes only first, so no other link can lead it further up.
		target := header.Linkname
		staysInside := filepath.IsLocal(path.Join(path.Dir(name[1:]), target))
		if path.IsAbs(target) || path.Clean(target) != target || !staysInside {
			return fmt.Errorf("the link %.200q points outside the archive", header.Name)
		}
		entry.Type, entry.Target = fs.ModeSymlink, header.Linkname
	case tar.TypeReg:
		if r.left -= header.Size; r.left < 0 {
			return errUnpacksTooFar
		}
		if header.Size > maxMemberBytes {
			return fmt.Errorf("the member %.200q is too large (over %d MiB)", header.Name, maxMemberBytes>>20)
		}
		var err error
		if entry.Content, err = io.ReadAll(r.archive); err != nil {
			return err
		}
		if entry.Empty = len(entry.Content) == 0; name == "/"+manifestName && r.manifest == nil {
			r.written = header.ModTime
			return r.readManifest(entry.Content)
		}
	default:
		return fmt.Errorf("the member %.200q is a device, pipe or hard link, which no bundle holds", header.Name)
	}
	return r.add(name, entry)
}

// add makes any folder that is missing on the way.
func (r *reader) add(name string, entry host.Entry) error {
	if _, held := r.entries[name]; held {
		return fmt.Errorf("the archive holds %.200q twice, or as both a file and a directory", name[1:])
	}
	if len(name) > maxPathBytes {
		return fmt.Errorf("the name %.200q... is too long", name[1:])
	}
	if len(r.entries) > maxPaths {
		return errTooManyPaths
	}
	r.entries[name] = entry
	parent, held := r.entries[path.Dir(name)]
	switch {
	case !held:
		return r.add(path.Dir(name), host.Entry{Type: fs.ModeDir})
	case !parent.Type.IsDir():
		return fmt.Errorf("the member %.200q lies below a link or file, and so may point outside the archive", name[1:])
	}
	return nil
}

func (r *reader) readManifest(text []byte) error {
	// The number alone comes first: a later format may have changed all else.
	var head struct {
		Format int `json:"format"`
	}
	err := json.Unmarshal(text, &head)
	switch {
	case err != nil:
	case head.Format > Format:
		return fmt.Errorf("the bundle has format %d, and this cgdoctor reads up to format %d: use a newer one", head.Format, Format)
	case head.Format < 1:
		err = errors.New("it states no format")
	default:
		err = json.Unmarshal(text, &r.manifest)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", manifestName, err)
	}
	return nil
}

func (r *reader) addNotes() error {
	if len(r.manifest.Paths) > maxPaths {
		return errTooManyPaths
	}
	for name, entry := range r.entries {
		if _, noted := r.manifest.Paths[spell(name)]; !noted {
			r.entries[name] = host.Entry{Type: entry.Type}
		}
	}
	for spelled, note := range r.manifest.Paths {
		name := unspell(spelled)
		entry, held := r.entries[name]
		switch {
		case !path.IsAbs(name) || path.Clean(name) != name:
			return fmt.Errorf("%s names %.200q, which points outside the archive", manifestName, name)
		case !held && name != "/" && !host.Missing(errorOf(note.Error)):
			return fmt.Errorf("the archive is truncated: it lacks %.200q", name[1:])
		}
		r.entries[name] = note.describe(entry)
	}
	return nil
}
