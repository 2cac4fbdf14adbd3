package deletes

import (
	"bytes"
	"cmp"
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// PositionFields are the columns of a position delete file.
var PositionFields = []schema.Field{
	{ID: schema.DeleteFilePathID, Name: "file_path", Required: true, Type: schema.Type{Kind: schema.String}},
	{ID: schema.DeletePositionID, Name: "pos", Required: true, Type: schema.Type{Kind: schema.Long}},
}

// PositionMapping serves files written without ids: the specification fixes these names.
var PositionMapping = []schema.MappedField{
	{ID: &PositionFields[0].ID, Names: []string{PositionFields[0].Name}},
	{ID: &PositionFields[1].ID, Names: []string{PositionFields[1].Name}},
}

// loadPositions returns the positions that the files and vectors delete from the data file at path.
func (s *Set) loadPositions(ctx context.Context, table *scan.Table, path string, files []*scan.Delete) (*roaring64.Bitmap, error) {
	each, err := parallel.Map(ctx, len(files), parallelLoads, func(ctx context.Context, i int) (*roaring64.Bitmap, error) {
		d := files[i]
		decoded, err := hold(ctx, s, table, memo.KeyOf("position deletes", table.Key, d), d.Path, func(ctx context.Context, room memo.Lease) (*positionFile, error) {
			if d.Kind == scan.DeletionVector {
				return readVector(ctx, table, d, room)
			}
			return readPositions(ctx, table, d, room)
		})
		if err != nil {
			return nil, err
		}
		return cmp.Or(decoded.vector, decoded.byPath[path]), nil
	})
	if err != nil {
		return nil, err
	}
	if len(each) == 1 && each[0] != nil {
		return each[0], nil
	}
	all := roaring64.New()
	if len(each) == 0 {
		return all, nil
	}
	for _, positions := range each {
		if positions != nil {
			all.Or(positions)
		}
	}
	room, err := table.Cache.Reserve(ctx, "the position deletes of "+path, bitmapSize(all))
	if err != nil {
		return nil, err
	}
	s.keep(bitmapSize(all), room.Release)
	return all, nil
}

// A positionFile is a decoded deletion vector, or a decoded position delete file.
type positionFile struct {
	vector *roaring64.Bitmap
	byPath positionsByPath
	bytes  int64
}

func (f *positionFile) size() int64 { return f.bytes }

type positionsByPath map[string]*roaring64.Bitmap

func readPositions(ctx context.Context, table *scan.Table, d *scan.Delete, room memo.Lease) (*positionFile, error) {
	file, err := datafile.OpenDeletes(ctx, table, d)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source := evolve.Source{Name: d.Path, Fields: file.Fields(), Mapping: PositionMapping}
	matches, err := source.Match(PositionFields)
	if err != nil {
		return nil, err
	}
	const rowsBetweenChecks = 1 << 18
	byPath, unchecked := positionsByPath{}, int64(0)
	err = scanAll(ctx, table, &source, file, matches, func(rows column.Range, vectors []*column.Vector) error {
		if !byPath.add(vectors[0], vectors[1]) {
			return fault.Corrupt("%s: a position delete has a null path, or a position that is null or negative", d.Path)
		}
		unchecked += rows.Len()
		if unchecked > rowsBetweenChecks {
			unchecked = 0
			return room.Resize(ctx, byPath.size())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, positions := range byPath {
		positions.RunOptimize()
	}
	return &positionFile{byPath: byPath, bytes: byPath.size()}, nil
}

func (p positionsByPath) add(paths, positions *column.Vector) (ok bool) {
	var last *roaring64.Bitmap // that of the row before, which mostly names the same file
	for i := range paths.Len {
		if paths.IsNull(i) || positions.IsNull(i) || positions.Ints[i] < 0 {
			return false
		}
		if path := paths.Bytes(i); i == 0 || !bytes.Equal(path, paths.Bytes(i-1)) {
			last = p[string(path)]
			if last == nil {
				last = roaring64.New()
				p[string(path)] = last
			}
		}
		last.Add(uint64(positions.Ints[i]))
	}
	return true
}

func (p positionsByPath) size() (size int64) {
	for path, positions := range p {
		size += int64(len(path)) + bitmapSize(positions)
	}
	return size
}

// bitmapSize adds what Go spends on headers to the bytes of the containers.
func bitmapSize(b *roaring64.Bitmap) int64 {
	const perBitmap, perContainer = 320, 64
	return perBitmap + int64(b.GetSizeInBytes()+perContainer*b.Stats().Containers)
}

// scanAll visits every row of a delete file.
func scanAll(ctx context.Context, table *scan.Table, source *evolve.Source, file column.File, matches []evolve.Match, visit func(column.Range, []*column.Vector) error) error {
	room, err := table.Cache.Reserve(ctx, "reading the delete file "+source.Name, 0)
	if err != nil {
		return err
	}
	defer room.Release()
	for i, group := range file.Groups() {
		if err := room.Resize(ctx, cursorMemory(group, len(matches))); err != nil {
			return err
		}
		if err := source.Scan(ctx, file, i, matches, column.AppendRange(nil, column.Range{End: group.Rows}), visit); err != nil {
			return err
		}
	}
	return nil
}
