// Package schema holds Iceberg's types, schemas and single values.
package schema

import (
	"fmt"
	"strings"
)

// A Kind is an Iceberg type without its parameters.
type Kind uint8

// The kinds of format versions 1 to 3.
const (
	Unknown Kind = iota // always null
	Boolean
	Int
	Long
	Float
	Double
	Decimal
	Date
	Time
	Timestamp
	TimestampTZ
	TimestampNanos
	TimestampTZNanos
	String
	UUID
	Fixed
	Binary
	Geometry
	Geography
	Variant
	Struct
	List
	Map
)

var kindNames = [...]string{
	"unknown", "boolean", "int", "long", "float", "double", "decimal", "date", "time",
	"timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns", "string", "uuid", "fixed", "binary",
	"geometry", "geography", "variant", "struct", "list", "map",
}

func (k Kind) String() string { return kindNames[k] }

// A Class says how values of a kind are held and compared. Promotion never changes it.
type Class uint8

// The classes.
const (
	ClassNone    Class = iota // unknown, variant and the nested kinds
	ClassInt                  // 0 or 1, a number, days, or micro- or nanoseconds
	ClassFloat                // a float is held as the double of equal value
	ClassDecimal              // the unscaled number
	ClassBytes                // compared as unsigned bytes
)

// Class returns the kind's class.
func (k Kind) Class() Class {
	switch k {
	case Boolean, Int, Long, Date, Time, Timestamp, TimestampTZ, TimestampNanos, TimestampTZNanos:
		return ClassInt
	case Float, Double:
		return ClassFloat
	case Decimal:
		return ClassDecimal
	case String, UUID, Fixed, Binary, Geometry, Geography:
		return ClassBytes
	default:
		return ClassNone
	}
}

// IsNested reports whether values of the kind have fields.
func (k Kind) IsNested() bool { return k >= Struct }

// IsTimestamp reports whether the kind is one of the four timestamps.
func (k Kind) IsTimestamp() bool { return k >= Timestamp && k <= TimestampTZNanos }

// HasZone reports whether the kind is an instant rather than a wall-clock time.
func (k Kind) HasZone() bool { return k == TimestampTZ || k == TimestampTZNanos }

// TicksPerSecond is the resolution of a time or a timestamp.
func (k Kind) TicksPerSecond() int64 {
	if k == TimestampNanos || k == TimestampTZNanos {
		return 1e9
	}
	return 1e6
}

// A Type is an Iceberg type.
type Type struct {
	Kind             Kind
	Precision, Scale int    // of a decimal
	Length           int    // of a fixed
	Parameters       string // of a geometry or a geography, as written between the parentheses

	// Fields holds a struct's fields, a list's "element", or a map's "key" and "value".
	Fields []Field
}

func (t Type) String() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case t.Kind == Fixed:
		return fmt.Sprintf("fixed[%d]", t.Length)
	case t.Parameters != "":
		return fmt.Sprintf("%s(%s)", t.Kind, t.Parameters)
	case !t.Kind.IsNested():
		return t.Kind.String()
	}
	parts := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		parts[i] = f.Type.String()
		if t.Kind == Struct {
			parts[i] = f.Name + ": " + parts[i]
		}
	}
	return fmt.Sprintf("%s<%s>", t.Kind, strings.Join(parts, ", "))
}
