package support

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	maxUnpackedBytes = 8 << 30
	maxMembers       = 1_000_000
	// maxIndexBytes bounds the list of members of a zip or 7z, which is read whole.
	maxIndexBytes = 8 << 20
)

var (
	errUnpackedTooLarge = refuse("the archive is too large once unpacked (over %d GiB)", maxUnpackedBytes>>30)
	errIndexTooLarge    = refuse("the archive has too many members (over %d MiB of names)", maxIndexBytes>>20)
	errEncrypted        = refuse("the archive is encrypted: %s", unpackIt)
)

// member is one file, folder or link. open is valid only until the next member.
type member struct {
	name, target string
	mode         fs.FileMode
	size         int64
	modified     time.Time
	open         func() (io.ReadCloser, error)
}

func eachInTar(unpacked io.Reader, visit func(member) error) error {
	archive := tar.NewReader(unpacked)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(unpacked, 1<<20)) // the checksum comes last
			if isPadding(err) {
				return nil
			}
			return err
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		m := member{
			name: header.Name, target: header.Linkname, mode: header.FileInfo().Mode().Type(), size: header.Size, modified: header.ModTime,
			open: func() (io.ReadCloser, error) { return io.NopCloser(archive), nil },
		}
		if header.Typeflag == tar.TypeLink {
			m.mode = fs.ModeIrregular // its content went by with another member
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}

func eachInZip(p *packed, visit func(member) error) error {
	p.limit = p.done + maxIndexBytes
	archive, err := zip.NewReader(p, p.size)
	p.limit = 0
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	for _, file := range archive.File {
		const encrypted = 1
		if file.Flags&encrypted != 0 {
			return errEncrypted
		}
		m, err := listedMember(file.Name, file.UncompressedSize64, file.FileInfo(), file.Open)
		if err != nil {
			return err
		}
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}

// listedMember describes a member of a zip or 7z.
func listedMember(name string, size uint64, info fs.FileInfo, open func() (io.ReadCloser, error)) (member, error) {
	m := member{name: name, mode: info.Mode().Type(), size: int64(min(size, maxUnpackedBytes+1)), modified: info.ModTime(), open: open}
	if !strings.Contains(m.name, "/") { // as some tools write it on Windows
		m.name = strings.ReplaceAll(m.name, `\`, "/")
	}
	switch {
	case strings.HasSuffix(m.name, "/"):
		m.mode = fs.ModeDir
	case m.mode == fs.ModeNamedPipe: // "zip --fifo" stores what it read from one
		m.mode = 0
	case m.mode == fs.ModeSymlink: // its content is its target
		err := read(m, func(content io.Reader) error {
			target, err := io.ReadAll(io.LimitReader(content, maxPathBytes+1))
			m.target = string(target)
			return err
		})
		return m, err
	}
	return m, nil
}

// eachUnpacked follows no link.
func eachUnpacked(ctx context.Context, top string, visit func(member) error) error {
	return filepath.WalkDir(top+"/", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		m := member{mode: info.Mode().Type(), size: info.Size(), modified: info.ModTime()}
		m.name, _ = filepath.Rel(top, name) // it lies below
		m.open = func() (io.ReadCloser, error) { return os.Open(name) }
		if m.mode == fs.ModeSymlink {
			if m.target, err = os.Readlink(name); err != nil {
				return err
			}
		}
		return visit(m)
	})
}
