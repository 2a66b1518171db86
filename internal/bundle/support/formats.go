package support

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/mholt/archives"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"
)

const (
	// maxWindowBytes bounds what a decompressor remembers. It is what "xz -9" needs.
	maxWindowBytes = xz.DefaultDictMax
	// maxCompressions allows for a .tar.gz that a web server or a person has compressed again.
	maxCompressions = 2
	// headBytes holds the first header of a tar, with its extended attributes.
	headBytes = 64 << 10

	unpackIt = "unpack it, and name the directory"
)

var errWindowTooLarge = refuse("reading it would take over %d MiB of memory: %s", maxWindowBytes>>20, unpackIt)

// identify returns the format that a stream starts with, or nil. archives.Identify
// would try it on decompressors whose memory has no bound.
func identify(ctx context.Context, head []byte) archives.Format {
	boundedZstd := archives.Zstd{DecoderOptions: []zstd.DOption{
		zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderMaxMemory(maxWindowBytes), zstd.WithDecoderConcurrency(1),
	}}
	for _, format := range []archives.Format{
		archives.Tar{}, archives.Zip{}, archives.SevenZip{}, archives.Rar{},
		archives.Gz{}, archives.Bz2{}, archives.Xz{}, boundedZstd, archives.Lz4{}, archives.Lzip{},
	} {
		if match, err := format.Match(ctx, "", bytes.NewReader(head)); err == nil && match.ByStream {
			return format
		}
	}
	return nil
}

// each visits the archive's members in their order.
func (p *packed) each(visit func(member) error) error {
	return damage(p.eachIn(io.NewSectionReader(p, 0, p.size), 0, visit))
}

// eachIn reads what is left of the file after so many compressions have been undone.
func (p *packed) eachIn(content io.Reader, undone int, visit func(member) error) error {
	stream := bufio.NewReaderSize(content, headBytes)
	head, headErr := stream.Peek(headBytes)
	if headErr != nil && !errors.Is(headErr, io.EOF) && !isPadding(headErr) {
		return headErr
	}
	switch format := identify(p.ctx, head).(type) {
	case archives.Tar:
		return eachInTar(stream, visit)
	case archives.Zip, archives.SevenZip:
		if undone > 0 {
			return refuse("it is a compressed %s file: decompress it, and name that file", format.Extension())
		}
		if _, isZip := format.(archives.Zip); isZip {
			return eachInZip(p, visit)
		}
		return eachInSevenZip(p, visit)
	case archives.Rar, archives.Lzip: // their readers take as much memory as the file asks for
		return refuse("it is a %s file: %s", format.Extension(), unpackIt)
	case archives.Decompressor:
		if undone == maxCompressions {
			return refuse("it is compressed over %d times: %s", maxCompressions, unpackIt)
		}
		unpacked, err := format.OpenReader(stream)
		if err != nil {
			return err
		}
		defer func() { _ = unpacked.Close() }()
		return p.eachIn(unpacked, undone+1, visit)
	}
	if bytes.HasPrefix(head, []byte("age-encryption.org/")) {
		return visit(member{name: "service-logs", mode: fs.ModeDir}) // as talosctl writes it by default
	}
	return refusal{ErrOther}
}

// isPadding reports whether a whole compressed stream is followed by something that is not another.
// The tar of macOS and the BSDs fills up its last block when it writes to a pipe.
func isPadding(err error) bool {
	return errors.Is(err, gzip.ErrHeader) || errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, lz4.ErrInvalidFrame) ||
		err != nil && strings.HasSuffix(err.Error(), "invalid stream magic") // bzip2's, which has no name
}

// refusal is an error that names its cause already.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// damage words the error of a format's reader.
func damage(err error) error {
	if refused, isRefusal := errors.AsType[refusal](err); isRefusal {
		return refused
	}
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), errors.Is(err, xz.ErrBuf), errors.Is(err, zip.ErrFormat):
		return errors.New("the archive is truncated")
	case errors.Is(err, xz.ErrMemlimit), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errWindowTooLarge
	case errors.Is(err, zip.ErrAlgorithm):
		return errors.New("the zip is compressed with another method than Deflate: " + unpackIt)
	}
	return fmt.Errorf("the archive is damaged: %w", err)
}
