package rows

import (
	"slices"

	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// inheritLineage fills in the rows that store no _row_id or _last_updated_sequence_number.
// The vectors begin at that position of the file.
func inheritLineage(fields []schema.Field, vectors []*column.Vector, lineage *scan.Lineage, position int64) []*column.Vector {
	vectors = slices.Clone(vectors)
	for i, stored := range vectors {
		if !schema.IsLineage(fields[i]) || stored.Nulls == nil {
			continue
		}
		filled := &column.Vector{Len: stored.Len, Ints: make([]int64, stored.Len)}
		for row := range filled.Ints {
			switch {
			case !stored.Nulls[row]:
				filled.Ints[row] = stored.Ints[row]
			case fields[i].ID == schema.RowID:
				filled.Ints[row] = lineage.FirstRowID + position + int64(row)
			default:
				filled.Ints[row] = lineage.Sequence
			}
		}
		vectors[i] = filled
	}
	return vectors
}
