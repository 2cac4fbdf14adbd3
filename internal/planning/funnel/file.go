package funnel

import (
	"context"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// A File is one data file of a plan. It keeps part of a manifest in memory, so hold it briefly.
type File struct {
	Residual *predicate.Expr

	plan    *Plan
	source  *source
	dispute scan.Dispute
	chunk   *manifest.Chunk
	entry   int
}

// AppendPath appends the file's path as its manifest spells it.
func (f File) AppendPath(dst []byte) []byte { return f.chunk.AppendPath(dst, f.entry) }

// Path is the file's path as its manifest spells it.
func (f File) Path() string { return f.chunk.Path(f.entry) }

// Format is the file's format.
func (f File) Format() scan.Format { return f.chunk.Format(f.entry) }

// Rows is the number of rows before deletes, or manifest.Unknown.
func (f File) Rows() int64 { return f.chunk.Number(manifest.Rows, f.entry) }

// Size is the stored size, as the manifest has it, or manifest.Unknown.
func (f File) Size() int64 { return f.chunk.Number(manifest.Size, f.entry) }

// SnapshotID names the commit that added the file.
func (f File) SnapshotID() int64 { return f.chunk.Number(manifest.SnapshotID, f.entry) }

// AppendedBy names the commit that appended the file, in a plan of PlanAppended.
func (f File) AppendedBy() int64 { return f.source.info.SnapshotID }

// Partition returns the spec that the file was written under, and its values.
// One that may be of another type than the view's is missing.
func (f File) Partition() (*partition.Spec, partition.Tuple) {
	spec, written := f.source.spec, f.chunk.Partition(f.entry)
	if !f.plan.Table.HasRetypedFields() {
		return spec, written
	}
	var believed partition.Tuple
	for i, v := range written.Values(nil) {
		if f.isRetyped(spec.Fields[i].SourceID) {
			v.Class = partition.ClassMissing
		}
		believed = believed.Append(&v)
	}
	return spec, believed
}

func (f File) isRetyped(id int32) bool {
	t, r := f.plan.Table, f.plan.Revision
	return t.HasRetypedFields() && t.IsRetypedIn(&f.source.info, r.Snapshot, id, new(t.TypeOf(id, r.Schema)))
}

// A PartitionValue is one field of a file's partition, written as a predicate would spell it.
type PartitionValue struct {
	Name, Text string
	Null       bool
}

// PartitionValues describes the file's partition.
func (f File) PartitionValues() []PartitionValue {
	spec, tuple := f.Partition()
	var described []PartitionValue
	for i, v := range tuple.Values(nil) {
		if field := spec.Fields[i]; field.Transform.Kind != partition.Void {
			source := f.plan.Table.TypeOf(field.SourceID, f.plan.Revision.Schema)
			described = append(described, PartitionValue{field.Name, field.Transform.Format(source, v), v.Null})
		}
	}
	return described
}

// Bounds returns what the manifest says of a column that was named when planning.
func (f File) Bounds(column *predicate.Column) (b predicate.Bounds) {
	if stats := f.chunk.Stats(column.ID); stats != nil && !f.isRetyped(column.ID) {
		stats.Bounds(f.entry, column, &b)
	}
	return b
}

// Deletes returns every delete file that applies to the file, whatever the filter.
func (f File) Deletes(ctx context.Context) ([]*Delete, error) { return f.plan.deletes.bind(ctx, f) }

// Scan returns all that is needed to read the file's rows.
func (f File) Scan(ctx context.Context) (*scan.File, error) {
	path := f.Path()
	size, err := f.plan.Table.SizeOf(ctx, path, f.Size())
	if err != nil {
		return nil, err
	}
	file := &scan.File{
		Path: path, Format: f.Format(), Size: size, Rows: f.Rows(), Encrypted: f.chunk.Encrypted(f.entry),
		Dispute: f.dispute, Residual: f.Residual, Columns: f.chunk.Columns(f.entry),
		Values: f.chunk.Number(manifest.Values, f.entry), PageBytes: f.chunk.Number(manifest.PageBytes, f.entry),
		Growth: f.chunk.Number(manifest.Growth, f.entry),
	}
	if first := f.chunk.Number(manifest.FirstRowID, f.entry); first != manifest.Unknown {
		file.Lineage = &scan.Lineage{FirstRowID: first, Sequence: f.chunk.Number(manifest.Sequence, f.entry)}
	}
	if moved := f.plan.Table.Locate(file.Path); moved != file.Path {
		file.Path, file.MovedFrom = moved, file.Path
	}
	deletes, err := f.Deletes(ctx)
	if err != nil {
		return nil, err
	}
	for _, d := range deletes {
		located := &d.Delete
		if path := f.plan.Table.Locate(d.Path); path != d.Path {
			located = new(d.Delete)
			located.Path = path
		}
		file.Deletes = append(file.Deletes, located)
	}
	file.Constants, err = f.constants()
	return file, err
}

func (f File) constants() (constants map[int32]schema.Value, _ error) {
	spec, tuple := f.Partition()
	for i, v := range tuple.Values(nil) {
		field := spec.Fields[i]
		if field.Transform.Kind != partition.Identity {
			continue
		}
		if v.Class == partition.ClassMissing {
			// The file's own column will do, but a NULL in its place would be wrong.
			if f.isRetyped(field.SourceID) && !slices.Contains(f.chunk.Columns(f.entry), field.SourceID) {
				return nil, fault.Unsupported("%s may have its value of %q only in its partition, under a type that has since been replaced", f.plan.Table.Locate(f.Path()), field.Name)
			}
			continue
		}
		source := f.plan.Table.TypeOf(field.SourceID, f.plan.Revision.Schema)
		if source.Kind == schema.Unknown {
			continue
		}
		if !v.Fits(source.Kind) {
			return nil, fault.Corrupt("the manifest gives %s a value for the partition field %q that is not of type %s", f.plan.Table.Locate(f.Path()), field.Name, source)
		}
		if constants == nil {
			constants = map[int32]schema.Value{}
		}
		constants[field.SourceID] = v.Value
	}
	return constants, nil
}
