package splice

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
)

// Nullability
//
// Spark stores a column as required when the rows of one insert cannot be null, and
// DuckDB stores every column as optional. A reader takes the first file's word for all of
// them, so a new file has the view's. That changes a page's levels, and none of its values.

// settle returns the fields, each as nullable as it will be served. One that is stored as optional
// stays so unless statistics prove that it holds no null. With asStored, each stays as it is stored.
func settle(f *parquet.File, parent schema.Type, stored []*parquet.Node, origins []*writer.Origin, asStored bool) []schema.Field {
	fields := slices.Clone(parent.Fields)
	for i := range fields {
		old, below := writer.Locate(stored, origins, i)
		if old == nil {
			continue
		}
		if isKey := parent.Kind == schema.Map && i == 0; !isKey && (asStored || fields[i].Required && !hasNoNulls(f, old)) {
			fields[i].Required = old.Field.Required
		}
		fields[i].Type.Fields = settle(f, fields[i].Type, old.Children, below, asStored)
	}
	return fields
}

func hasNoNulls(f *parquet.File, n *parquet.Node) bool {
	return !slices.ContainsFunc(f.Chunks, func(group []parquet.Chunk) bool {
		return group[n.FirstLeaf().Index].Metadata.Field(spec.MetaStatistics).Field(spec.StatsNulls).IntOr(-1) != 0
	})
}

// A levelMap gives the new definition level for each stored one.
type levelMap []uint8

// noLevel is for a null in a field that is now required.
const noLevel = 0xff

// under extends the map of their parents to a node and the stored one behind it.
func (m levelMap) under(n, old *parquet.Node) levelMap {
	m = slices.Clone(m)
	switch last := len(m) - 1; {
	case old.Field.Required:
		m[last] = n.Defined
	case n.Field.Required:
		m = append(m[:last], noLevel, n.Defined)
	default:
		m = append(m, n.Defined)
	}
	if kind := old.Field.Type.Kind; kind == schema.List || kind == schema.Map {
		m = append(m, n.Defined+1)
	}
	return m
}

// orNil returns nil if the map changes nothing.
func (m levelMap) orNil() levelMap {
	for old, level := range m {
		if int(level) != old {
			return m
		}
	}
	return nil
}

// appendDefinitions appends the new levels of the entries that the page keeps.
func (e *pageEditor) appendDefinitions() error {
	if len(e.Definitions) == 0 { // the stored leaf has no level but 0
		e.keptLevels = packed.Resize(e.keptLevels, int(column.Count(e.kept)))
		clear(e.keptLevels)
	} else {
		e.keptLevels = appendKept(e.keptLevels[:0], e.Definitions, e.kept)
	}
	defined := e.leaf.Defined
	if e.levels != nil {
		for i, level := range e.keptLevels {
			e.keptLevels[i] = e.levels[level]
		}
		if bytes.IndexByte(e.keptLevels, noLevel) >= 0 {
			return errors.New("it is required, but holds a null")
		}
		defined = e.levels[defined]
	}
	e.out = writer.AppendLevels(e.out, e.keptLevels, defined)
	return nil
}

// prefix adds a zstd page of version 1 that had no levels. They go in a frame
// of their own, before the stored one, so the page grows by under pageAllowance.
func (t *thinner) prefix(ctx context.Context, p *parquet.Page) error {
	e := &t.editor
	e.out, e.Definitions = e.out[:0], e.Definitions[:0]
	if err := t.need(ctx, e.memory()); err != nil {
		return err
	}
	if err := t.walker.Load(ctx, p); err != nil {
		return err
	}
	if err := errors.Join(p.Verify(), e.appendDefinitions()); err != nil {
		return t.fail(err)
	}
	t.best = codec.AppendRawFrame(t.best[:0], e.out)
	return t.emit(p.Encoding, len(e.out)+int(p.Header[spec.HeaderPlainSize].Int()), p.Body)
}
