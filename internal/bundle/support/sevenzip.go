package support

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/bodgit/sevenzip"
	"github.com/ulikunitz/xz/lzma"
)

// sevenZipBudget bounds the decoders of the one 7z that is being read. It is global because the
// library's table of decoders is, and the library's own take as much memory as the file asks for.
var sevenZipBudget struct {
	sync.Mutex
	// streamBytes is the most that one stream may unpack to.
	streamBytes uint64
	// windowBytes is what decoders may still take before the next file is opened.
	windowBytes uint64
}

func boundSevenZipDecoders() {
	refusing := func(err error) sevenzip.Decompressor {
		return func([]byte, uint64, []io.ReadCloser) (io.ReadCloser, error) { return nil, err }
	}
	otherMethod := refusing(refuse("the 7z is compressed with another method than LZMA: %s", unpackIt))
	for method, decoder := range map[string]sevenzip.Decompressor{
		"\x03\x01\x01":     newLZMA,
		"\x21":             newLZMA2,
		"\x06\xf1\x07\x01": refusing(errEncrypted),
		"\x03\x04\x01":     otherMethod, // PPMd
		"\x04\x01\x08":     otherMethod, // Deflate
		"\x04\x02\x02":     otherMethod, // bzip2
		"\x04\xf7\x11\x01": otherMethod, // zstd
		"\x04\xf7\x11\x02": otherMethod, // Brotli
		"\x04\xf7\x11\x04": otherMethod, // LZ4
	} {
		sevenzip.RegisterDecompressor([]byte(method), decoder)
	}
}

var errSevenZipCoder = errors.New("a decoder's settings are invalid")

// takeWindow charges the budget. No stream needs a window that is larger than itself.
func takeWindow(asked, streamBytes uint64) (uint64, error) {
	window := max(min(asked, streamBytes), lzma.MinDictCap)
	switch {
	case streamBytes > maxUnpackedBytes:
		return 0, errUnpackedTooLarge
	case streamBytes > sevenZipBudget.streamBytes:
		return 0, errIndexTooLarge
	case window > sevenZipBudget.windowBytes:
		return 0, errWindowTooLarge
	}
	sevenZipBudget.windowBytes -= window
	return window, nil
}

// newLZMA takes one byte of coding parameters, and the window's size.
func newLZMA(properties []byte, size uint64, inputs []io.ReadCloser) (io.ReadCloser, error) {
	if len(properties) != 5 || len(inputs) != 1 {
		return nil, errSevenZipCoder
	}
	window, err := takeWindow(uint64(binary.LittleEndian.Uint32(properties[1:])), size)
	if err != nil {
		return nil, err
	}
	header := binary.LittleEndian.AppendUint32([]byte{properties[0]}, uint32(window))
	header = binary.LittleEndian.AppendUint64(header, size)
	decoder, err := lzma.NewReader(io.MultiReader(bytes.NewReader(header), inputs[0]))
	return io.NopCloser(decoder), err
}

// newLZMA2 takes the window's size, coded in one byte.
func newLZMA2(properties []byte, size uint64, inputs []io.ReadCloser) (io.ReadCloser, error) {
	if len(properties) != 1 || len(inputs) != 1 {
		return nil, errSevenZipCoder
	}
	asked, err := lzma.DecodeDictCap(properties[0])
	if err != nil {
		return nil, err
	}
	window, err := takeWindow(uint64(asked), size)
	if err != nil {
		return nil, err
	}
	decoder, err := lzma.Reader2Config{DictCap: int(window)}.NewReader2(inputs[0])
	return io.NopCloser(decoder), err
}

func eachInSevenZip(p *packed, visit func(member) error) error {
	sevenZipBudget.Lock()
	defer sevenZipBudget.Unlock()
	boundSevenZipDecoders()
	sevenZipBudget.streamBytes = maxIndexBytes
	sevenZipBudget.windowBytes = maxWindowBytes
	p.limit = p.done + maxIndexBytes
	archive, err := sevenzip.NewReader(p, p.size)
	p.limit = 0
	if err != nil {
		return err
	}
	sevenZipBudget.streamBytes = maxUnpackedBytes
	for _, file := range archive.File {
		sevenZipBudget.windowBytes = maxWindowBytes
		if err := visitSevenZipped(file, visit); err != nil {
			return err
		}
	}
	return nil
}

// visitSevenZipped reads a file to its end, wanted or not. The library keeps
// the decoder of each stream that is left half read, and checks no checksum.
func visitSevenZipped(file *sevenzip.File, visit func(member) error) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	checksum := crc32.NewIEEE()
	summed := io.NopCloser(io.TeeReader(content, checksum))
	m, err := listedMember(file.Name, file.UncompressedSize, file.FileInfo(), func() (io.ReadCloser, error) { return summed, nil })
	if err != nil {
		return err
	}
	if err := visit(m); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, summed); err != nil {
		return err
	}
	if file.CRC32 != 0 && file.CRC32 != checksum.Sum32() {
		return errors.New("a member's checksum is wrong")
	}
	return nil
}
