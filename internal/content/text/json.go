package text

import (
	"math"

	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// json returns the cell that writes a field as a JSON value.
func (c *compiler) json(field *schema.Field, v *column.Vector) cell {
	present := c.jsonValue(field, v)
	if v.Nulls == nil {
		return present
	}
	return func(dst []byte, row int) []byte {
		if v.Nulls[row] {
			return append(dst, "null"...)
		}
		return present(dst, row)
	}
}

func (c *compiler) jsonValue(field *schema.Field, v *column.Vector) cell {
	switch t := &field.Type; t.Kind {
	case schema.Unknown:
		return func(dst []byte, _ int) []byte { return append(dst, "null"...) }
	case schema.Boolean, schema.Int, schema.Long:
		return plain(t, v)
	case schema.Float:
		return func(dst []byte, row int) []byte { return appendJSONFloat(dst, v.Floats[row], 32) }
	case schema.Double:
		return func(dst []byte, row int) []byte { return appendJSONFloat(dst, v.Floats[row], 64) }
	case schema.String:
		return func(dst []byte, row int) []byte { return appendJSONString(dst, v.Bytes(row)) }
	case schema.Variant:
		return c.variant(field, v)
	case schema.Struct:
		return c.object(t.Fields, v.Children)
	case schema.List:
		return repeated('[', ']', v, c.json(&t.Fields[0], v.Children[0]))
	case schema.Map:
		key, value := c.jsonKey(&t.Fields[0], v.Children[0]), c.json(&t.Fields[1], v.Children[1])
		return repeated('{', '}', v, func(dst []byte, row int) []byte { return value(append(key(dst, row), ':'), row) })
	default:
		bare := plain(t, v)
		return func(dst []byte, row int) []byte { return append(bare(append(dst, '"'), row), '"') }
	}
}

func (c *compiler) object(fields []schema.Field, vectors []*column.Vector) cell {
	names, values := make([][]byte, len(fields)), make([]cell, len(fields))
	for i := range fields {
		if i > 0 {
			names[i] = []byte{','}
		}
		names[i] = append(appendJSONString(names[i], []byte(fields[i].Name)), ':')
		values[i] = c.json(&fields[i], vectors[i])
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, value := range values {
			dst = value(append(dst, names[i]...), row)
		}
		return append(dst, '}')
	}
}

func repeated(opening, closing byte, v *column.Vector, element cell) cell {
	return func(dst []byte, row int) []byte {
		dst = append(dst, opening)
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			if i > v.Offsets[row] {
				dst = append(dst, ',')
			}
			dst = element(dst, int(i))
		}
		return append(dst, closing)
	}
}

// jsonKey writes a map's key as a string: its JSON form, quoted if it is not yet.
func (c *compiler) jsonKey(field *schema.Field, v *column.Vector) cell {
	key := c.json(field, v)
	var scratch []byte
	return func(dst []byte, row int) []byte {
		if scratch = key(scratch[:0], row); len(scratch) > 0 && scratch[0] == '"' {
			return append(dst, scratch...)
		}
		return appendJSONString(dst, scratch)
	}
}

func (c *compiler) variant(field *schema.Field, v *column.Vector) cell {
	metadata, value := v.Children[0], v.Children[1]
	return func(dst []byte, row int) []byte {
		if metadata.IsNull(row) || value.IsNull(row) {
			return append(dst, "null"...)
		}
		dst, err := appendVariant(dst, metadata.Bytes(row), value.Bytes(row))
		if err != nil {
			c.fail(field, err)
		}
		return dst
	}
}

// appendJSONFloat writes as strings the values that JSON has no number for.
func appendJSONFloat(dst []byte, x float64, bitSize int) []byte {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return append(appendFloat(append(dst, '"'), x, bitSize), '"')
	}
	return appendFloat(dst, x, bitSize)
}
