package evolve

import (
	"encoding/json"
	"errors"
	"strconv"

	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// appendConstant adds one row of a field that is not stored: its partition
// value, or else written, which is in Iceberg's JSON form and nil for null.
func (s *Source) appendConstant(v *column.Vector, field *schema.Field, written json.RawMessage) error {
	t := &field.Type
	if value, ok := s.Constants[field.ID]; ok {
		v.AppendValue(t, value)
		return checkFit(v, t)
	}
	if string(written) == "null" {
		written = nil
	}
	switch {
	case t.Kind == schema.Struct && (written != nil || s.holdsPartitionValue(t)):
		return s.appendStruct(v, t, written)
	case written == nil:
		v.AppendValue(t, schema.Value{Null: true})
		return nil
	case t.Kind == schema.List:
		var elements []json.RawMessage
		if err := json.Unmarshal(written, &elements); err != nil {
			return err
		}
		return s.appendRepeated(v, t, elements)
	case t.Kind == schema.Map:
		var entries struct{ Keys, Values []json.RawMessage }
		if err := json.Unmarshal(written, &entries); err != nil {
			return err
		}
		if len(entries.Keys) != len(entries.Values) {
			return errors.New("the map's keys and values differ in number")
		}
		return s.appendRepeated(v, t, entries.Keys, entries.Values)
	}
	value, err := schema.ValueFromJSON(*t, written)
	v.AppendValue(t, value)
	return err
}

// holdsPartitionValue reports whether a partition value proves a struct not null.
func (s *Source) holdsPartitionValue(t *schema.Type) bool {
	for leaf := range schema.Leaves(t.Fields) {
		if value, ok := s.Constants[leaf.ID]; ok && !value.Null {
			return true
		}
	}
	return false
}

// appendStruct gives the fields that written leaves out their own defaults.
func (s *Source) appendStruct(v *column.Vector, t *schema.Type, written json.RawMessage) error {
	var byID map[string]json.RawMessage
	if written != nil {
		if err := json.Unmarshal(written, &byID); err != nil {
			return err
		}
	}
	for i := range t.Fields {
		field := &t.Fields[i]
		value, ok := byID[strconv.Itoa(int(field.ID))]
		if !ok {
			value = field.InitialDefault
		}
		if err := s.appendConstant(v.Children[i], field, value); err != nil {
			return err
		}
	}
	v.EndRow(false)
	return nil
}

// appendRepeated adds a list or a map, given the values of each of its parts.
func (s *Source) appendRepeated(v *column.Vector, t *schema.Type, parts ...[]json.RawMessage) error {
	for i, values := range parts {
		for _, value := range values {
			if err := s.appendConstant(v.Children[i], &t.Fields[i], value); err != nil {
				return err
			}
		}
	}
	v.EndRow(false)
	return nil
}
