package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"icebergfs/internal/encoding/thrift"
)

// ErrOverflow means that a chunk does not fit its slot.
var ErrOverflow = errors.New("a column chunk does not fit the room that the footer gave it")

const (
	skippableMagic, skippableHeader = 0x184d2a50, 8

	// padOverhead is the least that padding adds: its frame, and two numbers of the page header at full width.
	padOverhead = skippableHeader + 8
)

// A lastPage is the page that takes a chunk's padding. Its body ends with a zstd frame.
type lastPage struct {
	header       thrift.Value
	headerLength int64
}

var zeros [64 << 10]byte

// pad fills a slot, of which earlier segments have taken before bytes. The pieces end with the last page.
func (s *Splice) pad(c *Change, pieces []Piece, before int64, last lastPage, stash Stash) ([]Piece, error) {
	length, body, crc := LengthOf(pieces), last.header.Field(headerStoredSize).Int(), last.header.Field(headerCRC)
	// Numbers of a fixed width keep the header's length from depending on the padding's.
	header := func(padding int64, sum uint32) []byte {
		fields := thrift.Fields{headerStoredSize: thrift.WideI32(int32(body + padding))}
		if crc.Exists() {
			fields[headerCRC] = thrift.WideI32(int32(sum))
		}
		return last.header.With(fields).Append(nil)
	}
	empty := c.Slot - before - (length - last.headerLength + int64(len(header(0, 0)))) - skippableHeader
	if empty < 0 {
		return nil, s.overflow(c)
	}
	frame := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, skippableMagic), uint32(empty))
	sum := crc32.Update(uint32(crc.Int()), crc32.IEEETable, frame)
	for left := empty; left > 0 && crc.Exists(); left -= int64(len(zeros)) {
		sum = crc32.Update(sum, crc32.IEEETable, zeros[:min(left, int64(len(zeros)))])
	}
	both, err := stash.keep(slices.Concat(header(skippableHeader+empty, sum), frame))
	head := both.Length - skippableHeader
	padded := appendPart(nil, pieces, 0, length-body-last.headerLength)
	padded = appendPart(padded, []Piece{both}, 0, head)
	padded = appendPart(padded, pieces, length-body, length)
	padded = appendPart(padded, []Piece{both}, head, both.Length)
	return appendPiece(padded, Piece{From: Zeros, Length: empty}), err
}

func (s *Splice) overflow(c *Change) error {
	return fmt.Errorf("%s: column %q of row group %d: %w (%d bytes); --exact-sizes serves this file",
		s.file.name, s.leaves[c.Leaf].name(), c.Group, ErrOverflow, c.Slot)
}
