package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet/spec"
)

// A Page is a stored page whose header has been read.
type Page struct {
	Span                      // with its header
	Whole        thrift.Value // the header
	Header       [spec.HeaderDataV2 + 1]thrift.Value
	HeaderLength int64
	Body         []byte // once it is loaded

	Kind     int64
	Entries  int
	Encoding spec.Encoding
}

// parse takes the header of the first page in what is left of a chunk.
func (p *Page) parse(header thrift.Value, length int, left Span, limit int64) error {
	*p = Page{Whole: header, HeaderLength: int64(length)}
	header.Unpack(p.Header[:])
	stored, plain := p.Header[spec.HeaderStoredSize].IntOr(-1), p.Header[spec.HeaderPlainSize].IntOr(-1)
	p.Span, p.Kind = Span{left.Offset, p.HeaderLength + stored}, p.Header[spec.HeaderType].IntOr(-1)
	details, field := p.Header[spec.HeaderData], int16(spec.DataEncoding)
	switch {
	case min(stored, plain) < 0 || max(stored, plain) > limit:
		return fmt.Errorf("a page states %d bytes, %d decompressed, and the limit is %d", stored, plain, limit)
	case p.Length > left.Length:
		return errors.New("a page reaches past the end of its column")
	case p.Kind == spec.PageDataV2:
		details, field = p.Header[spec.HeaderDataV2], spec.V2Encoding
	case p.Kind == spec.PageDictionary:
		details = p.Header[spec.HeaderDictionary]
	case p.Kind != spec.PageData:
		return nil
	}
	count := details.Field(spec.DataValues).IntOr(-1) // the first field of each kind
	if count < 0 || count > maxPageValues {
		return fmt.Errorf("a page states %d values, and the limit is %d", count, maxPageValues)
	}
	p.Encoding, p.Entries = spec.Encoding(details.Field(field).IntOr(-1)), int(count)
	return nil
}

// IsData reports whether it is a data page, of either version.
func (p *Page) IsData() bool { return p.Kind == spec.PageData || p.Kind == spec.PageDataV2 }

// isCompressed is false for a page of version 2 that does without its chunk's codec.
func (p *Page) isCompressed() bool {
	stated := p.Header[spec.HeaderDataV2].Field(spec.V2IsCompressed)
	return !stated.Exists() || stated.Bool()
}

// EndsInFrame reports whether a page of a zstd chunk ends with compressed bytes.
func (p *Page) EndsInFrame() bool {
	v2 := p.Header[spec.HeaderDataV2]
	return p.isCompressed() && p.Header[spec.HeaderPlainSize].Int() > v2.Field(spec.V2DefinitionSize).Int()+v2.Field(spec.V2RepetitionSize).Int()
}

// Verify holds a loaded page to its checksum, if it has one.
func (p *Page) Verify() error {
	if crc := p.Header[spec.HeaderCRC]; crc.Exists() && uint32(crc.Int()) != crc32.ChecksumIEEE(p.Body) {
		return errors.New("a page's checksum is wrong")
	}
	return nil
}
