package writer

import (
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"

	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
)

// A ValueEncoder writes values in any encoding but the dictionary's.
type ValueEncoder struct {
	scratch, joined []byte
	offsets         []uint32
}

// WholeBytes is no encoding of the format, but dictionary indexes or deltas at a width of whole bytes.
// A deleted row shifts packed bits, and hides from the compressor what it found before. It does not shift bytes.
const WholeBytes spec.Encoding = -2

// Append returns the encoding that it used, which is plain for deltas that some reader would get wrong.
func (e *ValueEncoder) Append(dst []byte, t *parquet.StoredType, values *Values, how spec.Encoding) ([]byte, spec.Encoding) {
	switch {
	case t.Physical == spec.TypeBoolean:
		return packed.AppendBits(dst, values.Words, 1), how
	case values.len() == 0:
	case how == spec.EncodingStreamSplit:
		return e.appendStreams(dst, t, values), how
	case how == spec.EncodingDeltaBytes:
		e.join(values)
		e.scratch, _ = new(delta.ByteArrayEncoding).EncodeByteArray(e.scratch, e.joined, e.offsets) // which never fails
		return append(dst, e.scratch...), how
	case how == spec.EncodingDeltaLength:
		e.join(values)
		e.scratch, _ = new(delta.LengthByteArrayEncoding).EncodeByteArray(e.scratch, e.joined, e.offsets)
		return append(dst, e.scratch...), how
	case how != spec.EncodingPlain && len(values.Words) > 1:
		if out, ok := packed.AppendDeltas(dst, values.Words, 8*uint(t.Width), how == WholeBytes); ok {
			return out, spec.EncodingDelta
		}
	}
	return values.appendPlain(dst, t), spec.EncodingPlain
}

func (e *ValueEncoder) join(values *Values) {
	e.joined, e.offsets = e.joined[:0], append(e.offsets[:0], 0)
	for i := range values.Spans {
		e.joined = append(e.joined, values.bytes(i)...)
		e.offsets = append(e.offsets, uint32(len(e.joined)))
	}
}

func (e *ValueEncoder) appendStreams(dst []byte, t *parquet.StoredType, values *Values) []byte {
	e.scratch = values.appendPlain(e.scratch[:0], t)
	dst = slices.Grow(dst, len(e.scratch))
	for stream := range t.Width {
		for i := stream; i < len(e.scratch); i += t.Width {
			dst = append(dst, e.scratch[i])
		}
	}
	return dst
}
