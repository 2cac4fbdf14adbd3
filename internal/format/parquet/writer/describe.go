package writer

import (
	"math"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// A description is a footer's schema in the making. Where a field is stored
// already, it follows the stored form as far as readers cannot tell.
type description struct{ elements []thrift.Value }

// Describe returns the schema of a new file, both as a footer has it and as a tree.
func Describe(fields []schema.Field, stored []*parquet.Node, origins []*Origin) (thrift.Value, *parquet.Tree, error) {
	var d description
	d.add(thrift.Fields{spec.ElementName: thrift.String("table"), spec.ElementChildren: thrift.I32(len(fields))})
	if err := d.members(fields, stored, origins); err != nil {
		return thrift.Value{}, nil, err
	}
	list := thrift.List(thrift.TypeStruct, d.elements...)
	t, err := parquet.ParseSchema(list)
	if err != nil {
		return list, nil, fault.Unsupported("it cannot be written as Parquet: %v", err)
	}
	return list, t, nil
}

func (d *description) add(fields thrift.Fields) {
	d.elements = append(d.elements, thrift.Struct(fields))
}

func (d *description) members(fields []schema.Field, stored []*parquet.Node, origins []*Origin) error {
	for i := range fields {
		old, below := Locate(stored, origins, i)
		if err := d.field(&fields[i], old, below); err != nil {
			return err
		}
	}
	return nil
}

func (d *description) field(field *schema.Field, old *parquet.Node, origins []*Origin) error {
	e := thrift.Fields{spec.ElementName: thrift.String(field.Name), spec.ElementRepetition: thrift.I32(spec.Optional)}
	if field.Required && field.Type.Kind != schema.Unknown {
		e[spec.ElementRepetition] = thrift.I32(spec.Required)
	}
	if field.ID != schema.NoID {
		e[spec.ElementID] = thrift.I32(field.ID)
	}
	parts := column.Parts(&field.Type)
	e[spec.ElementChildren] = thrift.I32(len(parts))
	switch field.Type.Kind {
	case schema.Struct:
		if len(parts) == 0 {
			return fault.Unsupported("column %q is a struct with no fields, which Parquet cannot hold", field.Name)
		}
		d.add(e)
	case schema.Variant:
		e[spec.ElementLogical] = spec.Union(spec.LogicalVariant, thrift.Fields{spec.VariantVersion: thrift.I8(1)})
		if IsWholeVariant(old, origins) {
			e[spec.ElementChildren] = thrift.I32(len(old.Element.Children))
			d.add(e)
			d.copyBelow(old.Element)
			return nil
		}
		d.add(e)
	case schema.List:
		d.wrap(e, spec.LogicalList, spec.ConvertedList, "list")
	case schema.Map:
		d.wrap(e, spec.LogicalMap, spec.ConvertedMap, "key_value")
	default:
		delete(e, spec.ElementChildren)
		describeType(e, &field.Type, old)
		d.add(e)
		return nil
	}
	var stored []*parquet.Node
	if old != nil {
		stored = old.Children
	}
	return d.members(parts, stored, origins)
}

// IsWholeVariant reports whether a variant keeps its stored parts, shredded or not.
func IsWholeVariant(old *parquet.Node, origins []*Origin) bool {
	return old != nil && old.Field.Type.Kind == schema.Variant && len(origins) == 0
}

func (d *description) copyBelow(e *parquet.Element) {
	for _, child := range e.Children {
		d.elements = append(d.elements, child.Raw)
		d.copyBelow(child)
	}
}

// wrap adds a list or a map, and the repeated group inside it.
func (d *description) wrap(e thrift.Fields, logical int16, converted int, inner string) {
	parts := e[spec.ElementChildren]
	e[spec.ElementChildren], e[spec.ElementLogical], e[spec.ElementConverted] = thrift.I32(1), spec.Union(logical, nil), thrift.I32(converted)
	d.add(e)
	d.add(thrift.Fields{spec.ElementName: thrift.String(inner), spec.ElementRepetition: thrift.I32(spec.Repeated), spec.ElementChildren: parts})
}

var edgeAlgorithms = []string{"spherical", "vincenty", "thomas", "andoyer", "karney"}

// describeType follows the table specification's appendix on Parquet.
func describeType(e thrift.Fields, t *schema.Type, old *parquet.Node) {
	physical, width := spec.TypeByteArray, 0
	switch kind := t.Kind; kind {
	case schema.Unknown:
		physical, e[spec.ElementLogical] = spec.TypeInt32, spec.Union(spec.LogicalNull, nil)
	case schema.Boolean:
		physical = spec.TypeBoolean
	case schema.Int:
		physical = spec.TypeInt32
	case schema.Long:
		physical = spec.TypeInt64
	case schema.Float:
		physical = spec.TypeFloat
	case schema.Double:
		physical = spec.TypeDouble
	case schema.Decimal:
		physical, width = decimalStorage(t.Precision, old)
		e[spec.ElementConverted], e[spec.ElementScale], e[spec.ElementPrecision] = thrift.I32(spec.ConvertedDecimal), thrift.I32(t.Scale), thrift.I32(t.Precision)
		e[spec.ElementLogical] = spec.Union(spec.LogicalDecimal, thrift.Fields{spec.DecimalScale: e[spec.ElementScale], spec.DecimalPrecision: e[spec.ElementPrecision]})
	case schema.Date:
		physical, e[spec.ElementLogical], e[spec.ElementConverted] = spec.TypeInt32, spec.Union(spec.LogicalDate, nil), thrift.I32(spec.ConvertedDate)
	case schema.Time:
		physical, e[spec.ElementConverted] = spec.TypeInt64, thrift.I32(spec.ConvertedTimeMicros)
		e[spec.ElementLogical] = thrift.Struct(thrift.Fields{spec.LogicalTime: spec.TimeDetails(spec.UnitMicros, false)})
	case schema.Timestamp, schema.TimestampTZ:
		physical, e[spec.ElementConverted] = spec.TypeInt64, thrift.I32(spec.ConvertedTimestampMicros)
		e[spec.ElementLogical] = thrift.Struct(thrift.Fields{spec.LogicalTimestamp: spec.TimeDetails(spec.UnitMicros, kind.HasZone())})
	case schema.TimestampNanos, schema.TimestampTZNanos:
		physical = spec.TypeInt64
		e[spec.ElementLogical] = thrift.Struct(thrift.Fields{spec.LogicalTimestamp: spec.TimeDetails(spec.UnitNanos, kind.HasZone())})
	case schema.String:
		e[spec.ElementLogical], e[spec.ElementConverted] = spec.Union(spec.LogicalString, nil), thrift.I32(spec.ConvertedUTF8)
	case schema.UUID:
		physical, width, e[spec.ElementLogical] = spec.TypeFixed, 16, spec.Union(spec.LogicalUUID, nil)
	case schema.Fixed:
		physical, width = spec.TypeFixed, t.Length
	case schema.Geometry:
		e[spec.ElementLogical] = spec.Union(spec.LogicalGeometry, geoDetails(t.Parameters))
	case schema.Geography:
		e[spec.ElementLogical] = spec.Union(spec.LogicalGeography, geoDetails(t.Parameters))
	}
	if e[spec.ElementType] = thrift.I32(physical); physical == spec.TypeFixed {
		e[spec.ElementLength] = thrift.I32(width)
	}
}

// geoDetails reads "crs" or "crs, algorithm".
func geoDetails(parameters string) thrift.Fields {
	details := thrift.Fields{}
	if comma := strings.LastIndexByte(parameters, ','); comma >= 0 {
		if i := slices.Index(edgeAlgorithms, strings.ToLower(strings.Trim(parameters[comma+1:], ` '"`))); i >= 0 {
			details[spec.GeoAlgorithm], parameters = thrift.I32(i), parameters[:comma]
		}
	}
	if crs := strings.Trim(parameters, ` '"`); crs != "" {
		details[spec.GeoCRS] = thrift.String(crs)
	}
	return details
}

// decimalStorage keeps a stored form that has room for the digits, and otherwise picks the narrowest.
func decimalStorage(precision int, old *parquet.Node) (physical spec.PhysicalType, width int) {
	width = int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
	switch {
	case old != nil && old.Field.Type.Kind == schema.Decimal && old.Leaf.Width >= width && old.Leaf.Width <= 16:
		return old.Leaf.Physical, old.Leaf.Width
	case width <= 4:
		return spec.TypeInt32, 4
	case width <= 8:
		return spec.TypeInt64, 8
	}
	return spec.TypeFixed, width
}

// An Origin says where a stored file holds a field. It is nil if the file lacks it.
type Origin struct {
	Index int // among its stored siblings

	// Children follow the new field's parts. A variant with none keeps its stored parts.
	Children []*Origin
}

// Locate returns the stored node behind the i-th new field, if any, and the origins of its children.
func Locate(stored []*parquet.Node, origins []*Origin, i int) (*parquet.Node, []*Origin) {
	if i >= len(origins) || origins[i] == nil {
		return nil, nil
	}
	return stored[origins[i].Index], origins[i].Children
}
