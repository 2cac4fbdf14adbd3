package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
)

// An OpenPage is a page that has been decompressed, and has had its levels decoded but not its values.
// It reuses its buffers from one page to the next.
type OpenPage struct {
	Repetitions []uint8 // empty if the leaf is in no list
	Definitions []uint8 // empty if it is never null
	Data        []byte  // the values, encoded
	Count       int     // of those

	plain   []byte
	spilled memo.Blob // holds the page in place of plain, if it is too large for memory. See large.go
}

// Open opens a dictionary, or a data page of either version, whose body is loaded.
func (o *OpenPage) Open(p *Page, l *Leaf, c codec.Codec) (err error) {
	if err := p.Verify(); err != nil {
		return err
	}
	o.Count = p.Entries
	if p.Kind == spec.PageDictionary {
		o.Data, err = o.decompress(c, p.Body, p.Header[spec.HeaderPlainSize].Int())
		return err
	}
	o.Repetitions = packed.Resize(o.Repetitions, p.Entries*int(min(l.Repetition, 1)))
	o.Definitions = packed.Resize(o.Definitions, p.Entries*int(min(l.Defined, 1)))
	split := o.splitV1
	if p.Kind == spec.PageDataV2 {
		split = o.splitV2
	}
	o.Data, err = split(p, l, c)
	if err != nil {
		return err
	}
	if l.Defined > 0 {
		o.Count = bytes.Count(o.Definitions, []byte{l.Defined})
	}
	if exceeds(o.Repetitions, l.Repetition) || o.Count < p.Entries && exceeds(o.Definitions, l.Defined) {
		return errors.New("a page's levels are deeper than its schema")
	}
	return nil
}

// Indexes sets dst to the page's indexes into its dictionary.
func (o *OpenPage) Indexes(dst []int32) ([]int32, error) {
	dst = packed.Resize(dst, o.Count)
	switch {
	case o.Count == 0:
		return dst, nil
	case len(o.Data) == 0:
		return dst, ErrShortPage
	}
	return dst, packed.Indexes(dst, o.Data[1:], uint(o.Data[0]))
}

func (o *OpenPage) decompress(c codec.Codec, body []byte, size int64) (_ []byte, err error) {
	if c == codec.None {
		return body, nil
	} else if o.spilled != nil {
		o.plain, err = headOf(o.spilled, o.Count)
		return o.plain, err
	}
	o.plain = packed.Resize(o.plain, int(size))
	return o.plain, c.Decompress(o.plain, body)
}

// splitV1 decodes a page's levels, and returns its values.
func (o *OpenPage) splitV1(p *Page, l *Leaf, c codec.Codec) ([]byte, error) {
	var header [spec.DataRepetitionEncoding + 1]thrift.Value
	p.Header[spec.HeaderData].Unpack(header[:])
	data, err := o.decompress(c, p.Body, p.Header[spec.HeaderPlainSize].Int())
	if err == nil && l.Repetition > 0 {
		data, err = decodeLevels(o.Repetitions, data, l.Repetition, spec.Encoding(header[spec.DataRepetitionEncoding].Int()))
	}
	if err == nil && l.Defined > 0 {
		data, err = decodeLevels(o.Definitions, data, l.Defined, spec.Encoding(header[spec.DataDefinitionEncoding].Int()))
	}
	return data, err
}

// splitV2 is splitV1 for pages whose levels are not compressed.
func (o *OpenPage) splitV2(p *Page, l *Leaf, c codec.Codec) ([]byte, error) {
	header, size := p.Header[spec.HeaderDataV2], p.Header[spec.HeaderPlainSize].Int()
	first, second := header.Field(spec.V2RepetitionSize).Int(), header.Field(spec.V2DefinitionSize).Int()
	if room := min(size, int64(len(p.Body))); first < 0 || second < 0 || first > room || second > room-first {
		return nil, ErrShortPage
	}
	err := errors.Join(
		packed.Levels(o.Repetitions, p.Body[:first], packed.Width(l.Repetition)),
		packed.Levels(o.Definitions, p.Body[first:first+second], packed.Width(l.Defined)))
	if err != nil || !p.isCompressed() {
		return p.Body[first+second:], err
	}
	return o.decompress(c, p.Body[first+second:], size-first-second)
}

func exceeds(levels []uint8, limit uint8) bool {
	if limit == 1 {
		return bytes.Count(levels, []byte{0})+bytes.Count(levels, []byte{1}) != len(levels)
	}
	return len(levels) > 0 && slices.Max(levels) > limit
}

func decodeLevels(dst []uint8, data []byte, limit uint8, how spec.Encoding) (rest []byte, err error) {
	switch {
	case how == spec.EncodingBitPacked:
		return packed.LegacyLevels(dst, data, packed.Width(limit))
	case how != spec.EncodingRLE:
		return nil, fmt.Errorf("a page's levels have encoding %d", how)
	case len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4):
		return nil, ErrShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[end:], packed.Levels(dst, data[4:end], packed.Width(limit))
}
