// Package writer encodes Parquet: whole files, and the chunks and footers of spliced ones.
package writer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/schema"
)

// A Writer ends a row group at either of these.
const (
	rowsPerGroup  = 1 << 20
	bytesPerGroup = 128 << 20 // of values, by Vector.Size
)

const (
	// bytesPerEncoder is the most that one leaf holds: a dictionary, and a page in each of its stages.
	bytesPerEncoder = 4 << 20

	// heldPerByte bounds what all the encoders hold for each byte of a group's values.
	heldPerByte = 8

	// A value too long for a usual page is held in that many stages.
	stagesOfPage = 5

	// bytesPerChunk is what the footer keeps of a chunk until the file ends.
	bytesPerChunk = 2 << 10
)

// A Writer writes a Parquet file with Iceberg's types and field ids. After an error, every call returns it.
//
// The same calls give the same bytes, however much memory there is. While memory can
// be spared, all the columns are encoded as their rows come. Otherwise the rest of
// the row group is set aside, and at its end is encoded a few leaves at a time. Each
// leaf's encoder gets the same calls either way.
type Writer struct {
	out    io.Writer
	layout Assembly
	err    error
	budget budget
	footer memo.Lease

	// The open row group.
	rows, bytes int64
	largest     int64 // of its vectors
	encoders    map[*parquet.Leaf]*chunkEncoder
	columns     []*shredder
	encoding    spare // for all the encoders at once
	pages       shelf
	setAside    shelf // the image of each column's vector, call by call

	image    []byte
	counting []int32 // 0, 1, 2 and so on
}

// New starts a file of those columns. A schema that Parquet cannot hold fails the first call.
func New(out io.Writer, fields []schema.Field) *Writer {
	w := &Writer{out: out, footer: memo.Uncounted, encoders: map[*parquet.Leaf]*chunkEncoder{}}
	w.encoding.budget, w.pages.memory.budget, w.setAside.memory.budget = &w.budget, &w.budget, &w.budget
	w.layout.CreatedBy = thrift.String("icebergfs version 1.0.0")
	w.layout.Schema, w.layout.Tree, w.err = Describe(fields, nil, nil)
	if w.err == nil {
		w.err = w.layout.Start(w.stash)
	}
	return w
}

// Within charges the writer's memory to the context's job. Call it before Write.
func (w *Writer) Within(ctx context.Context, cache memo.Cache) {
	if w.err == nil {
		w.budget = budget{ctx, cache}
		w.footer, w.err = w.budget.reserve("the footer of a Parquet file", 0)
	}
}

// stash keeps each piece apart, and spaces their offsets so that the layout joins none.
func (w *Writer) stash(p []byte) (int64, error) {
	number, err := w.pages.put(p)
	return int64(number) << 32, err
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
	rows := vectors[0].Len
	for len(w.counting) < rows {
		w.counting = append(w.counting, int32(len(w.counting)))
	}
	for _, v := range vectors {
		if v.Len != rows {
			return fmt.Errorf("vectors of %d and %d rows", rows, v.Len)
		}
		size := v.Size(0, rows)
		w.bytes, w.largest = w.bytes+size, max(w.largest, size)
	}
	add := w.putAside
	if len(w.setAside.items) == 0 && w.encoding.covers(w.encoderMemory(len(w.layout.Leaves))) {
		add = w.encode
	}
	for i, v := range vectors {
		if err := add(i, v); err != nil {
			return err
		}
	}
	w.rows += int64(rows)
	if w.rows >= rowsPerGroup || w.bytes >= bytesPerGroup {
		return w.endGroup()
	}
	return nil
}

// encoderMemory is what that many encoders may hold of the open group.
func (w *Writer) encoderMemory(leaves int) int64 {
	return min(int64(leaves)*bytesPerEncoder+stagesOfPage*max(w.largest-2*PageSize, 0), heldPerByte*w.bytes)
}

func (w *Writer) encoderOf(l *parquet.Leaf) *chunkEncoder {
	if w.encoders[l] == nil {
		w.encoders[l] = newChunkEncoder(l, style{dictionaryLimit: dictionarySize}, w.stash)
	}
	return w.encoders[l]
}

func (w *Writer) encode(i int, v *column.Vector) error {
	if i == len(w.columns) {
		w.columns = append(w.columns, newShredder(w.layout.Columns[i], w.encoderOf))
	}
	return w.columns[i].write(v, w.counting[:v.Len])
}

func (w *Writer) putAside(_ int, v *column.Vector) error {
	w.image = v.AppendImage(w.image[:0])
	_, err := w.setAside.put(w.image)
	return err
}

func (w *Writer) endGroup() error {
	var chunks []*Chunk
	w.columns = nil // so that each encoder can go once it has finished
	atOnce := len(w.layout.Leaves)
	if len(w.setAside.items) > 0 {
		const budgetShare = 8
		atOnce = max(int(w.budget.cache.Limit()/budgetShare/bytesPerEncoder), 1)
	}
	for i, n := range w.layout.Columns {
		for leaves := range slices.Chunk(appendLeaves(nil, n), atOnce) {
			finished, err := w.finishLeaves(i, leaves)
			if err != nil {
				return err
			}
			chunks = append(chunks, finished...)
		}
	}
	w.layout.PlaceGroup(w.rows, chunks)
	w.rows, w.bytes, w.largest = 0, 0, 0
	w.setAside.clear()
	w.encoding.release()
	if err := w.flush(); err != nil {
		return err
	}
	return w.footer.Add(w.budget.ctx, int64(len(chunks))*bytesPerChunk)
}

func appendLeaves(leaves []*parquet.Leaf, n *parquet.Node) []*parquet.Leaf {
	if n.Leaf != nil {
		leaves = append(leaves, n.Leaf)
	}
	for _, child := range n.Children {
		leaves = appendLeaves(leaves, child)
	}
	return leaves
}

// finishLeaves encodes what was set aside for some leaves of column i, and returns their chunks.
func (w *Writer) finishLeaves(i int, leaves []*parquet.Leaf) (chunks []*Chunk, _ error) {
	if len(w.setAside.items) > 0 {
		room, err := w.budget.reserve(fmt.Sprintf("writing the column %q", leaves[0].Name()), w.encoderMemory(len(leaves)))
		if err != nil {
			return nil, err
		}
		defer room.Release()
		if err := w.catchUp(i, leaves); err != nil {
			return nil, err
		}
	}
	for _, l := range leaves {
		chunk, err := w.encoderOf(l).finish()
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, chunk)
		delete(w.encoders, l)
	}
	return chunks, nil
}

func (w *Writer) catchUp(i int, leaves []*parquet.Leaf) error {
	some := newShredder(w.layout.Columns[i], func(l *parquet.Leaf) *chunkEncoder {
		if !slices.Contains(leaves, l) {
			return nil
		}
		return w.encoderOf(l)
	})
	var v column.Vector
	for ; i < len(w.setAside.items); i += len(w.layout.Columns) {
		image, err := w.setAside.get(i)
		if err != nil {
			return err
		}
		v.LoadImage(image)
		if err := some.write(&v, w.counting[:v.Len]); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) flush() error {
	for _, piece := range w.layout.Pieces {
		p, err := w.pages.get(int(piece.Offset >> 32))
		if err != nil {
			return err
		}
		if _, err := w.out.Write(p); err != nil {
			return err
		}
	}
	w.layout.Pieces = nil
	w.pages.clear()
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
	defer w.footer.Release()
	footer, err := w.layout.Finish(w.stash)
	if err != nil {
		return err
	}
	w.layout.place(footer)
	return w.flush()
}
