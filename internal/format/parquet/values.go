package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

const julianDayOfEpoch = 2440588

// A ValueDecoder decodes values into its Vector, which has no nulls and may
// refer to the encoded bytes. Only the slice of the type's class is left filled.
type ValueDecoder struct {
	column.Vector
	scratch           []byte
	lengths, prefixes []int64
}

func (d *ValueDecoder) reset(count int) {
	d.Vector = column.Vector{Len: count, Ints: d.Ints[:0], Floats: d.Floats[:0], Decimals: d.Decimals[:0], Spans: d.Spans[:0]}
}

// Decode replaces the Vector with that many values.
func (d *ValueDecoder) Decode(t *StoredType, how spec.Encoding, data []byte, count int) (err error) {
	d.reset(count)
	switch {
	case count == 0:
		return nil
	case how == spec.EncodingPlain && t.Physical == spec.TypeByteArray:
		err = d.byteArrays(data)
	case t.Physical == spec.TypeBoolean && (how == spec.EncodingPlain || how == spec.EncodingRLE):
		err = d.booleans(how, data)
	case how == spec.EncodingPlain:
		err = d.fixedWidth(t, data)
	case how == spec.EncodingStreamSplit && t.Width > 0:
		err = d.streamSplit(t, data)
	case how == spec.EncodingDelta && (t.Physical == spec.TypeInt32 || t.Physical == spec.TypeInt64):
		err = d.deltas(t, data)
	case how == spec.EncodingDeltaLength && t.Physical == spec.TypeByteArray:
		err = d.deltaLengths(data)
	case how == spec.EncodingDeltaBytes && t.Physical >= spec.TypeByteArray:
		err = d.deltaBytes(t, data)
	default:
		err = fault.Unsupported("encoding %d is not supported for physical type %d", how, t.Physical)
	}
	if err != nil {
		return err
	}
	return d.convert(t)
}

func (d *ValueDecoder) booleans(how spec.Encoding, data []byte) (err error) {
	if d.scratch = packed.Resize(d.scratch, d.Len); how == spec.EncodingPlain {
		err = packed.Bits(d.scratch, data)
	} else {
		_, err = decodeLevels(d.scratch, data, 1, spec.EncodingRLE)
	}
	d.Ints = packed.Resize(d.Ints, d.Len)
	for i, bit := range d.scratch {
		d.Ints[i] = int64(bit & 1)
	}
	return err
}

func (d *ValueDecoder) fixedWidth(t *StoredType, data []byte) error {
	if len(data)/t.Width < d.Len {
		return ErrShortPage
	}
	switch t.Physical {
	case spec.TypeInt32:
		ints := packed.Resize(d.Ints, d.Len)
		for i := range ints {
			ints[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i : 4*i+4])))
		}
		d.Ints = ints
	case spec.TypeInt64:
		ints := packed.Resize(d.Ints, d.Len)
		for i := range ints {
			ints[i] = int64(binary.LittleEndian.Uint64(data[8*i : 8*i+8]))
		}
		d.Ints = ints
	case spec.TypeInt96:
		d.Ints = packed.Resize(d.Ints, d.Len)
		for i := range d.Ints { // straight to microseconds: nanoseconds overflow outside 1677 to 2262
			nanos, day := int64(binary.LittleEndian.Uint64(data[12*i:])), int32(binary.LittleEndian.Uint32(data[12*i+8:]))
			d.Ints[i] = (int64(day)-julianDayOfEpoch)*schema.SecondsPerDay*1e6 + schema.FloorDiv(nanos, 1000)
		}
	case spec.TypeFloat:
		floats := packed.Resize(d.Floats, d.Len)
		for i := range floats {
			floats[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i : 4*i+4])))
		}
		d.Floats = floats
	case spec.TypeDouble:
		floats := packed.Resize(d.Floats, d.Len)
		for i := range floats {
			floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i : 8*i+8]))
		}
		d.Floats = floats
	default:
		d.Spans, d.Data = packed.Resize(d.Spans, d.Len), data
		for i := range d.Spans {
			d.Spans[i] = column.Span{Start: uint32(i * t.Width), End: uint32((i + 1) * t.Width)}
		}
	}
	return nil
}

func (d *ValueDecoder) streamSplit(t *StoredType, data []byte) error {
	if len(data) != d.Len*t.Width {
		return ErrShortPage
	}
	joined, width := packed.Resize(d.scratch, len(data)), t.Width
	for stream := range width {
		for i, b := range data[stream*d.Len:][:d.Len] {
			joined[i*width+stream] = b
		}
	}
	d.scratch = joined
	return d.fixedWidth(t, joined)
}

func (d *ValueDecoder) byteArrays(data []byte) error {
	if len(data)/4 < d.Len {
		return ErrShortPage
	}
	spans, end := packed.Resize(d.Spans, d.Len), 0
	for i := range spans {
		start := end + 4
		if start > len(data) {
			return ErrShortPage
		}
		if end = start + int(binary.LittleEndian.Uint32(data[end:start])); end > len(data) {
			return ErrShortPage
		}
		spans[i] = column.Span{Start: uint32(start), End: uint32(end)}
	}
	d.Spans, d.Data = spans, data
	return nil
}

func (d *ValueDecoder) deltas(t *StoredType, data []byte) error {
	d.Ints = packed.Resize(d.Ints, d.Len)
	_, err := packed.Deltas(d.Ints, data)
	if t.Physical == spec.TypeInt32 {
		for i, n := range d.Ints {
			d.Ints[i] = int64(int32(n))
		}
	}
	return err
}

func (d *ValueDecoder) deltaLengths(data []byte) (err error) {
	d.lengths = packed.Resize(d.lengths, d.Len)
	if data, err = packed.Deltas(d.lengths, data); err != nil {
		return err
	}
	spans, start := packed.Resize(d.Spans, d.Len), int64(0)
	for i, length := range d.lengths {
		if length < 0 || length > int64(len(data))-start {
			return ErrShortPage
		}
		spans[i] = column.Span{Start: uint32(start), End: uint32(start + length)}
		start += length
	}
	d.Spans, d.Data = spans, data
	return nil
}

// deltaBytes decodes values that each share a prefix with the one before.
func (d *ValueDecoder) deltaBytes(t *StoredType, data []byte) (err error) {
	d.prefixes = packed.Resize(d.prefixes, d.Len)
	if data, err = packed.Deltas(d.prefixes, data); err != nil {
		return err
	}
	if err := d.deltaLengths(data); err != nil {
		return err
	}
	var total, last int64
	for i, prefix := range d.prefixes {
		if prefix < 0 || prefix > last || t.Width > 0 && prefix+d.lengths[i] != int64(t.Width) {
			return errors.New("a value's prefix does not fit")
		}
		last = prefix + d.lengths[i]
		if total += last; total > min(int64(len(data))+MaxPageSize, math.MaxInt32) {
			return fmt.Errorf("a page's prefixes add more than the limit of %d bytes", MaxPageSize)
		}
	}
	whole, previous := packed.Resize(d.scratch, int(total))[:0], 0
	for i, prefix := range d.prefixes {
		start := len(whole)
		whole = append(append(whole, whole[previous:previous+int(prefix)]...), d.Bytes(i)...)
		d.Spans[i], previous = column.Span{Start: uint32(start), End: uint32(len(whole))}, start
	}
	d.scratch, d.Data = whole, whole
	return nil
}

// convert turns physical values into those of the Iceberg type.
func (d *ValueDecoder) convert(t *StoredType) error {
	switch {
	case t.Iceberg.Kind == schema.Decimal:
		return d.toDecimals()
	case t.Millis:
		for i, n := range d.Ints {
			if n > math.MaxInt64/1000 || n < math.MinInt64/1000 {
				return fault.Unsupported("%d milliseconds is out of a timestamp's range", n)
			}
			d.Ints[i] = n * 1000
		}
	case t.Unsigned && t.Physical == spec.TypeInt32:
		for i, n := range d.Ints {
			d.Ints[i] = int64(uint32(n))
		}
	case t.Unsigned:
		for _, n := range d.Ints {
			if n < 0 {
				return fault.Unsupported("%d is out of a long's range", uint64(n))
			}
		}
	}
	return nil
}

func (d *ValueDecoder) toDecimals() error {
	decimals := packed.Resize(d.Decimals, d.Len)
	for i, n := range d.Ints {
		decimals[i] = schema.Int128From64(n)
	}
	for i, span := range d.Spans {
		b := d.Data[span.Start:span.End]
		if n := len(b); n > 0 && n < 8 && cap(b) >= 8 { // the shift drops the bytes after it
			decimals[i] = schema.Int128From64(int64(binary.BigEndian.Uint64(b[:8])) >> (64 - 8*n))
		} else if n >= 8 && n <= 16 {
			decimals[i] = schema.Int128{Hi: int64(binary.BigEndian.Uint64(b)) >> (8 * (16 - n)), Lo: binary.BigEndian.Uint64(b[n-8:])}
		} else if number, ok := schema.Int128FromBytes(b); ok {
			decimals[i] = number
		} else {
			return errors.New("a decimal is empty, or longer than 128 bits")
		}
	}
	d.Decimals, d.Ints, d.Spans, d.Data = decimals, d.Ints[:0], d.Spans[:0], nil
	return nil
}
