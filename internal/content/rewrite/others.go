package rewrite

import (
	"context"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/deletes"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// checkUnchanged fails unless a file of a format that we do not write is right as stored.
func checkUnchanged(ctx context.Context, table *scan.Table, file *scan.File, columns []schema.Field) error {
	refuse := func(reason string) error {
		return fault.Unsupported("%s: %s, and %s files are served only as stored: read export.parquet or rows.csv, or raw/ for the stored bytes",
			file.Path, reason, file.Format)
	}
	data, err := datafile.OpenData(ctx, table, file)
	if err != nil {
		return err
	}
	defer data.Close()
	source := evolve.SourceOf(table, file, data)
	matches, err := source.Match(columns)
	if err != nil {
		return err
	}
	if !sameColumns(matches, data.Fields()) {
		return refuse("its columns are not those of the view")
	}
	if len(file.Deletes) == 0 {
		return nil
	}
	deleted, err := deletes.Deleted(ctx, table, file, data)
	if err == nil && slices.ContainsFunc(deleted, func(rows []column.Range) bool { return len(rows) > 0 }) {
		return refuse("some of its rows are deleted")
	}
	return err
}

func sameColumns(matches []evolve.Match, stored []schema.Field) bool {
	for i, m := range matches {
		if m.Stored == nil || m.Index != i || m.Change != evolve.Same || m.Stored.Name != m.Field.Name ||
			!sameColumns(m.Children, m.Stored.Type.Fields) {
			return false
		}
	}
	return len(matches) == len(stored)
}
