// Package writer encodes Parquet: whole files, and the chunks and footers of spliced ones.
package writer

import (
	"errors"
	"fmt"
	"io"
	"math"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/schema"
)

// A Writer ends a row group at either of these.
const (
	rowsPerGroup  = 1 << 20
	bytesPerGroup = 32 << 20 // compressed
)

const (
	// bytesPerEncoder is the most that one leaf holds: a dictionary, and a page in each of its stages.
	bytesPerEncoder = 4 << 20

	// heldPerByte bounds what all the encoders hold for each byte of a group's values.
	heldPerByte = 8
)

// Memory returns what a Writer of that many leaves should be given, which is no more than most.
func Memory(leaves, most int64) int64 { return min(bytesPerGroup+leaves*bytesPerEncoder, most) }

// A Writer writes a Parquet file with Iceberg's types and field ids. The same
// calls give the same bytes. After an error, every call returns it.
type Writer struct {
	out       io.Writer
	layout    Assembly
	err       error
	mostBytes int64 // of values in a row group; 0 if that is not limited

	// The open row group.
	columns  []*shredder
	encoders []*chunkEncoder
	rows     int64
	bytes    int64 // of its values
	stashed  [][]byte
	held     int

	counting []int32 // 0, 1, 2 and so on
}

// New starts a file of those columns. A schema that Parquet cannot hold fails the first call.
func New(out io.Writer, fields []schema.Field) *Writer {
	w := &Writer{out: out}
	w.layout.CreatedBy = thrift.String("icebergfs version 1.0.0")
	if w.layout.Schema, w.layout.Tree, w.err = Describe(fields, nil, nil, false); w.err == nil {
		w.err = w.layout.Start(w.stash)
	}
	return w
}

// Limit keeps the writer within that much memory. If that is less than its
// columns could fill, row groups are ended early, so the file's bytes depend on it.
func (w *Writer) Limit(memory int64) {
	if w.err == nil && memory < Memory(int64(len(w.layout.Leaves)), math.MaxInt64) {
		w.mostBytes = max(memory/heldPerByte, 1)
	}
}

// stash keeps each piece apart, and spaces their offsets so that the layout joins none.
func (w *Writer) stash(p []byte) (int64, error) {
	w.stashed, w.held = append(w.stashed, append([]byte(nil), p...)), w.held+len(p)
	return int64(len(w.stashed)-1) << 32, nil
}

// Write adds rows, given a vector for each column. It keeps no reference to them.
func (w *Writer) Write(vectors []*column.Vector) error {
	if w.err == nil {
		w.err = w.write(vectors)
	}
	return w.err
}

func (w *Writer) write(vectors []*column.Vector) error {
	if len(vectors) != len(w.layout.Columns) {
		return fmt.Errorf("%d vectors for %d columns", len(vectors), len(w.layout.Columns))
	}
	if len(vectors) == 0 || vectors[0].Len == 0 {
		return nil
	}
	if w.columns == nil {
		w.startGroup()
	}
	rows := vectors[0].Len
	for len(w.counting) < rows {
		w.counting = append(w.counting, int32(len(w.counting)))
	}
	for i, v := range vectors {
		if v.Len != rows {
			return fmt.Errorf("vectors of %d and %d rows", rows, v.Len)
		}
		if w.mostBytes > 0 {
			w.bytes += v.Size(0, rows)
		}
		if err := w.columns[i].write(v, w.counting[:rows]); err != nil {
			return err
		}
	}
	if w.rows += int64(rows); w.rows >= rowsPerGroup || w.held >= bytesPerGroup || w.bytes > w.mostBytes {
		return w.endGroup()
	}
	return nil
}

func (w *Writer) startGroup() {
	for _, n := range w.layout.Columns {
		w.columns = append(w.columns, newShredder(n, func(l *parquet.Leaf) *chunkEncoder {
			e := newChunkEncoder(l, style{dictionaryLimit: dictionarySize}, w.stash)
			w.encoders = append(w.encoders, e)
			return e
		}))
	}
}

func (w *Writer) endGroup() (err error) {
	chunks := make([]*Chunk, len(w.encoders))
	for i, e := range w.encoders {
		if chunks[i], err = e.finish(); err != nil {
			return err
		}
	}
	w.layout.PlaceGroup(w.rows, chunks)
	w.columns, w.encoders, w.rows, w.bytes = nil, nil, 0, 0
	return w.flush()
}

func (w *Writer) flush() error {
	for _, piece := range w.layout.Pieces {
		if _, err := w.out.Write(w.stashed[piece.Offset>>32]); err != nil {
			return err
		}
	}
	w.layout.Pieces, w.stashed, w.held = nil, nil, 0
	return nil
}

var errClosed = errors.New("the Parquet writer is closed")

// Close writes the last row group and the footer. It leaves the io.Writer open.
func (w *Writer) Close() error {
	if w.err == nil && w.rows > 0 {
		w.err = w.endGroup()
	}
	if w.err != nil {
		return w.err
	}
	w.err = errClosed
	footer, err := w.layout.Finish(w.stash)
	if err != nil {
		return err
	}
	w.layout.place(footer)
	return w.flush()
}
