package parquet

import (
	"errors"
	"fmt"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// A StoredType says how a leaf's values lie in its pages, and what they mean.
type StoredType struct {
	Physical spec.PhysicalType
	Width    int // the bytes of a plain value; 0 for booleans and byte arrays
	Iceberg  schema.Type

	Unsigned bool // of the full physical width, so the top bit is no sign
	Millis   bool
	unusual  bool
	Refusal  error // why it has no Iceberg type
}

// IsConverted reports whether a value differs from the number in the page.
func (t *StoredType) IsConverted() bool {
	return t.Unsigned || t.Millis || t.Physical == spec.TypeInt96
}

// PhysicalTypes gives the type that each has with no annotation.
var PhysicalTypes = [...]struct {
	width int
	Kind  schema.Kind
}{
	spec.TypeBoolean: {0, schema.Boolean}, spec.TypeInt32: {4, schema.Int}, spec.TypeInt64: {8, schema.Long},
	spec.TypeInt96: {12, schema.TimestampTZ}, spec.TypeFloat: {4, schema.Float}, spec.TypeDouble: {8, schema.Double},
	spec.TypeByteArray: {0, schema.Binary}, spec.TypeFixed: {0, schema.Fixed},
}

func parseType(e *Element) (StoredType, error) {
	physical := e.fields[spec.ElementType].IntOr(-1)
	if physical < 0 || physical > int64(spec.TypeFixed) {
		return StoredType{}, errors.New("it has neither a type nor fields")
	}
	t := StoredType{Physical: spec.PhysicalType(physical), Width: PhysicalTypes[physical].width}
	t.Iceberg.Kind = PhysicalTypes[physical].Kind
	if t.Physical == spec.TypeFixed {
		length := e.fields[spec.ElementLength].Int()
		if length < 1 || length > MaxPageSize {
			return t, fmt.Errorf("its values are %d bytes long", length)
		}
		t.Width, t.Iceberg.Length = int(length), int(length)
	}
	if annotation, details := e.annotation(); !t.annotate(annotation, details) {
		t.Refusal = fault.Unsupported("its Parquet type (physical type %d, logical type %d) has no Iceberg type", physical, annotation)
	}
	t.unusual = t.unusual || t.IsConverted() || t.Refusal != nil
	return t, nil
}

// annotate applies a logical type, and reports whether Iceberg can hold it.
func (t *StoredType) annotate(annotation int16, details thrift.Value) (ok bool) {
	as := func(kind schema.Kind, fits bool) bool {
		if fits {
			t.Iceberg = schema.Type{Kind: kind}
		}
		return fits
	}
	switch annotation {
	case 0:
		return true
	case spec.LogicalNull:
		return as(schema.Unknown, true)
	case spec.LogicalString, spec.LogicalEnum, spec.LogicalJSON:
		t.unusual = annotation != spec.LogicalString
		return as(schema.String, t.Physical == spec.TypeByteArray)
	case spec.LogicalBSON:
		return t.Physical == spec.TypeByteArray
	case spec.LogicalGeometry:
		return as(schema.Geometry, t.Physical == spec.TypeByteArray)
	case spec.LogicalGeography:
		return as(schema.Geography, t.Physical == spec.TypeByteArray)
	case spec.LogicalUUID:
		return as(schema.UUID, t.Physical == spec.TypeFixed && t.Width == 16)
	case spec.LogicalDate:
		return as(schema.Date, t.Physical == spec.TypeInt32)
	case spec.LogicalTime:
		unit, _ := details.Field(spec.TimeUnit).Union()
		t.Millis = unit == spec.UnitMillis
		return as(schema.Time, t.Millis && t.Physical == spec.TypeInt32 || unit == spec.UnitMicros && t.Physical == spec.TypeInt64)
	case spec.LogicalTimestamp:
		unit, _ := details.Field(spec.TimeUnit).Union()
		t.Millis = unit == spec.UnitMillis
		return as(timestampKind(unit, details.Field(spec.TimeIsUTC).Bool()), t.Physical == spec.TypeInt64 && unit >= spec.UnitMillis && unit <= spec.UnitNanos)
	case spec.LogicalInteger:
		narrow, signed := details.Field(spec.IntegerWidth).Int() < int64(8*t.Width), details.Field(spec.IntegerIsSigned).Bool()
		t.unusual, t.Unsigned = narrow, !narrow && !signed
		if t.Unsigned {
			return as(schema.Long, t.Physical == spec.TypeInt32 || t.Physical == spec.TypeInt64)
		}
		return t.Physical == spec.TypeInt32 || t.Physical == spec.TypeInt64
	case spec.LogicalDecimal:
		precision, scale := details.Field(spec.DecimalPrecision).Int(), details.Field(spec.DecimalScale).Int()
		isInteger := t.Physical == spec.TypeInt32 || t.Physical == spec.TypeInt64 || t.Physical >= spec.TypeByteArray
		if ok = as(schema.Decimal, isInteger && precision >= 1 && precision <= 38 && scale >= 0 && scale <= 38); ok {
			t.Iceberg.Precision, t.Iceberg.Scale = int(precision), int(scale)
		}
	}
	return ok
}

func timestampKind(unit int16, zoned bool) schema.Kind {
	switch {
	case unit == spec.UnitNanos && zoned:
		return schema.TimestampTZNanos
	case unit == spec.UnitNanos:
		return schema.TimestampNanos
	case zoned:
		return schema.TimestampTZ
	}
	return schema.Timestamp
}

var plainAnnotations = map[int64]int16{
	spec.ConvertedUTF8: spec.LogicalString, spec.ConvertedMap: spec.LogicalMap, spec.ConvertedMapKeyValue: spec.LogicalMap,
	spec.ConvertedList: spec.LogicalList, spec.ConvertedEnum: spec.LogicalEnum, spec.ConvertedDate: spec.LogicalDate,
	spec.ConvertedJSON: spec.LogicalJSON, spec.ConvertedBSON: spec.LogicalBSON, spec.ConvertedInterval: spec.LogicalInterval,
}

// annotation returns an element's logical type, or the one that its converted type stands for.
func (e *Element) annotation() (id int16, details thrift.Value) {
	if id, details = e.fields[spec.ElementLogical].Union(); id != 0 {
		return id, details
	}
	switch converted := e.fields[spec.ElementConverted].IntOr(-1); {
	case converted == spec.ConvertedDecimal:
		return spec.LogicalDecimal, thrift.Struct(thrift.Fields{spec.DecimalScale: e.fields[spec.ElementScale], spec.DecimalPrecision: e.fields[spec.ElementPrecision]})
	case converted == spec.ConvertedTimeMillis || converted == spec.ConvertedTimeMicros:
		return spec.LogicalTime, spec.TimeDetails(int16(spec.UnitMillis+converted-spec.ConvertedTimeMillis), true)
	case converted == spec.ConvertedTimestampMillis || converted == spec.ConvertedTimestampMicros:
		return spec.LogicalTimestamp, spec.TimeDetails(int16(spec.UnitMillis+converted-spec.ConvertedTimestampMillis), true)
	case converted >= spec.ConvertedUint8 && converted <= spec.ConvertedInt64:
		return spec.LogicalInteger, thrift.Struct(thrift.Fields{
			spec.IntegerWidth:    thrift.I8(8 << ((converted - spec.ConvertedUint8) % 4)),
			spec.IntegerIsSigned: thrift.Bool(converted >= spec.ConvertedInt8),
		})
	default:
		return plainAnnotations[converted], thrift.Value{}
	}
}
