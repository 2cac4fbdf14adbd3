package snapshotview

import (
	"cmp"
	"context"
	"iter"
	"math/bits"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/vfs"
)

func nameOf(f funnel.File) string { return nameWithEnding(f, "") }

// nameWithEnding names a file's part, or with no ending the file itself.
func nameWithEnding(f funnel.File, ending scan.Format) string {
	return filename.Of(f.AppendPath(make([]byte, 0, 512)), cmp.Or(ending, f.Format()))
}

// A fileListing makes each name when it is asked for.
type fileListing struct {
	*funnel.Plan
	ending scan.Format
}

func (l fileListing) Entry(ctx context.Context, i int) (vfs.Entry, error) {
	f, err := l.File(ctx, i)
	if err != nil {
		return vfs.Entry{}, err
	}
	return vfs.Entry{Name: nameWithEnding(f, l.ending)}, nil
}

func (v view) List(ctx context.Context) (vfs.Listing, error) {
	switch {
	case v.changes != nil:
		return vfs.Entries{{Name: "README.txt"}, {Name: "rows.csv"}}, nil
	case v.isShaped():
		return nil, errShaped()
	case len(v.levels) > 0:
		if folders, err := v.folders(ctx); err != nil || len(folders) > 0 {
			return folders, err
		}
	}
	plan, names, err := v.names(ctx)
	switch {
	case err != nil:
		return nil, err
	case names.twice != "":
		return nil, fault.Unsupported("the snapshot holds %s twice, which a directory cannot show; rows.* and export.* still work", names.twice)
	case v.parts != "" && plan.Len() == 0:
		return vfs.Entries{{Name: v.emptyPart()}}, nil
	case names.mixed && !v.raw && v.parts == "":
		return nil, fault.Unsupported("this view has files of several formats, so *.parquet would skip rows; " +
			"use parquet/, rows.*, export.* or raw/, or filter down to one format")
	}
	return fileListing{plan, v.parts}, nil
}

// A nameIndex finds a file of a plan by the hash in its name. It is an open hash
// table with no pointers, since a map of a million files is several times the size.
type nameIndex struct {
	hashes []uint32 // by file, the low bits
	slots  []uint32 // one more than a file's index; the length is a power of two

	mixed bool   // the files are of several formats
	twice string // a name that two files have
}

func (v view) names(ctx context.Context) (*funnel.Plan, *nameIndex, error) {
	plan, err := v.files(ctx)
	if err != nil {
		return nil, nil, err
	}
	names, err := memo.Load(ctx, v.table.env.Cache, memo.KeyOf("names", v.key), func(ctx context.Context) (*nameIndex, int64, error) {
		x, err := indexNames(ctx, plan)
		return x, 4 * int64(cap(x.hashes)+len(x.slots)), err
	})
	return plan, names, err
}

func indexNames(ctx context.Context, plan *funnel.Plan) (*nameIndex, error) {
	x := &nameIndex{hashes: make([]uint32, 0, plan.Len()), slots: make([]uint32, 1<<bits.Len(uint(plan.Len()*3/2)))}
	var path []byte
	var format scan.Format
	for f, err := range plan.Files(ctx) {
		if err != nil {
			return x, err
		}
		x.mixed, format = x.mixed || format != "" && format != f.Format(), f.Format()
		path = f.AppendPath(path[:0])
		x.hashes = append(x.hashes, uint32(filename.Hash(path)))
	}
	for i := range x.hashes {
		if err := x.insert(ctx, fileListing{Plan: plan}, i); err != nil {
			return x, err
		}
	}
	return x, nil
}

func (x *nameIndex) insert(ctx context.Context, list fileListing, i int) error {
	mask := uint32(len(x.slots) - 1)
	slot := x.hashes[i] & mask
	for ; x.slots[slot] != 0; slot = (slot + 1) & mask {
		if other := int(x.slots[slot] - 1); x.hashes[other] == x.hashes[i] {
			ours, err := list.Entry(ctx, i)
			theirs, otherErr := list.Entry(ctx, other)
			if err = cmp.Or(err, otherErr); err != nil || ours == theirs {
				x.twice = ours.Name
				return err
			}
		}
	}
	x.slots[slot] = uint32(i + 1)
	return nil
}

// candidates yields the indexes of the files whose names may have that hash.
func (x *nameIndex) candidates(hash uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		mask := uint32(len(x.slots) - 1)
		for slot := hash & mask; x.slots[slot] != 0; slot = (slot + 1) & mask {
			if i := int(x.slots[slot] - 1); x.hashes[i] == hash && !yield(i) {
				return
			}
		}
	}
}

// find returns the listed file of that name, or the file of the part.
func (v view) find(ctx context.Context, name string) (*funnel.Plan, funnel.File, error) {
	plan, i, err := v.indexOf(ctx, name)
	if err != nil {
		return nil, funnel.File{}, err
	}
	f, err := plan.File(ctx, i)
	return plan, f, err
}

func (v view) indexOf(ctx context.Context, name string) (*funnel.Plan, int, error) {
	hash, ok := filename.HashIn(name)
	if !ok {
		return nil, 0, noSuchName(name)
	} else if v.isShaped() {
		return nil, 0, errShaped()
	}
	plan, names, err := v.names(ctx)
	if err != nil {
		return nil, 0, err
	}
	for i := range names.candidates(uint32(hash)) {
		if f, err := plan.File(ctx, i); err != nil || nameWithEnding(f, v.parts) == name {
			return plan, i, err
		}
	}
	return nil, 0, noSuchName(name)
}
