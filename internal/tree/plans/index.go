package plans

import (
	"cmp"
	"context"
	"math/bits"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/tree/grammar"
)

// An Index finds a file by the hash in its name. It is an open hash table with
// no pointers, since a map of a million files is several times the size.
type Index struct {
	hashes []uint32 // by file, the low bits
	slots  []uint32 // one more than a file's index; the length is a power of two

	Mixed bool   // the files are of several formats
	Twice string // a name that two files have
}

// Index returns the index of the files' names.
func (f Files) Index(ctx context.Context) (*Index, error) {
	return memo.Load(ctx, f.Table.Cache, memo.KeyOf("names", f.Key), func(ctx context.Context) (*Index, int64, error) {
		x := &Index{hashes: make([]uint32, 0, f.Len()), slots: make([]uint32, 1<<bits.Len(uint(f.Len()*3/2)))}
		return x, 4 * int64(cap(x.hashes)+len(x.slots)), x.fill(ctx, f)
	})
}

func (x *Index) fill(ctx context.Context, list List) error {
	var format scan.Format
	for path, err := range list.Paths(ctx) {
		if err != nil {
			return err
		}
		x.Mixed, format = x.Mixed || format != "" && format != path.Format, path.Format
		x.hashes = append(x.hashes, uint32(filename.Hash(path.Bytes)))
	}
	for i := range x.hashes {
		if err := x.insert(ctx, list, i); err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) insert(ctx context.Context, list List, i int) error {
	mask := uint32(len(x.slots) - 1)
	slot := x.hashes[i] & mask
	for ; x.slots[slot] != 0; slot = (slot + 1) & mask {
		if other := int(x.slots[slot] - 1); x.hashes[other] == x.hashes[i] {
			ours, ourErr := list.Name(ctx, i, "")
			theirs, theirErr := list.Name(ctx, other, "")
			if err := cmp.Or(ourErr, theirErr); err != nil || ours == theirs {
				x.Twice = ours
				return err
			}
		}
	}
	x.slots[slot] = uint32(i + 1)
	return nil
}

// Find returns the index of the file that List.Name gives that name, or else a grammar.NoSuchName.
func (f Files) Find(ctx context.Context, name string, ending scan.Format) (int, error) {
	hash, _ := filename.HashIn(name)
	x, err := f.Index(ctx)
	if err != nil {
		return 0, err
	}
	mask := uint32(len(x.slots) - 1)
	for slot := uint32(hash) & mask; x.slots[slot] != 0; slot = (slot + 1) & mask {
		if i := int(x.slots[slot] - 1); x.hashes[i] == uint32(hash) {
			if candidate, err := f.Name(ctx, i, ending); err != nil || candidate == name {
				return i, err
			}
		}
	}
	return 0, grammar.NoSuchName(name)
}
