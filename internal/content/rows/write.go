package rows

import (
	"context"
	"fmt"
	"io"
	"sync"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/text"
	"icebergfs/internal/format/parquet/writer"
)

// A Format is a form in which rows are written.
type Format uint8

// The formats.
const (
	CSV     = Format(text.CSV)
	TSV     = Format(text.TSV)
	JSONL   = Format(text.JSONL)
	Parquet = JSONL + 1
)

// Write writes the rows in the order of their files. It calls w from the caller's
// goroutine, works only a little ahead of it, and stops when w fails or the context
// ends. After an error, what was written is a true beginning of the whole.
func Write(ctx context.Context, w io.Writer, q Query, format Format) (err error) {
	if format != Parquet {
		return NewText(q, format).Write(ctx, w)
	}
	defer fault.Recover(&err)
	r := newRun(q, position{})
	defer r.finish()
	r.exports = true
	var file *writer.Writer
	err = r.batches(ctx, func(b *batch) error {
		defer r.spare.Put(b)
		if file == nil {
			file = writer.New(w, r.Fields)
			file.Limit(r.exportMemory)
		}
		return file.Write(b.vectors)
	})
	if err != nil {
		return err
	}
	if file == nil {
		file = writer.New(w, r.Fields)
	}
	return file.Close()
}

// A Text is rows on their way out as CSV or the like. It remembers how far it
// has come, so a writer can stop it, which frees all its memory, and have it go on later.
type Text struct {
	query   Query // its Limit is what is left from next on
	encoder *text.Encoder
	header  []byte // what is left of it

	next    position // of the first batch that is not wholly written
	written int      // bytes of the text from there on
}

// NewText returns a Text that has written nothing yet.
func NewText(q Query, format Format) *Text {
	encoder := &text.Encoder{Format: text.Format(format), Fields: q.Fields, Inert: q.InertText}
	return &Text{query: q, encoder: encoder, header: encoder.AppendHeader(nil)}
}

// lines is the text of a batch.
type lines struct {
	start position
	rows  int
	text  []byte
}

// spareLines outlives a Text, since each part of a view is a short one.
var spareLines = sync.Pool{New: func() any { return new(lines) }}

// Write is that of the package. If w fails, the next call starts at the first byte that w did not take.
func (t *Text) Write(ctx context.Context, w io.Writer) (err error) {
	defer fault.Recover(&err)
	r := newRun(t.query, t.next)
	defer r.finish()
	const memoryPerEncoder = 64 << 20
	encoders := min(2*parallel.Cores, 32, max(int(r.Table.Cache.Limit()/memoryPerEncoder), 2))
	encoded := inOrder(r.batches, encoders, 1, func(_ context.Context, b *batch, emit func(*lines) error) (err error) {
		l := spareLines.Get().(*lines)
		l.start, l.rows = b.start, b.rows
		if l.text, err = t.encoder.AppendRows(l.text[:0], b.vectors, b.rows); err != nil {
			return fmt.Errorf("%s: %w", b.file, err)
		}
		r.spare.Put(b)
		return emit(l)
	})
	err = encoded(ctx, func(l *lines) error {
		defer spareLines.Put(l)
		return t.writeLines(w, l)
	})
	if err != nil {
		return err
	}
	return t.writeHeader(w)
}

// writeHeader is left until there are rows, so that a view that cannot be read
// at all does not look like an empty one to a tool that ignores errors.
func (t *Text) writeHeader(w io.Writer) error {
	if len(t.header) == 0 {
		return nil
	}
	n, err := w.Write(t.header)
	t.header = t.header[n:]
	return err
}

func (t *Text) writeLines(w io.Writer, l *lines) error {
	t.next = l.start
	if err := t.writeHeader(w); err != nil {
		return err
	}
	// After a stop the batches may be cut differently, but their text is the same.
	if t.written < len(l.text) {
		n, err := w.Write(l.text[t.written:])
		if t.written += n; err != nil {
			return err
		}
	}
	if t.written -= len(l.text); t.query.Limit > 0 {
		t.query.Limit -= int64(l.rows)
	}
	return nil
}
