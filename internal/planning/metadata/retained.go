package metadata

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// RetainedSchema returns the current columns, and then those since dropped, at any depth.
// All are optional. A dropped one has its last name and type. If a current column or one
// that was dropped later has that name, it is called <name>_dropped_<id>.
func (t *Table) RetainedSchema() *schema.Schema {
	// With the greatest id, any schema may have written its files.
	all := &schema.Schema{ID: t.Schema.ID}
	for _, s := range t.Schemas {
		all.ID, all.Fields = max(all.ID, s.ID), withFields(all.Fields, s.Fields, s != t.Schema)
	}
	return all
}

// withFields adds to one level of fields those of more that it lacks.
func withFields(fields, more []schema.Field, dropped bool) []schema.Field {
	for _, f := range more {
		i := slices.IndexFunc(fields, func(known schema.Field) bool { return known.ID == f.ID })
		if i < 0 {
			added := f
			added.Required, added.Type.Fields = false, nil
			if dropped {
				added.InitialDefault = nil // or files written since would seem to store it
			}
			for dropped && slices.ContainsFunc(fields, func(known schema.Field) bool { return strings.EqualFold(known.Name, added.Name) }) {
				added.Name += fmt.Sprint("_dropped_", f.ID)
			}
			i, fields = len(fields), append(fields, added)
		}
		if known := &fields[i].Type; known.Kind == f.Type.Kind {
			known.Fields = withParts(known, f.Type.Fields, dropped)
		}
	}
	return fields
}

func withParts(t *schema.Type, more []schema.Field, dropped bool) []schema.Field {
	if t.Kind == schema.Struct {
		return withFields(t.Fields, more, dropped)
	}
	// The parts of a list or a map go by their place.
	parts := t.Fields
	if parts == nil {
		parts = withFields(nil, more, dropped)
	}
	for i := range min(len(parts), len(more)) {
		if part := &parts[i].Type; part.Kind == more[i].Type.Kind {
			part.Fields = withParts(part, more[i].Type.Fields, dropped)
		}
	}
	if t.Kind == schema.Map && len(parts) > 0 {
		parts[0].Required = true
	}
	return parts
}

// SideFiles are the files that a metadata file names and that no read of rows needs.
type SideFiles struct {
	Earlier []struct {
		Path string `json:"metadata-file"`
	} `json:"metadata-log"`
	Statistics          []StatisticsFile `json:"statistics"`
	PartitionStatistics []StatisticsFile `json:"partition-statistics"`
}

// A StatisticsFile describes one snapshot, and expires with it.
type StatisticsFile struct {
	SnapshotID int64  `json:"snapshot-id"`
	Path       string `json:"statistics-path"`
	Size       int64  `json:"file-size-in-bytes"`
}

// Format goes by the file's name, since only that tells the format of partition statistics.
func (f StatisticsFile) Format() scan.Format {
	if format := scan.Format(strings.TrimPrefix(path.Ext(f.Path), ".")); slices.Contains([]scan.Format{scan.Parquet, scan.Avro, scan.ORC}, format) {
		return format
	}
	return scan.Puffin
}

// ParseSideFiles is apart from Parse, so that a fault in these fields fails no read of rows.
func ParseSideFiles(text []byte) (files SideFiles, _ error) {
	err := json.Unmarshal(text, &files)
	return files, err
}

// SharesFiles reports whether the table forbids removing its files, as one does that was made as a snapshot of another.
func (t *Table) SharesFiles() bool {
	enabled, isSet := t.Properties["gc.enabled"]
	return isSet && !strings.EqualFold(enabled, "true")
}
