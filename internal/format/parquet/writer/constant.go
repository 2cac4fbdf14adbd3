package writer

import (
	"context"
	"encoding/binary"
	"fmt"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
)

const constantPageRows = 1 << 20

func (e *chunkEncoder) takesConstant(v *column.Vector) bool {
	if v.IsNull(0) {
		return e.leaf.Defined > 0
	}
	return e.leaf.Physical != spec.TypeBoolean // readers take no dictionary of booleans
}

// addConstant writes pages that are each one run, in a time that hardly depends on their rows.
func (e *chunkEncoder) addConstant(v *column.Vector, rows int64) error {
	how, level := spec.EncodingPlain, uint8(0)
	if v.IsNull(0) {
		e.statistics.nulls = rows
	} else {
		if err := e.picked.pick(&e.leaf.StoredType, v, []int32{0}); err != nil {
			return err
		}
		e.dictionary.values.AddAll(&e.leaf.StoredType, &e.picked.Values)
		how, level = spec.EncodingDictionary, e.leaf.Defined
	}
	for ; rows > 0; rows -= constantPageRows {
		count := int(min(rows, constantPageRows))
		e.plain, e.entries, e.pageRows = e.plain[:0], count, count
		if e.leaf.Defined > 0 {
			levels := packed.AppendRun(nil, uint32(level), count, 1)
			e.plain = append(binary.LittleEndian.AppendUint32(e.plain, uint32(len(levels))), levels...)
		}
		if how == spec.EncodingDictionary {
			e.plain = packed.AppendRun(append(e.plain, 1), 0, count, 1)
		}
		if err := e.closePage(how); err != nil {
			return err
		}
	}
	return nil
}

// Repeat adds v's first row that many times, to an encoder that has no rows yet.
func (l *LeafEncoder) Repeat(ctx context.Context, v *column.Vector, rows int64) error {
	if e := l.root.encoder; e != nil && e.takesConstant(v) { // a nested value is more than a run of levels
		if err := e.addConstant(v, rows); err != nil {
			return fmt.Errorf("column %q: %w", e.leaf.Name(), err)
		}
		return nil
	}
	first := make([]int32, min(rows, pageRows))
	for ; rows > 0; rows -= pageRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := l.Write(v, first[:min(rows, pageRows)]); err != nil {
			return err
		}
	}
	return nil
}
