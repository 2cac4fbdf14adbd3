package rows

import (
	"context"
	"errors"
	"slices"

	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// errSpanTooLarge stops a span whose values turn out to be larger than the footer let on.
var errSpanTooLarge = errors.New("the span outgrew its memory")

// scanWide is Scan for a row group whose cursors do not all fit in memory at
// once. It decodes a span of rows a few columns at a time, hands it on, and opens
// the columns again for the next span. That costs time, since the pages at a
// span's edges are decoded twice. The batches are those that Scan would give.
func (t *task) scanWide(ctx context.Context, wanted []column.Range, visit func(column.Range, []*column.Vector) error) error {
	group := t.file.Groups()[t.group]
	batches := slices.Collect(column.Batches(column.Cover(wanted), group.BatchRows()))
	bytesPerRow := max(group.Bytes/max(group.Rows, 1), int64(len(t.file.output))*bytesPerValue, 1)
	length := int(max(t.room/2/(bytesPerRow*group.BatchRows()), 1))
	for len(batches) > 0 {
		span := batches[:min(length, len(batches))]
		vectors, err := t.readSpan(ctx, span)
		if errors.Is(err, errSpanTooLarge) {
			length = len(span) / 2
			continue
		} else if err != nil {
			return err
		}
		for i, rows := range span {
			if err := visit(rows, vectors[i]); err != nil {
				return err
			}
			vectors[i] = nil
		}
		batches = batches[len(span):]
	}
	return nil
}

// readSpan returns the vectors of each batch, within half of the task's room. Cursors have the other half.
func (t *task) readSpan(ctx context.Context, span []column.Range) ([][]*column.Vector, error) {
	var rows []column.Range
	for _, batch := range span {
		rows = column.AppendRange(rows, batch)
	}
	vectors, size := make([][]*column.Vector, len(span)), int64(0)
	for rest := t.file.output; len(rest) > 0; {
		some, next := firstColumns(rest, t.room/2/t.file.Groups()[t.group].CursorMemory()), 0
		err := t.file.source.Scan(ctx, t.file, t.group, some, rows, func(_ column.Range, read []*column.Vector) error {
			for i, v := range read {
				own := column.Empty(&some[i].Field.Type)
				own.Append(v, 0, v.Len)
				vectors[next], size = append(vectors[next], own), size+v.Size(0, v.Len)
			}
			next++
			if size > t.room/2+t.room/8 && len(span) > 1 {
				return errSpanTooLarge
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		rest = rest[len(some):]
	}
	return vectors, nil
}

// firstColumns returns as many columns as have that many leaves between them, and at least one.
func firstColumns(matches []evolve.Match, leaves int64) []evolve.Match {
	for i, m := range matches {
		for range schema.Leaves([]schema.Field{*m.Field}) {
			leaves--
		}
		if leaves < 0 {
			return matches[:max(i, 1)]
		}
	}
	return matches
}
