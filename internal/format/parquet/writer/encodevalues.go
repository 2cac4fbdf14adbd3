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
	narrow          []int32
}

// Append ignores the errors of the delta encoders, which never fail.
func (e *ValueEncoder) Append(dst []byte, t *parquet.StoredType, values *Values, how spec.Encoding) []byte {
	switch {
	case t.Physical == spec.TypeBoolean:
		return packed.AppendBits(dst, values.Words, 1)
	case how == spec.EncodingPlain:
		return values.appendPlain(dst, t)
	case how == spec.EncodingStreamSplit:
		return e.appendStreams(dst, t, values)
	case how == spec.EncodingDeltaBytes:
		e.join(values)
		e.scratch, _ = new(delta.ByteArrayEncoding).EncodeByteArray(e.scratch, e.joined, e.offsets)
	case how == spec.EncodingDeltaLength:
		e.join(values)
		e.scratch, _ = new(delta.LengthByteArrayEncoding).EncodeByteArray(e.scratch, e.joined, e.offsets)
	case t.Physical == spec.TypeInt32:
		e.narrow = packed.Resize(e.narrow, len(values.Words))
		for i, word := range values.Words {
			e.narrow[i] = int32(word)
		}
		e.scratch, _ = new(delta.BinaryPackedEncoding).EncodeInt32(e.scratch, e.narrow)
	default:
		e.scratch, _ = new(delta.BinaryPackedEncoding).EncodeInt64(e.scratch, values.Words)
	}
	return append(dst, e.scratch...)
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
