package parquet

import (
	"encoding/binary"
	"math"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/schema"
)

// slotChunk describes a chunk that is yet to be built.
func (s *Splice) slotChunk(c *Change) *newChunk {
	stored, to := s.stored(c), s.leaves[c.Leaf]
	listed := append(stored.encodings(), encodingRLE)
	if pages, indexed := stored.countPages(); !c.Thins || pages == 0 || indexed < pages {
		listed = append(listed, encodingPlain, rivalOf(to.physical, encodingPlain))
	}
	plainSize := stored.plainSize
	if !c.Thins {
		listed, plainSize = append(listed, encodingDictionary), max(plainSize, c.values*int64(to.width))
	}
	return &newChunk{
		pieces: []Piece{{Changed, int64(c.index), c.Slot}}, length: c.Slot, plainSize: plainSize, slot: c,
		metadata: chunkMetadataOf(to, listed, c.values, plainSize, c.Slot, s.slotStatistics(c)),
	}
}

// slotStatistics returns what the stored statistics prove of the live rows.
func (s *Splice) slotStatistics(c *Change) thrift.Value {
	stored, from, to := s.stored(c), s.sources[c.Leaf].leaf, s.leaves[c.Leaf]
	stats := stored.metadata.Field(metaStatistics)
	nulls := stats.Field(statsNulls).IntOr(-1)
	switch {
	case from.defined == 0:
		nulls = 0
	case nulls == stored.values:
		nulls = c.values
	case nulls < 0 || nulls > 0 && c.Live.gaps > 0:
		return thrift.Value{}
	}
	fields := thrift.Fields{statsNulls: thrift.I64(nulls)}
	lower, upper := stats.Field(statsMin).Bytes(), stats.Field(statsMax).Bytes()
	boundsHold := c.Live.gaps == 0 && s.file.trustsBounds(from)
	if boundsHold && len(lower) == 4 && len(upper) == 4 {
		fields[statsMin], fields[statsMax] = widenBound(lower, from, to), widenBound(upper, from, to)
	}
	return thrift.Struct(fields)
}

// widenBound returns an int's bound as a long's, or a float's as a double's.
func widenBound(bound []byte, from, to *leaf) thrift.Value {
	bits := binary.LittleEndian.Uint32(bound)
	switch [2]schema.Kind{from.iceberg.Kind, to.iceberg.Kind} {
	case [2]schema.Kind{schema.Int, schema.Long}:
		return thrift.Binary(binary.LittleEndian.AppendUint64(nil, uint64(int32(bits))))
	case [2]schema.Kind{schema.Float, schema.Double}:
		return thrift.Binary(binary.LittleEndian.AppendUint64(nil, math.Float64bits(float64(math.Float32frombits(bits)))))
	}
	return thrift.Value{}
}
