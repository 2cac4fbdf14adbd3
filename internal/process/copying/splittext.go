package copying

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"

	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/rows"
)

// Text is cut into blocks of whole rows, which are compressed apart and on all cores. So the
// size of a block is known before it is given to a file. Each ends on a byte boundary, as with
// pigz, and a file's blocks make one gzip member: some readers stop after the first.

const mostBlockBytes = 512 << 10

var (
	gzipStart = []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff}
	gzipEnd   = []byte{3, 0} // an empty last block; the checksum and the length follow it

	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression) // fails only for a bad level
		return w
	}}
)

// A block is whole rows, and the bytes that stand for them in a file.
type block struct{ text, stored []byte }

// A textPacker deals blocks out to files.
type textPacker struct {
	*split
	isCSV, isZipped bool
	header          block

	file             *partial // nil between two files
	hasRows          bool
	checksum, length uint32 // of the file's text
}

func (s *split) packText(ctx context.Context, evenIfEmpty bool) error {
	p := &textPacker{split: s, isCSV: strings.HasPrefix(s.ending, "csv"), isZipped: strings.HasSuffix(s.ending, ".gz")}
	format := rows.JSONL
	if p.isCSV {
		format = rows.CSV
	}
	blocks := make(chan chan block, 2*parallel.Cores)
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error {
		defer close(blocks)
		c := &cutter{packer: p, wantsHeader: p.isCSV, emit: func(text []byte) error {
			encoded := make(chan block, 1)
			go func() { encoded <- p.encode(text) }()
			select {
			case blocks <- encoded:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}}
		if err := rows.Write(ctx, c, s.query, format); err != nil || len(c.pending) == 0 {
			return err
		}
		return c.emit(c.pending)
	})
	work.Go(func() error {
		for encoded := range blocks {
			if err := p.add(<-encoded); err != nil {
				return err
			}
		}
		return nil
	})
	err := work.Wait()
	if err == nil && p.file == nil && evenIfEmpty {
		err = p.begin()
	}
	if err != nil || p.file == nil {
		return err
	}
	return p.end()
}

// rowEnd returns the end of the row in which that byte lies, or 0 if the text stops short of it. The text starts with a row.
func (p *textPacker) rowEnd(text []byte, at int) int {
	quotes := 0
	for counted := 0; ; counted = at {
		next := bytes.IndexByte(text[at:], '\n')
		if next < 0 {
			return 0
		}
		at += next + 1
		if p.isCSV {
			quotes += bytes.Count(text[counted:at], []byte{'"'})
		}
		if quotes%2 == 0 {
			return at
		}
	}
}

// A cutter is given text, and emits it as blocks.
type cutter struct {
	packer      *textPacker
	wantsHeader bool
	pending     []byte
	emit        func(text []byte) error
}

func (c *cutter) Write(text []byte) (int, error) {
	p := c.packer
	c.pending = append(c.pending, text...)
	if c.wantsHeader {
		end := p.rowEnd(c.pending, 0)
		if end == 0 {
			return len(text), nil
		}
		p.header, c.pending, c.wantsHeader = p.encode(c.pending[:end]), c.pending[end:], false
	}
	for size := int(min(p.options.Split, mostBlockBytes)); len(c.pending) > size; {
		end := p.rowEnd(c.pending, size)
		if end == 0 {
			break
		}
		if err := c.emit(c.pending[:end]); err != nil {
			return 0, err
		}
		c.pending = c.pending[end:]
	}
	return len(text), nil
}

func (p *textPacker) encode(text []byte) block {
	if !p.isZipped {
		return block{text, text}
	}
	stored := bytes.NewBuffer(make([]byte, 0, len(text)/2))
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	deflater.Reset(stored)
	_, _ = deflater.Write(text) // a Buffer takes all
	_ = deflater.Flush()
	return block{text, stored.Bytes()}
}

// add halves a block that does not fit, until the file is nearly full.
func (p *textPacker) add(b block) error {
	if p.file == nil {
		if err := p.begin(); err != nil {
			return err
		}
	}
	room := p.options.Split - p.sizeIfEnded()
	if int64(len(b.stored)) <= room {
		p.hasRows = true
		return p.write(b)
	}
	cut := p.middle(b.text)
	switch isOneRow := cut == 0; {
	case p.hasRows && (isOneRow || room < p.options.Split/16):
		if err := p.end(); err != nil {
			return err
		}
		return p.add(b)
	case isOneRow:
		return p.tooLarge("a single row", p.sizeIfEnded()+int64(len(b.stored)))
	}
	if err := p.add(p.encode(b.text[:cut])); err != nil {
		return err
	}
	return p.add(p.encode(b.text[cut:]))
}

// middle returns the start of a row near the middle of a block, or 0 if it has only one.
func (p *textPacker) middle(text []byte) (start int) {
	if end := p.rowEnd(text, len(text)/2); end < len(text) {
		return end
	}
	for { // the last row is over half of it
		next := start + p.rowEnd(text[start:], 0)
		if next == start || next == len(text) {
			return start
		}
		start = next
	}
}

func (p *textPacker) begin() (err error) {
	p.file, err = p.create()
	if err != nil {
		return err
	}
	p.hasRows, p.checksum, p.length = false, 0, 0
	start := p.header
	if p.isZipped {
		start.stored = slices.Concat(gzipStart, start.stored)
	}
	return p.write(start)
}

func (p *textPacker) write(b block) error {
	if p.isZipped {
		p.checksum, p.length = crc32.Update(p.checksum, crc32.IEEETable, b.text), p.length+uint32(len(b.text))
	}
	_, err := p.file.Write(b.stored)
	return err
}

func (p *textPacker) trailer() []byte {
	if !p.isZipped {
		return nil
	}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(slices.Clip(gzipEnd), p.checksum), p.length)
}

func (p *textPacker) sizeIfEnded() int64 { return p.file.size + int64(len(p.trailer())) }

func (p *textPacker) end() error {
	if size := p.sizeIfEnded(); size > p.options.Split {
		return p.tooLarge("the header alone", size)
	}
	file := p.file
	p.file = nil
	if _, err := file.Write(p.trailer()); err != nil {
		return err
	}
	return p.finish(file)
}
