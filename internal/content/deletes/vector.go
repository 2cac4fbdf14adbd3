package deletes

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/planning/scan"
)

// VectorMagic marks a deletion vector. One is a big-endian length, the magic, a bitmap
// in Roaring's portable 64-bit form, and a big-endian CRC-32. The length and the
// checksum cover the magic and the bitmap.
const VectorMagic = "\xD1\xD3\x39\x64"

const (
	vectorOverhead = 4 + len(VectorMagic) + crc32.Size
	maxVectorSize  = 256 << 20
)

// readVector reads only the range that the manifest names, since some writers
// put no Puffin header or footer around it.
func readVector(ctx context.Context, table *scan.Table, d *scan.Delete, room memo.Lease) (*positionFile, error) {
	if d.Offset < 0 || d.Length <= 0 || d.Length > maxVectorSize {
		return nil, fault.Corrupt("%s: the manifest gives a deletion vector %d bytes at offset %d; the limit is %d bytes",
			d.Path, d.Length, d.Offset, maxVectorSize)
	}
	file, err := datafile.OpenStored(ctx, table, d.Path, d.Encrypted)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if d.Offset > file.Size()-d.Length {
		return nil, fault.Corrupt("%s is cut short: it has %d bytes, and a deletion vector of %d at offset %d", d.Path, file.Size(), d.Length, d.Offset)
	}
	if err := room.Resize(ctx, 2*d.Length); err != nil {
		return nil, err
	}
	blob := make([]byte, d.Length)
	if _, err := file.ReadAt(ctx, blob, d.Offset); err != nil {
		return nil, err
	}
	positions, err := decodeVector(blob)
	if err == nil && d.Rows >= 0 && d.Dispute != scan.DisputedByList && positions.GetCardinality() != uint64(d.Rows) {
		err = fmt.Errorf("it holds %d positions, and its manifest says %d", positions.GetCardinality(), d.Rows)
	}
	if err != nil {
		return nil, fault.Corrupt("%s: the deletion vector at offset %d: %v", d.Path, d.Offset, err)
	}
	return &positionFile{vector: positions, bytes: bitmapSize(positions)}, nil
}

func decodeVector(blob []byte) (*roaring64.Bitmap, error) {
	if len(blob) < vectorOverhead {
		return nil, errors.New("it is too short to be one")
	}
	body, checksum := blob[4:len(blob)-crc32.Size], blob[len(blob)-crc32.Size:]
	bitmap, hasMagic := bytes.CutPrefix(body, []byte(VectorMagic))
	switch {
	case !hasMagic:
		return nil, errors.New("it does not begin with the magic number")
	case int64(binary.BigEndian.Uint32(blob)) != int64(len(body)):
		return nil, errors.New("its length is not the one in its manifest")
	case binary.BigEndian.Uint32(checksum) != crc32.ChecksumIEEE(body):
		return nil, errors.New("its checksum is wrong")
	}
	positions := roaring64.New()
	rest := bytes.NewReader(bitmap)
	if _, err := positions.ReadFrom(rest); err != nil {
		return nil, fmt.Errorf("its bitmap is malformed: %w", err)
	}
	if rest.Len() > 0 {
		return nil, errors.New("bytes follow its bitmap")
	}
	if positions.GetCardinality() == 0 { // Validate refuses an empty part, which the format allows
		return roaring64.New(), nil
	}
	if err := positions.Validate(); err != nil {
		return nil, fmt.Errorf("its bitmap is malformed: %w", err)
	}
	return positions, nil
}
