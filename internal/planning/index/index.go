// Package index keeps decoded manifests in the disk cache, by column, so that a
// new process reads only the statistics that its predicate names.
//
// Each manifest is one record of its own, so a commit adds only its manifests.
// A record lies in numbered blocks, like a remote file, and so has the disk
// cache's checksums, bound and eviction. One key always gets the same bytes, so
// two processes may write a record at once, and one may mend what another left
// half done. A block that is missing or damaged makes its part a miss.
//
// A record begins with the number of its parts and their lengths, from which
// place works out where each lies. The manifest package says what is in them.
package index

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
)

const (
	// keyPrefix sets records apart from all else in the disk cache, and has the version of their layout.
	keyPrefix = "\x00index 1 " + manifest.Layout + " "

	blockSize = 64 << 10

	// A block is read whole, so parts share one only up to this size.
	sharedSize = 16 << 10

	lengthSize    = 4
	trustedLength = 1 << 20

	// MaxColumns is the most that a record holds, which keeps the lengths within its first block.
	MaxColumns = 1 << 12
)

// ErrMiss says that the manifest has to be read from the table.
var ErrMiss = errors.New("the manifest is not whole in the index")

type span struct{ offset, length int64 }

func place(lengths []byte) []span {
	spans, next := make([]span, 0, len(lengths)/lengthSize), int64(lengthSize+len(lengths))
	for encoded := range slices.Chunk(lengths, lengthSize) {
		length := int64(binary.LittleEndian.Uint32(encoded))
		// The outline is always wanted, so it follows the lengths.
		if used := next % blockSize; len(spans) > 0 && used > 0 && used+length > sharedSize {
			next += blockSize - used
		}
		spans, next = append(spans, span{next, length}), next+length
	}
	return spans
}

var buffers = sync.Pool{New: func() any { return new([blockSize]byte) }}

// Write keeps a manifest of data files, if there is room. The key must name all that it was decoded from.
func Write(blocks memo.Blocks, key memo.Key, m *manifest.Manifest) {
	parts := m.Parts()
	buffer := buffers.Get().(*[blockSize]byte)
	defer buffers.Put(buffer)
	block := binary.LittleEndian.AppendUint32(buffer[:0], uint32(len(parts)))
	for _, part := range parts {
		if int64(len(part)) > math.MaxUint32 {
			return
		}
		block = binary.LittleEndian.AppendUint32(block, uint32(len(part)))
	}
	name, number := keyPrefix+key.Digest(), int64(0)
	for i, at := range place(block[lengthSize:]) {
		for rest := parts[i]; len(rest) > 0; {
			if at.offset/blockSize > number {
				blocks.Put(name, number, block)
				block, number = block[:0], number+1
			}
			n := min(len(rest), blockSize-len(block))
			block, rest, at.offset = append(block, rest[:n]...), rest[n:], at.offset+int64(n)
		}
	}
	blocks.Put(name, number, block)
}

// A Record is a kept manifest that is being read.
type Record struct {
	// Manifest is an outline, with the parts that have been read so far.
	Manifest *manifest.Manifest

	blocks memo.Blocks
	name   string
	memory memo.Lease
	spans  []span
	isRead []bool

	buffer *[blockSize]byte
	block  []byte // the last that was read
	number int64  // of that block
}

// Open reads a record's outline. What it reads, now and later, is counted in memory.
func Open(ctx context.Context, blocks memo.Blocks, key memo.Key, memory memo.Lease) (*Record, error) {
	r := &Record{
		Manifest: new(manifest.Manifest), blocks: blocks, name: keyPrefix + key.Digest(), memory: memory,
		buffer: buffers.Get().(*[blockSize]byte), number: -1,
	}
	if r.turnTo(0) && len(r.block) >= lengthSize {
		if end := lengthSize * (1 + int64(binary.LittleEndian.Uint32(r.block))); end <= int64(len(r.block)) {
			r.spans = place(r.block[lengthSize:end])
			r.isRead = make([]bool, len(r.spans))
		}
	}
	if err := r.read(ctx, manifest.OutlinePart); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the reading. The Manifest stays valid.
func (r *Record) Close() { buffers.Put(r.buffer) }

// ReadStats adds a column's statistics to the Manifest.
func (r *Record) ReadStats(ctx context.Context, id int32) error {
	part, ok := r.Manifest.StatsPart(id)
	if !ok {
		return ErrMiss
	}
	return r.read(ctx, part)
}

// Complete makes the Manifest what manifest.Read gives for those columns. Nothing can be read after it.
func (r *Record) Complete(ctx context.Context, ids []int32) error {
	if err := r.read(ctx, manifest.DetailsPart); err != nil {
		return err
	}
	for _, id := range ids {
		if err := r.ReadStats(ctx, id); err != nil {
			return err
		}
	}
	r.Manifest.KeepOnly(ids)
	return nil
}

func (r *Record) read(ctx context.Context, part int) error {
	if part >= len(r.spans) {
		return ErrMiss
	} else if r.isRead[part] {
		return nil
	}
	at := r.spans[part]
	// A length is trusted with memory only once there is a block where it says that the part ends.
	if at.length > trustedLength && !r.turnTo((at.offset+at.length-1)/blockSize) {
		return ErrMiss
	}
	if err := r.memory.Add(ctx, at.length); err != nil {
		return err
	}
	data := make([]byte, 0, at.length)
	for end := at.offset + at.length; at.offset < end; {
		start := at.offset % blockSize
		n := min(end-at.offset, blockSize-start)
		if !r.turnTo(at.offset/blockSize) || start+n > int64(len(r.block)) {
			return ErrMiss
		}
		data, at.offset = append(data, r.block[start:start+n]...), at.offset+n
	}
	if r.Manifest.ReadPart(part, data) != nil {
		return ErrMiss
	}
	r.isRead[part] = true
	return nil
}

func (r *Record) turnTo(number int64) bool {
	if number != r.number {
		n, ok := r.blocks.Get(r.name, number, r.buffer[:])
		if r.block, r.number = r.buffer[:n], number; !ok {
			r.block = nil
		}
	}
	return r.block != nil
}
