package audit

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"icebergfs/internal/content/datafile"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/planning/stored"
	"icebergfs/internal/schema"
)

// A stray is a file in the table's location that no metadata names. Nothing says what it holds, so it is asked.
type stray struct {
	stored.Stray
	content string // of its line
}

// dataPathProperties send a table's data files to another place. Writers before Iceberg 0.13 knew only the last two.
var dataPathProperties = []string{"write.data.path", "write.object-storage.path", "write.folder-storage.path"}

// findStrays also returns a line for each place where there may be more.
func findStrays(t *funnel.Table, survey *stored.Survey) (strays []stray, gaps []hit) {
	if survey.ListingError != nil {
		gaps = append(gaps, notSearched(survey.Location, fmt.Errorf("it could not be listed for unreferenced files: %w", survey.ListingError)))
	}
	for _, property := range dataPathProperties {
		if elsewhere := t.Properties[property]; elsewhere != "" && !liesIn(t.Locate(elsewhere+"/"), survey.Location) {
			gaps = append(gaps, notSearched(elsewhere, fmt.Errorf("%s lies outside the table's location, and was not listed for unreferenced files", property)))
		}
	}
	for _, file := range survey.Unreferenced {
		strays = append(strays, stray{file, "unreferenced"})
	}
	for _, file := range survey.Doubtful {
		strays = append(strays, stray{file, "set aside"})
	}
	return slices.DeleteFunc(strays, func(s stray) bool { return s.Size == 0 || s.isMetadata() }), gaps
}

func liesIn(uri, folder string) bool {
	for end := len(uri); end > 0; end = strings.LastIndexByte(uri[:end], '/') {
		if funnel.IDOf(uri[:end]) == funnel.IDOf(folder) {
			return true
		}
	}
	return false
}

func notSearched(uri string, cause error) hit {
	return hit{uri, "not searched: " + cause.Error(), manifest.Unknown, manifest.Unknown}
}

// isMetadata spares opening the thousands of files that a table's old states leave.
func (s stray) isMetadata() bool {
	ending := path.Ext(s.URI)
	return ending == ".json" || ending == ".crc" || ending == ".avro" && path.Base(path.Dir(s.URI)) == "metadata"
}

// search gives a file that cannot be read a line and not an error, since a failed job leaves such files.
func (s stray) search(ctx context.Context, p *funnel.Plan) (hit, error) {
	h, err := s.read(ctx, p)
	if err != nil && ctx.Err() == nil && !errors.Is(err, syscall.ENOMEM) {
		return notSearched(s.URI, err), nil
	}
	return h, err
}

func (s stray) read(ctx context.Context, p *funnel.Plan) (hit, error) {
	format, err := s.format(ctx, p.Scan)
	if err != nil || format == "" {
		return hit{}, err
	}
	file := &scan.File{Path: s.URI, Format: format, Size: s.Size, Rows: manifest.Unknown, Residual: p.Filter}
	opened, err := datafile.OpenData(ctx, p.Scan, file)
	if err != nil {
		return hit{}, err
	}
	fields := opened.Fields()
	opened.Close()
	switch {
	case slices.ContainsFunc(fields, isOfManifest):
		return hit{}, nil
	case schema.Path(fields, schema.DeletePositionID) != nil:
		if !mayStore(fields, p.Filter.Columns()) {
			return hit{}, nil
		}
		return hit{s.URI, s.content, manifest.Unknown, manifest.Unknown}, nil
	}
	if err := checkPartitionColumns(p, fields); err != nil {
		return hit{}, err
	}
	n, err := count(ctx, p.Scan, file)
	if err != nil || n == 0 {
		return hit{}, err
	}
	return hit{s.URI, s.content, n, 0}, nil
}

var formatsByMagic = map[string]scan.Format{"PAR": scan.Parquet, "ORC": scan.ORC, "Obj": scan.Avro}

// format is empty for a file that is none of those. Hive gives its files no ending, so it then goes by the first bytes.
func (s stray) format(ctx context.Context, table *scan.Table) (scan.Format, error) {
	if named := scan.Format(strings.TrimPrefix(path.Ext(s.URI), ".")); named == scan.Parquet || named == scan.ORC || named == scan.Avro {
		return named, nil
	}
	file, err := table.Store.Open(ctx, s.URI)
	if err != nil {
		return "", err
	}
	defer file.Close()
	magic := make([]byte, min(file.Size(), 3))
	_, err = file.ReadAt(ctx, magic, 0)
	return formatsByMagic[string(magic)], err
}

// isOfManifest tells a manifest or a list, whose field ids a table uses too, from a data file.
func isOfManifest(f schema.Field) bool {
	return f.ID == 2 && f.Name == "data_file" && f.Type.Kind == schema.Struct || f.ID == 500 && f.Name == "manifest_path"
}

// checkPartitionColumns fails if the file lacks a tested column whose value its manifest may have held.
func checkPartitionColumns(p *funnel.Plan, fields []schema.Field) error {
	for _, column := range p.Filter.Columns() {
		isStored := schema.Path(fields, column.ID) != nil ||
			slices.ContainsFunc(fields, func(f schema.Field) bool { return f.ID == schema.NoID && f.Name == column.Name })
		for _, spec := range p.Table.Specs {
			if !isStored && slices.ContainsFunc(spec.Fields, func(f partition.Field) bool {
				return f.SourceID == column.ID && f.Transform.Kind == partition.Identity
			}) {
				return fmt.Errorf("it does not store %s, whose value may be that of its partition", column)
			}
		}
	}
	return nil
}
