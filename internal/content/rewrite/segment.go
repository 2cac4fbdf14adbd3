package rewrite

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"syscall"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/format/parquet/splice"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/storage"
)

// A segment is some pages of a changed chunk, or all of them. Its new bytes are a
// blob in the cache, which may drop it: the segment is then built again, the same.
//
// The blob holds the new bytes, then the splice.Segment as JSON, then the length of that.
type segment struct {
	*splice.Segment
	recipe
	key  memo.Key
	size int64 // of the blob
}

// A recipe says what to build.
type recipe struct {
	change *splice.Change
	goal   splice.Goal
	from   splice.Progress
}

const lengthSize = 4

// keyOf names all that a segment's bytes depend on, and no more: not the delete
// files, but the rows that they leave, so that it survives most commits.
func (p *plan) keyOf(r recipe) memo.Key {
	c := r.change
	key := memo.KeyOf("segment", Edition, p.storedKey, c.Group, c.Source, c.Levels, c.Live.Digest, c.Slot, r.goal, r.from)
	if c.Thins {
		return key
	}
	return memo.KeyOf("encoded segment", key, p.columnKeys[c.Path[0]], c.Path)
}

// A builder builds the segments of one open file.
type builder struct {
	*plan
	stored *sharedFile
	cache  memo.Cache
	counts *metrics.Set
}

// segment returns a segment, and builds it if the cache lacks it.
func (b *builder) segment(ctx context.Context, r recipe) (*segment, error) {
	s := &segment{recipe: r, key: b.keyOf(r)}
	blob, err := b.blob(ctx, s)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	s.size = blob.Size()
	var length uint32
	err = binary.Read(io.NewSectionReader(blob, s.size-lengthSize, lengthSize), binary.LittleEndian, &length)
	if err == nil {
		err = json.NewDecoder(io.NewSectionReader(blob, s.size-lengthSize-int64(length), int64(length))).Decode(&s.Segment)
	}
	if err != nil {
		return nil, fmt.Errorf("the built parts of %s: %w", b.path, err)
	}
	return s, nil
}

func (b *builder) blob(ctx context.Context, s *segment) (memo.Blob, error) {
	blob, err := b.cache.Keep(ctx, s.key, func(ctx context.Context, w io.Writer) error {
		stored, release, err := b.stored.borrow(ctx)
		if err != nil {
			return err
		}
		defer release()
		var size int64
		stash := func(p []byte) (offset int64, err error) {
			offset, size = size, size+int64(len(p))
			_, err = w.Write(p)
			return offset, err
		}
		built, err := b.build(ctx, stored, s.recipe, stash)
		if errors.Is(err, splice.ErrOverflow) {
			b.counts.Counter(metrics.SlotsOverflowed).Add(1)
			overflowed.Store(b.fileKey, nil)
			anyOverflowed.Store(true)
		}
		if err != nil {
			return err
		}
		index, err := json.Marshal(built)
		if err == nil {
			_, err = stash(binary.LittleEndian.AppendUint32(index, uint32(len(index))))
		}
		return err
	})
	if errors.Is(err, syscall.ENOSPC) {
		return nil, fmt.Errorf("%s: keeping its built parts: %w", b.path, err)
	}
	return blob, err
}

func (b *builder) build(ctx context.Context, stored storage.File, r recipe, stash writer.Stash) (*splice.Segment, error) {
	if r.from.Read == 0 {
		b.counts.Counter(metrics.ColumnsEncoded).Add(1)
		if r.goal == splice.NextSegment {
			b.counts.Counter(metrics.SlotsBuilt).Add(1)
		}
	}
	bound := b.splice.Over(stored)
	if r.change.Thins {
		return bound.Thin(ctx, r.change, r.goal, r.from, stash)
	}
	return bound.Encode(ctx, r.change, r.goal, stash, func(e *writer.LeafEncoder) error { return b.feed(ctx, e, bound.File(), r.change) })
}
