package rows

import (
	"context"
	"fmt"
	"io"
	"sync"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/text"
	"icebergfs/internal/format/column"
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
func Write(ctx context.Context, w io.Writer, q Query, format Format) error {
	if format != Parquet {
		return NewText(q, format).Write(ctx, w)
	}
	out := &rewindable{to: w}
	return q.Table.Cache.Run(ctx, func(ctx context.Context) error {
		out.offset = 0
		file := writer.New(out, q.Fields)
		file.Within(ctx, q.Table.Cache)
		if err := Scan(ctx, q, func(vectors []*column.Vector, _ int) error { return file.Write(vectors) }); err != nil {
			return err
		}
		return file.Close()
	})
}

// A rewindable passes each byte on once, for a job that writes the same bytes each time that it runs.
type rewindable struct {
	to             io.Writer
	offset, passed int64
}

func (w *rewindable) Write(p []byte) (int, error) {
	repeated := int(min(w.passed-w.offset, int64(len(p))))
	n, err := w.to.Write(p[repeated:])
	w.offset, w.passed = w.offset+int64(repeated+n), w.passed+int64(n)
	return repeated + n, err
}

// A Text is rows on their way out as CSV or the like. It remembers how far it
// has come, so a writer can stop it, which frees all its memory, and have it go on later.
type Text struct {
	query   Query // its Limit is what is left from next on
	encoder *text.Encoder
	header  []byte // what is left of it

	next    position // of the last batch that any of was written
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
	large *batch // if not nil, has the lease for the text
}

// spareLines outlives a Text, since each part of a view is a short one.
var spareLines = sync.Pool{New: func() any { return new(lines) }}

// Write is that of the package. If w fails, the next call starts at the first byte that w did not take.
func (t *Text) Write(ctx context.Context, w io.Writer) error {
	return t.query.Table.Cache.Run(ctx, func(ctx context.Context) (err error) {
		defer fault.Recover(&err)
		return t.resume(ctx, w)
	})
}

func (t *Text) resume(ctx context.Context, w io.Writer) error {
	r := newRun(t.query, t.next)
	defer r.finish()
	encoders, release := r.textEncoders(ctx)
	defer release()
	var lastBytes, lastRows int
	err := parallel.InOrder(r.batches, encoders, 1, func(_ context.Context, b *batch, emit func(*lines) error) (err error) {
		l := spareLines.Get().(*lines)
		l.start, l.rows = b.start, b.rows
		l.text, err = t.encoder.AppendRows(l.text[:0], b.vectors, b.rows)
		if err != nil {
			return fmt.Errorf("%s: %w", b.file, err)
		}
		if b.memory != nil {
			l.large = b
		} else {
			r.recycle(b)
		}
		return emit(l)
	})(ctx, func(l *lines) error {
		if l.large != nil {
			defer r.recycle(l.large)
		} else {
			defer spareLines.Put(l)
		}
		// A batch is left behind only now, when the position of the next is known.
		t.next, t.written = l.start, t.written-lastBytes
		if t.query.Limit > 0 {
			t.query.Limit -= int64(lastRows)
		}
		lastBytes, lastRows = len(l.text), l.rows
		return t.writeText(w, l.text)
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

// writeText skips what was written before a stop. The batches may be cut differently after one, but their text is the same.
func (t *Text) writeText(w io.Writer, text []byte) error {
	if err := t.writeHeader(w); err != nil || t.written >= len(text) {
		return err
	}
	n, err := w.Write(text[t.written:])
	t.written += n
	return err
}
