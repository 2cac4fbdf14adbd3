package manifest

import (
	"context"
	"errors"
	"fmt"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/encoding/avro"
)

// maxExpansion and minAllowance bound a file after decompression, by its own size.
const (
	maxExpansion = 200
	minAllowance = 64 << 20
)

// maxChunkSize keeps the offsets of a chunk's columns within 32 bits.
const maxChunkSize = 1 << 30

// An expander decompresses a run of blocks, one at a time, within those bounds and the memory budget.
type expander struct {
	header *avro.Header
	memory memo.Lease

	records          []byte // of the latest block
	counted          int64  // in memory, for records
	stored, expanded int
}

func (e *expander) expand(ctx context.Context, block avro.Block) (err error) {
	e.records, err = e.header.DecompressAsking(block, e.records, func(bytes int64) error {
		more := max(bytes-e.counted, 0)
		e.counted += more
		return e.memory.Add(ctx, more)
	})
	e.stored, e.expanded = e.stored+block.Size, e.expanded+len(e.records)
	if err == nil && e.expanded > min(minAllowance+maxExpansion*e.stored, maxChunkSize) {
		return fmt.Errorf("it expands to more than the limit of %d times its size", maxExpansion)
	}
	return err
}

// eachRecord checks that a block holds just as many records as it says.
func eachRecord(block []byte, count int, read func(*avro.Decoder) error) error {
	d := avro.NewDecoder(block)
	for range count {
		if err := read(&d); d.Err() != nil {
			return d.Err()
		} else if err != nil {
			return err
		}
	}
	if d.Remaining() > 0 {
		return errors.New("an Avro block holds more than its count of records")
	}
	return nil
}
