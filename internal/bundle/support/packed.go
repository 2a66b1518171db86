package support

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// maxInnerBytes bounds an archive inside another, which is copied to a temporary file.
const maxInnerBytes = 1 << 30

// packed is an archive's file, which counts what is read and stops with its context.
type packed struct {
	ctx        context.Context
	file       *os.File
	done, size int64
	// progress may be nil. told is the last percentage that it was given.
	progress func(percent int)
	told     int
	// limit is the most that done may reach for now, or 0.
	limit int64
}

func (p *packed) ReadAt(into []byte, offset int64) (int, error) {
	p.done += int64(len(into))
	if p.limit > 0 && p.done > p.limit {
		return 0, errIndexTooLarge
	}
	p.tell(min(99, int(p.done*100/max(p.size, 1))))
	if p.ctx.Err() != nil {
		return 0, context.Cause(p.ctx)
	}
	return p.file.ReadAt(into, offset)
}

func (p *packed) tell(percent int) {
	const worthTelling = 1 << 20
	if p.progress != nil && percent > p.told && (p.size >= worthTelling || p.told > 0) {
		p.told = percent
		p.progress(percent)
	}
}

func (p *packed) close() {
	_ = p.file.Close() // nothing in it is needed any more
	p.tell(100)
}

// descend puts a member, which is an archive itself, in the place of the file.
func (p *packed) descend(name string) error {
	inner, err := os.CreateTemp("", "cgdoctor-archive-")
	if err != nil {
		return err
	}
	var size int64
	copyOut := func(content io.Reader) (err error) {
		size, err = io.Copy(inner, io.LimitReader(content, maxInnerBytes))
		if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Op == "write" {
			return refuse("%.200q cannot be copied to %s: %w", name, os.TempDir(), host.Cause(err))
		}
		return err
	}
	// Without a name, the copy goes with the process, however that ends.
	if err = os.Remove(inner.Name()); err == nil {
		err = p.each(func(m member) error {
			switch {
			case m.name != name || !m.mode.IsRegular():
				return nil
			case m.size > maxInnerBytes:
				return refuse("it holds another archive, %.200q, of over %d GiB: unpack it, and name that one", name, maxInnerBytes>>30)
			}
			return read(m, copyOut)
		})
	}
	if err != nil {
		return errors.Join(err, inner.Close())
	}
	_ = p.file.Close() // it was only read
	p.file = inner
	p.size = size
	p.done = 0
	return nil
}
