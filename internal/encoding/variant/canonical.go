package variant

import (
	"bytes"
	"cmp"
	"slices"

	"icebergfs/internal/schema"
)

// noNames is the metadata of a variant with no object in it.
var noNames = []byte{1, 0, 0}

// A Canonizer writes variants again so that equal values have equal bytes, however
// their writers ordered the names, sized the numbers or shredded them. It keeps its memory between them.
type Canonizer struct {
	names  Names
	out    Builder
	buffer []byte
	limit  int
}

// Canonical returns a variant in that form. The result is valid until the next call.
func (c *Canonizer) Canonical(metadata, value []byte) (newMetadata, newValue []byte, err error) {
	c.limit = MaxGrowth * len(value)
	c.names, err = ParseNames(metadata)
	if err := cmp.Or(err, c.out.Start(noNames, c.buffer[:0])); err != nil {
		return nil, nil, err
	}
	err = c.value(value, 0)
	newMetadata, c.buffer = c.out.Finish()
	return newMetadata, c.buffer, err
}

func (c *Canonizer) value(encoded []byte, depth int) error {
	var v Value
	if err := v.Parse(encoded); err != nil {
		return err
	} else if depth > MaxDepth || c.out.Len() > c.limit {
		return ErrTooLarge
	}
	switch v.Type {
	case Object:
		return c.object(&v, depth)
	case Array:
		return c.array(&v, depth)
	case Int8, Int16, Int32, Int64:
		return c.out.Primitive(Int64, 0, schema.Value{Int: v.Int()})
	case Decimal4, Decimal8:
		unscaled, scale := v.Decimal()
		return c.out.Primitive(Decimal16, scale, schema.Value{Decimal: unscaled})
	case String:
		return c.out.Primitive(String, 0, schema.Value{Bytes: v.Bytes()})
	}
	return c.out.Encoded(encoded)
}

func (c *Canonizer) array(v *Value, depth int) error {
	opened := c.out.Open()
	for i := range v.Len() {
		c.out.Element()
		if err := c.value(v.Member(i), depth+1); err != nil {
			return err
		}
	}
	c.out.CloseArray(opened)
	return nil
}

// object goes in order of name, since a name gets its id when it is first written.
func (c *Canonizer) object(v *Value, depth int) (err error) {
	type field struct{ name, value []byte }
	fields := make([]field, v.Len())
	for i := range fields {
		fields[i].value = v.Member(i)
		if fields[i].name, err = c.names.Name(v.ID(i)); err != nil {
			return err
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return bytes.Compare(a.name, b.name) })
	opened := c.out.Open()
	for _, f := range fields {
		c.out.Field(string(f.name))
		if err := c.value(f.value, depth+1); err != nil {
			return err
		}
	}
	return c.out.CloseObject(opened)
}
