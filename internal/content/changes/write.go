package changes

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/text"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
)

const (
	batchRows  = 4096
	batchBytes = 1 << 20
)

// An output turns records back into rows, and writes them with their kinds.
type output struct {
	file    *writer.Writer
	fields  []schema.Field // without TypeField
	vectors []*column.Vector
	bytes   int
}

// write writes the balance's runs as a Parquet file.
func (q Query) write(ctx context.Context, w io.Writer, counts *balance) error {
	fields := append(slices.Clip(q.Columns), TypeField)
	out := &output{file: writer.New(w, fields), fields: q.Columns, vectors: emptyVectors(fields)}
	out.file.Within(ctx, q.Table.Cache)
	write := writeKinds
	if q.Key != nil {
		write = q.writePairs
	}
	if err := write(out, counts); err != nil {
		return err
	}
	return cmp.Or(out.flush(), out.file.Close())
}

// writeKinds puts the deletes first, so that a copy can apply them by its own key before it inserts.
func writeKinds(out *output, counts *balance) error {
	if err := writeKind(out, counts, Delete, -1); err != nil {
		return err
	}
	return writeKind(out, counts, Insert, +1)
}

func writeKind(out *output, counts *balance, kind Kind, sign int64) error {
	return mergeRuns(counts.runs, func(record []byte, count int64) error {
		for range sign * count {
			if err := out.add(record, kind); err != nil {
				return err
			}
		}
		return nil
	})
}

// writePairs gathers the records of each key, which follow one another.
func (q Query) writePairs(out *output, counts *balance) error {
	var key, before, after []byte // a row is never empty
	finish := func() (err error) {
		switch {
		case len(before) > 0 && len(after) > 0:
			err = cmp.Or(out.add(before, UpdateBefore), out.add(after, UpdateAfter))
		case len(before) > 0:
			err = out.add(before, Delete)
		case len(after) > 0:
			err = out.add(after, Insert)
		}
		before, after = before[:0], after[:0]
		return err
	}
	keyVectors := emptyVectors(q.Key)
	err := mergeRuns(counts.runs, func(record []byte, count int64) error {
		for _, v := range keyVectors {
			v.Reset()
		}
		row := decodeRow(record, q.Key, keyVectors)
		if own := record[:len(record)-len(row)]; !bytes.Equal(own, key) {
			if err := finish(); err != nil {
				return err
			}
			key = append(key[:0], own...)
		}
		side, verb := &after, "inserted"
		if count < 0 {
			side, verb = &before, "deleted"
		}
		if len(*side) > 0 || count > 1 || count < -1 {
			shown, _ := (&text.Encoder{Format: text.JSONL, Fields: q.Key}).AppendRows(nil, keyVectors, 1)
			return fault.Invalid("key: more than one %s row has the key %.500s; name more columns in key=, or leave it out", verb, bytes.TrimSpace(shown))
		}
		*side = append(*side, row...)
		return nil
	})
	if err != nil {
		return err
	}
	return finish()
}

func (o *output) add(record []byte, kind Kind) error {
	decodeRow(record, o.fields, o.vectors)
	kinds := o.vectors[len(o.fields)]
	kinds.AppendValue(&TypeField.Type, kind.value())
	o.bytes += len(record)
	if kinds.Len < batchRows && o.bytes < batchBytes {
		return nil
	}
	return o.flush()
}

func (o *output) flush() error {
	err := o.file.Write(o.vectors)
	for _, v := range o.vectors {
		v.Reset()
	}
	o.bytes = 0
	return err
}
