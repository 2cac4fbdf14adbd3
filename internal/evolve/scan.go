package evolve

import (
	"context"

	"icebergfs/internal/column"
)

// Scan reads several columns of one group side by side, and calls visit with
// each batch. The batches cover the wanted rows, and may hold rows between
// them. The vectors are valid until visit returns.
func (s *Source) Scan(ctx context.Context, file column.File, group int, matches []Match, wanted []column.Range,
	visit func(rows column.Range, vectors []*column.Vector) error,
) (err error) {
	if len(wanted) == 0 {
		return nil
	}
	wanted = column.Cover(wanted)
	cursors := make([]column.Cursor, len(matches))
	for i := range matches {
		if cursors[i], err = s.Read(file, group, &matches[i], wanted); err != nil {
			return err
		}
		defer cursors[i].Close()
	}
	vectors := make([]*column.Vector, len(matches))
	for rows := range column.Batches(wanted, file.Groups()[group].BatchRows()) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i, cursor := range cursors {
			if vectors[i], err = cursor.Next(ctx, rows); err != nil {
				return err
			}
		}
		if err := visit(rows, vectors); err != nil {
			return err
		}
	}
	return nil
}
