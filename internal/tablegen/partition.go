package tablegen

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/murmur3"

	"icebergfs/internal/schema"
)

// A PartitionField is one field of a partition spec.
type PartitionField struct {
	SourceID  int32  `json:"source-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"` // such as "identity", "day" or "bucket[16]"
}

type spec struct {
	ID     int         `json:"spec-id"`
	Fields []specField `json:"fields"`
}

type specField struct {
	PartitionField
	FieldID int `json:"field-id"`

	function string
	width    int64
	source   schema.Type // as it was when the spec was made
}

func newSpecField(f PartitionField, fields []schema.Field) (specField, error) {
	path := schema.Path(fields, f.SourceID)
	if path == nil {
		return specField{}, fmt.Errorf("partition field %s: there is no column with id %d", f.Name, f.SourceID)
	}
	function, argument, _ := strings.Cut(strings.TrimSuffix(f.Transform, "]"), "[")
	width, _ := strconv.ParseInt(argument, 10, 32)
	return specField{PartitionField: f, function: function, width: width, source: path[len(path)-1].Type}, nil
}

// resultType is the type of the field's values under a schema that may have widened or dropped its source.
func (f specField) resultType(fields []schema.Field) schema.Type {
	switch f.function {
	case "bucket", "year", "month", "hour":
		return schema.Type{Kind: schema.Int}
	case "day":
		return schema.Type{Kind: schema.Date}
	}
	if path := schema.Path(fields, f.SourceID); path != nil {
		return path[len(path)-1].Type
	}
	return f.source
}

// partitionOf returns a row's partition tuple under the current spec.
func (t *Table) partitionOf(leaves []leaf, row Row) ([]schema.Value, error) {
	var tuple []schema.Value
	for _, f := range t.specs[t.meta.DefaultSpecID].Fields {
		value, kind := schema.Value{Null: true}, schema.Unknown
		for i, l := range leaves {
			if l.ID == f.SourceID {
				value, kind = row[i], l.Type.Kind
			}
		}
		result, err := f.apply(kind, value)
		if err != nil {
			return nil, err
		}
		tuple = append(tuple, result)
	}
	return tuple, nil
}

func (f specField) apply(kind schema.Kind, v schema.Value) (schema.Value, error) {
	switch {
	case v.Null || f.function == "void":
		return schema.Value{Null: true}, nil
	case f.function == "identity":
		return v, nil
	case f.function == "bucket" && f.width > 0:
		return schema.Value{Int: int64(hash(kind, v)&math.MaxInt32) % f.width}, nil
	case f.function == "truncate" && f.width > 0:
		return truncate(kind, v, f.width), nil
	}
	seconds := v.Int * schema.SecondsPerDay
	if kind.IsTimestamp() {
		seconds = schema.FloorDiv(v.Int, kind.TicksPerSecond())
	}
	year, month, _ := time.Unix(seconds, 0).UTC().Date()
	switch f.function {
	case "year":
		return schema.Value{Int: int64(year - 1970)}, nil
	case "month":
		return schema.Value{Int: int64((year-1970)*12 + int(month-time.January))}, nil
	case "day":
		return schema.Value{Int: schema.FloorDiv(seconds, schema.SecondsPerDay)}, nil
	case "hour":
		return schema.Value{Int: schema.FloorDiv(seconds, 3600)}, nil
	}
	return v, fmt.Errorf("the transform %q cannot be applied to rows", f.Transform)
}

func hash(kind schema.Kind, v schema.Value) uint32 {
	if kind.Class() != schema.ClassInt {
		return murmur3.Sum32(kind.AppendBinary(nil, v))
	}
	micros := schema.FloorDiv(v.Int, kind.TicksPerSecond()/1e6)
	return murmur3.Sum32(binary.LittleEndian.AppendUint64(nil, uint64(micros)))
}

func truncate(kind schema.Kind, v schema.Value, width int64) schema.Value {
	switch kind {
	case schema.String:
		characters := []rune(string(v.Bytes))
		v.Bytes = []byte(string(characters[:min(len(characters), int(width))]))
	case schema.Binary:
		v.Bytes = v.Bytes[:min(len(v.Bytes), int(width))]
	case schema.Decimal:
		n := v.Decimal.Big()
		v.Decimal, _ = schema.Int128FromBig(n.Sub(n, new(big.Int).Mod(n, big.NewInt(width))))
	default:
		v.Int = schema.FloorDiv(v.Int, width) * width
	}
	return v
}
