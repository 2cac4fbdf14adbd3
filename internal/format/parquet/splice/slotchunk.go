package splice

import (
	"encoding/binary"
	"math"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
)

// slotChunk describes a chunk that is yet to be built.
func (s *Splice) slotChunk(c *Change) *writer.Chunk {
	stored, to := s.stored(c), s.Leaves[c.Leaf]
	listed := append(stored.Encodings(), spec.EncodingRLE)
	if pages, indexed := stored.CountPages(); !c.Thins || pages == 0 || indexed < pages {
		listed = append(listed, spec.EncodingPlain)
	}
	plainSize := stored.PlainSize
	if !c.Thins {
		listed, plainSize = append(listed, spec.EncodingDictionary), max(plainSize, c.values*int64(to.Width))
	}
	return &writer.Chunk{
		Pieces: []writer.Piece{{From: writer.Changed, Offset: int64(c.index), Length: c.Slot}}, Length: c.Slot, PlainSize: plainSize, Align: c.Align,
		Metadata: writer.ChunkMetadata(to, listed, c.values, plainSize, c.Slot, s.provenStatistics(c, c.values)),
	}
}

// provenStatistics returns what the stored statistics prove of the live rows, which have that many entries.
func (s *Splice) provenStatistics(c *Change, entries int64) thrift.Value {
	stored, from, to := s.stored(c), s.sources[c.Leaf].Leaf, s.Leaves[c.Leaf]
	stats := stored.Metadata.Field(spec.MetaStatistics)
	nulls := stats.Field(spec.StatsNulls).IntOr(-1)
	switch {
	case from.Defined == 0:
		nulls = 0
	case nulls == stored.Values:
		nulls = entries
	case nulls < 0 || nulls > 0 && c.Live.gaps > 0:
		return thrift.Value{}
	}
	fields := thrift.Fields{spec.StatsNulls: thrift.I64(nulls)}
	lower, upper := stats.Field(spec.StatsMin).Bytes(), stats.Field(spec.StatsMax).Bytes()
	boundsHold := c.Live.gaps == 0 && s.file.TrustsBounds(from)
	if boundsHold && s.sources[c.Leaf].sameValues {
		return stats.With(fields)
	} else if boundsHold && len(lower) == 4 && len(upper) == 4 {
		fields[spec.StatsMin], fields[spec.StatsMax] = widenBound(lower, from, to), widenBound(upper, from, to)
	}
	return thrift.Struct(fields)
}

// widenBound returns an int's bound as a long's, or a float's as a double's.
func widenBound(bound []byte, from, to *parquet.Leaf) thrift.Value {
	bits := binary.LittleEndian.Uint32(bound)
	switch [2]schema.Kind{from.Iceberg.Kind, to.Iceberg.Kind} {
	case [2]schema.Kind{schema.Int, schema.Long}:
		return thrift.Binary(binary.LittleEndian.AppendUint64(nil, uint64(int32(bits))))
	case [2]schema.Kind{schema.Float, schema.Double}:
		return thrift.Binary(binary.LittleEndian.AppendUint64(nil, math.Float64bits(float64(math.Float32frombits(bits)))))
	}
	return thrift.Value{}
}
