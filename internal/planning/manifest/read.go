package manifest

import (
	"context"
	"slices"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/encoding/avro"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
)

// chunkBytes is how much of a file one goroutine decodes.
const chunkBytes = 1 << 20

// decoding has a slot for each core, so that many manifests on their way from
// storage do not each hold a builder's buffers.
var decoding = make(chan struct{}, parallel.Cores)

var builders = sync.Pool{New: func() any { return new(builder) }}

// A Request says how to decode one manifest.
type Request struct {
	Info    *Info
	Spec    *partition.Spec
	Columns []int32 // those whose statistics to keep, sorted
	Memory  memo.Lease

	// Typed gives the types under which to work out the extents of those columns ahead of their use.
	Typed []*predicate.Column

	// Counts keeps the columns' sizes and counts too, which planning has no use for.
	Counts bool

	// Wants, if set, has the entries skimmed, which is quicker but leaves out their paths and
	// sizes by column. After each Avro block it is given the chunk so far and the block's first
	// entry. If it wants any of those, that block and the rest of its run are decoded in full.
	// It may be called by several goroutines at once.
	Wants func(skimmed *Chunk, start int) bool

	// PlanFor is Compile, or a cache of it.
	PlanFor func(schemaText []byte) (*Plan, error)
}

// A job is a Request together with what the file's header adds to it.
type job struct {
	Request
	header    *avro.Header
	plan      *Plan
	positions []int
}

// Read decodes a manifest. The result does not refer to file.
func Read(ctx context.Context, file []byte, request Request) (m *Manifest, err error) {
	j := job{Request: request}
	j.header, err = avro.ReadHeader(file)
	if err != nil {
		return nil, err
	}
	j.plan, err = j.PlanFor(j.header.SchemaText())
	if err != nil {
		return nil, err
	}
	j.positions, err = j.plan.positions(j.Spec, j.Info.IsDeletes)
	if err != nil {
		return nil, err
	}
	blocks, err := j.header.Blocks(file)
	if err != nil {
		return nil, err
	}
	m, err = j.decodeAll(ctx, group(blocks))
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		m.Entries += int64(block.Records)
	}
	for _, c := range m.Chunks {
		m.Rows = sum(m.Rows, c.Sum(Rows, 0, c.Len))
	}
	m.Length = int64(len(file))
	m.assignRowIDs(j.Info.FirstRowID)
	return m, nil
}

// assignRowIDs numbers the rows of the files that have no first id of their own, in order, from next.
func (m *Manifest) assignRowIDs(next int64) {
	for _, c := range m.Chunks {
		if next == Unknown {
			return
		}
		var ids longs
		for i := range c.Len {
			id := c.Number(FirstRowID, i)
			if id == Unknown {
				id, next = next, sum(next, c.Number(Rows, i))
			}
			ids.append(id)
		}
		c.numbers[FirstRowID] = ids.pack()
	}
}

// group returns at least one run of blocks.
func group(blocks []avro.Block) (runs [][]avro.Block) {
	start, size := 0, 0
	for i, block := range blocks {
		if size >= chunkBytes {
			runs, start, size = append(runs, blocks[start:i]), i, 0
		}
		size += block.Size
	}
	return append(runs, blocks[start:])
}

func (j *job) decodeAll(ctx context.Context, runs [][]avro.Block) (*Manifest, error) {
	chunks, err := parallel.Map(ctx, len(runs), parallel.Cores, func(ctx context.Context, i int) ([]*Chunk, error) { return j.decode(ctx, runs[i]) })
	if err != nil {
		return nil, err
	}
	m := &Manifest{Chunks: slices.Concat(chunks...)}
	for i := 1; i < len(m.Chunks); i++ {
		m.Chunks[i].First = m.Chunks[i-1].First + m.Chunks[i-1].Len
	}
	return m, nil
}

// decode makes one chunk of a run, or two if it stops skimming on the way.
func (j *job) decode(ctx context.Context, blocks []avro.Block) (chunks []*Chunk, err error) {
	select {
	case decoding <- struct{}{}:
		defer func() { <-decoding }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	b := builders.Get().(*builder)
	defer func() { b.job = nil; builders.Put(b) }()
	b.start(j, j.Wants != nil)
	blocksRead := expander{header: j.header, memory: j.Memory, records: b.block}
	var counted int64
	for _, block := range blocks {
		if err := blocksRead.expand(ctx, block); err != nil {
			return nil, err
		}
		start := b.chunk.Len
		err := b.readBlock(blocksRead.records, block.Records)
		if err == nil && b.columns.skims && j.Wants(&b.chunk, start) {
			b.chunk.Len = start
			if start > 0 {
				chunks = append(chunks, b.finish())
			}
			b.start(j, false)
			err = b.readBlock(blocksRead.records, block.Records)
		}
		if err != nil {
			return nil, err
		}
		// The columns take about half of their records' bytes, and finish copies them.
		counted += int64(len(blocksRead.records))
		if err := j.Memory.Add(ctx, int64(len(blocksRead.records))); err != nil {
			return nil, err
		}
	}
	if blocksRead.counted == 0 { // a pooled builder must not keep a block of unusual size
		b.block = blocksRead.records
	}
	chunks = append(chunks, b.finish())
	return chunks, j.Memory.Add(ctx, (&Manifest{Chunks: chunks}).Footprint()-counted-blocksRead.counted)
}
