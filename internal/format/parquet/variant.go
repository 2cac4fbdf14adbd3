package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/variant"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// A variant is two binaries: metadata, which is a dictionary of field names, and
// a value. A writer may "shred" it, by moving parts of the value into ordinary
// columns. The variant's group, each element of a shredded array, and each field
// of a shredded object are then a pair of columns, either of which may be absent:
//
//	value        the encoded value, where typed_value cannot hold it
//	typed_value  a primitive, a list of such pairs, or a struct of them
//
// A row has both only for an object, whose value then holds the fields that were
// not shredded. It has neither where an object lacks the field. This file puts
// the pieces together again, as Parquet's VariantShredding.md describes.

const (
	partMetadata = "metadata"
	partValue    = "value"
	partTyped    = "typed_value"
)

// part returns the index of the child of that name, or -1.
func (n *Node) part(name string) int {
	return slices.IndexFunc(n.Children, func(child *Node) bool { return child.Field.Name == name })
}

// isUnlabelledVariant recognizes a shredded variant from before the format had a
// label for it. The fields of a struct with an id would have ids too.
func isUnlabelledVariant(n *Node) bool {
	return n.Field.ID != schema.NoID && n.part(partMetadata) >= 0 && n.part(partTyped) >= 0 &&
		!slices.ContainsFunc(n.Children, func(child *Node) bool { return child.Field.ID != schema.NoID })
}

// isPlainVariant reports whether a variant's columns are already its metadata and its value.
func (n *Node) isPlainVariant() bool {
	value := n.part(partValue)
	return len(n.Children) == 2 && n.part(partMetadata) >= 0 && value >= 0 && n.Children[value].Field.Required
}

// A shredding says how one value is stored.
type shredding struct {
	value, typed int // among the group's children, or -1

	// One of these says what typed_value is.
	primitive variant.Type
	scale     int
	element   *shredding
	fields    []shreddedField // in order of name
}

type shreddedField struct {
	*shredding
	name  string
	index int // among the children of typed_value
}

// shreddingOf reads the layout of a group that holds one value, and perhaps the metadata.
func shreddingOf(group *Node, hasMetadata bool) (s *shredding, err error) {
	s = &shredding{value: group.part(partValue), typed: group.part(partTyped)}
	for _, child := range group.Children {
		name := child.Field.Name
		isBinary := name == partValue || hasMetadata && name == partMetadata
		if isBinary && child.Field.Type.Kind != schema.Binary || !isBinary && name != partTyped {
			return nil, fault.Unsupported("a variant cannot have a part %q of type %s", name, child.Field.Type)
		}
	}
	if s.value < 0 && s.typed < 0 {
		return nil, fmt.Errorf("the variant's part %q has neither a value nor a typed_value", group.Field.Name)
	} else if s.typed < 0 {
		return s, nil
	}
	switch typed := group.Children[s.typed]; typed.Field.Type.Kind {
	case schema.List:
		s.element, err = shreddingOf(typed.Children[0], false)
	case schema.Struct:
		s.fields, err = shreddedFields(typed)
	default:
		s.primitive, err = primitiveOf(typed)
		s.scale = typed.Field.Type.Scale
	}
	return s, err
}

func shreddedFields(object *Node) (fields []shreddedField, _ error) {
	for i, child := range object.Children {
		s, err := shreddingOf(child, false)
		if err != nil {
			return nil, err
		}
		fields = append(fields, shreddedField{s, child.Field.Name, i})
	}
	slices.SortFunc(fields, func(a, b shreddedField) int { return strings.Compare(a.name, b.name) })
	return fields, nil
}

var shreddedKinds = map[schema.Kind]variant.Type{
	schema.Boolean: variant.True, schema.Int: variant.Int32, schema.Long: variant.Int64,
	schema.Float: variant.Float, schema.Double: variant.Double, schema.Decimal: variant.Decimal16,
	schema.Date: variant.Date, schema.Time: variant.Time,
	schema.Timestamp: variant.Timestamp, schema.TimestampTZ: variant.TimestampTZ,
	schema.TimestampNanos: variant.TimestampNanos, schema.TimestampTZNanos: variant.TimestampTZNanos,
	schema.Binary: variant.Binary, schema.String: variant.String, schema.UUID: variant.UUID,
}

// primitiveOf follows the specification's table of the Parquet types that a typed_value may have.
func primitiveOf(n *Node) (variant.Type, error) {
	t, known := shreddedKinds[n.Field.Type.Kind]
	if !known {
		return 0, fault.Unsupported("a variant cannot be shredded as %s", n.Field.Type)
	}
	annotation, details := n.Element.annotation()
	width, signed := details.Field(spec.IntegerWidth).Int(), annotation == spec.LogicalInteger && details.Field(spec.IntegerIsSigned).Bool()
	switch {
	case annotation == spec.LogicalInteger && !signed:
		return 0, fault.Unsupported("a variant cannot be shredded as an unsigned integer")
	case signed && t == variant.Int32 && width == 8:
		return variant.Int8, nil
	case signed && t == variant.Int32 && width == 16:
		return variant.Int16, nil
	case n.Leaf.unusual || annotation == spec.LogicalBSON:
		return 0, fault.Unsupported("a variant cannot be shredded as physical type %d with logical type %d", n.Leaf.Physical, annotation)
	case t == variant.Decimal16 && n.Leaf.Physical == spec.TypeInt32:
		return variant.Decimal4, nil
	case t == variant.Decimal16 && n.Leaf.Physical == spec.TypeInt64:
		return variant.Decimal8, nil
	}
	return t, nil
}

// An unshredder turns vectors of all a variant's stored parts into ones of its metadata and its value.
type unshredder struct {
	root            *shredding
	metadataIndex   int
	builder         variant.Builder
	metadata, value column.Vector
}

func newUnshredder(n *Node) (u *unshredder, err error) {
	u = &unshredder{metadataIndex: n.part(partMetadata)}
	if u.metadataIndex < 0 {
		return nil, errors.New("the variant has no metadata")
	}
	u.root, err = shreddingOf(n, true)
	return u, err
}

// unshred replaces the children of v with vectors that are valid until the next call.
func (u *unshredder) unshred(v *column.Vector) error {
	u.metadata.Reset()
	u.value.Reset()
	metadata, b := v.Children[u.metadataIndex], &u.builder
	var previous column.Span
	for row := range v.Len {
		if v.IsNull(row) {
			u.metadata.Spans, u.value.Spans = append(u.metadata.Spans, column.Span{}), append(u.value.Spans, column.Span{})
			continue
		} else if metadata.IsNull(row) {
			return errors.New("a variant has no metadata")
		}
		start := len(u.value.Data)
		if err := b.Start(metadata.Bytes(row), u.value.Data); err != nil {
			return err
		}
		if err := u.root.write(b, v, row); err != nil {
			return err
		}
		var names []byte
		names, u.value.Data = b.Finish()
		if !slices.Equal(names, u.metadata.Data[previous.Start:previous.End]) {
			previous = column.Span{Start: uint32(len(u.metadata.Data)), End: uint32(len(u.metadata.Data) + len(names))}
			if u.metadata.Data = append(u.metadata.Data, names...); len(u.metadata.Data) > maxBatchSize {
				return errLargeBatch
			}
		}
		u.metadata.Spans = append(u.metadata.Spans, previous)
		u.value.Spans = append(u.value.Spans, column.Span{Start: uint32(start), End: uint32(len(u.value.Data))})
	}
	u.metadata.Len, u.metadata.Nulls, u.value.Len, u.value.Nulls = v.Len, v.Nulls, v.Len, v.Nulls
	v.Children = []*column.Vector{&u.metadata, &u.value}
	return nil
}

// parts returns the vectors of value and typed_value, or nil for one that the row lacks.
func (s *shredding) parts(group *column.Vector, row int) (value, typed *column.Vector) {
	if s.value >= 0 && !group.Children[s.value].IsNull(row) {
		value = group.Children[s.value]
	}
	if s.typed >= 0 && !group.Children[s.typed].IsNull(row) {
		typed = group.Children[s.typed]
	}
	return value, typed
}

// write adds one row's value. One that is missing is written as null.
func (s *shredding) write(b *variant.Builder, group *column.Vector, row int) error {
	value, typed := s.parts(group, row)
	switch {
	case b.Len() > maxBatchSize:
		return errLargeBatch
	case typed == nil && value == nil:
		return b.Primitive(variant.Null, 0, schema.Value{})
	case typed == nil:
		return b.Encoded(value.Bytes(row))
	case s.fields != nil:
		return s.writeObject(b, value, typed, row)
	case value != nil:
		return errors.New("a shredded variant has both a value and a typed_value, and is no object")
	case s.element == nil:
		return b.Primitive(s.primitive, s.scale, typed.Value(row))
	}
	array := b.Open()
	for i := typed.Offsets[row]; i < typed.Offsets[row+1]; i++ {
		b.Element()
		if err := s.element.write(b, typed.Children[0], int(i)); err != nil {
			return err
		}
	}
	b.CloseArray(array)
	return nil
}

func (s *shredding) writeObject(b *variant.Builder, rest, typed *column.Vector, row int) error {
	object := b.Open()
	if rest != nil {
		if err := b.FieldsOf(rest.Bytes(row), s.shreds); err != nil {
			return err
		}
	}
	for _, field := range s.fields {
		group := typed.Children[field.index]
		if value, typed := field.parts(group, row); value == nil && typed == nil {
			continue
		}
		b.Field(field.name)
		if err := field.write(b, group, row); err != nil {
			return err
		}
	}
	return b.CloseObject(object)
}

// shreds reports whether an object's field has columns of its own.
func (s *shredding) shreds(name string) bool {
	_, found := slices.BinarySearchFunc(s.fields, name, func(f shreddedField, name string) int { return strings.Compare(f.name, name) })
	return found
}

// blameVariant is blame for a whole variant, whose name is that of its metadata less the last part.
func (f *File) blameVariant(n *Node, err error) error {
	path := n.Children[max(n.part(partMetadata), 0)].FirstLeaf().Path
	return f.Blame(&Leaf{Path: path[:len(path)-1]}, err)
}
