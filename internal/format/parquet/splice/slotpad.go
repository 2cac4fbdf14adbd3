package splice

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
)

// ErrOverflow means that a chunk does not fit its slot.
var ErrOverflow = errors.New("a column chunk does not fit the room that the footer gave it")

const (
	skippableMagic, skippableHeader = 0x184d2a50, 8

	// padOverhead is the least that padding adds: its frame, and two numbers of the page header at full width.
	padOverhead = skippableHeader + 8
)

var zeros [64 << 10]byte

// pad fills a slot, of which earlier segments have taken before bytes. The pieces end with the last page.
func (s *Splice) pad(c *Change, pieces []writer.Piece, before int64, last writer.LastPage, stash writer.Stash) ([]writer.Piece, error) {
	length, body, crc := writer.LengthOf(pieces), last.Header.Field(spec.HeaderStoredSize).Int(), last.Header.Field(spec.HeaderCRC)
	// Numbers of a fixed width keep the header's length from depending on the padding's.
	header := func(padding int64, sum uint32) []byte {
		fields := thrift.Fields{spec.HeaderStoredSize: thrift.WideI32(int32(body + padding))}
		if crc.Exists() {
			fields[spec.HeaderCRC] = thrift.WideI32(int32(sum))
		}
		return last.Header.With(fields).Append(nil)
	}
	empty := c.Slot - before - (length - last.HeaderLength + int64(len(header(0, 0)))) - skippableHeader
	if empty < 0 {
		return nil, s.overflow(c)
	}
	frame := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, skippableMagic), uint32(empty))
	sum := crc32.Update(uint32(crc.Int()), crc32.IEEETable, frame)
	for left := empty; left > 0 && crc.Exists(); left -= int64(len(zeros)) {
		sum = crc32.Update(sum, crc32.IEEETable, zeros[:min(left, int64(len(zeros)))])
	}
	both, err := stash.Keep(slices.Concat(header(skippableHeader+empty, sum), frame))
	head := both.Length - skippableHeader
	padded := writer.AppendPart(nil, pieces, 0, length-body-last.HeaderLength)
	padded = writer.AppendPart(padded, []writer.Piece{both}, 0, head)
	padded = writer.AppendPart(padded, pieces, length-body, length)
	padded = writer.AppendPart(padded, []writer.Piece{both}, head, both.Length)
	return writer.AppendPiece(padded, writer.Piece{From: writer.Zeros, Length: empty}), err
}

func (s *Splice) overflow(c *Change) error {
	return fmt.Errorf("%s: column %q of row group %d: %w (%d bytes); opening the file again will serve it",
		s.file.Name, s.Leaves[c.Leaf].Name(), c.Group, ErrOverflow, c.Slot)
}
