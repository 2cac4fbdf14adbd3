package predicate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"icebergfs/internal/base/instant"
	"icebergfs/internal/base/pasted"
	"icebergfs/internal/schema"
)

// A Scope is the names that a predicate may use.
type Scope struct {
	Fields  []schema.Field
	Periods []Period

	// History is the table's other schemas, from which a renamed column gets its hint.
	History []*schema.Schema
}

// A Period is a time partition field, whose name stands for day(column) or the like.
type Period struct {
	Name     string
	SourceID int32
	Unit     instant.Unit
}

// A term is the left side of a test: a column, or the year, month, day or hour of one.
type term struct {
	column   *Column
	isPeriod bool
	unit     instant.Unit
}

var periodFunctions = map[string]instant.Unit{
	"year": instant.Year, "month": instant.Month, "day": instant.Day, "hour": instant.Hour,
	"date": instant.Day, "to_date": instant.Day, "cast": instant.Day,
}

var errNoColumn = errors.New("no column")

// term resolves a name, given as the parts between its dots.
func (s Scope) term(name []string) (term, error) {
	path, err := findPath(s.Fields, name)
	if err == nil {
		return term{column: columnAt(path)}, nil
	} else if !errors.Is(err, errNoColumn) {
		return term{}, err
	}
	whole := strings.Join(name, ".")
	for _, period := range s.Periods {
		if column := ColumnByID(s.Fields, period.SourceID); column != nil && strings.EqualFold(period.Name, whole) {
			return periodOf(term{column: column}, period.Unit)
		}
	}
	return term{}, fmt.Errorf("%w %q%s", errNoColumn, whole, s.hint(name, s.names()))
}

// Path returns the fields that lead down to the one of that name, such as
// ctx.country. Names match as in a predicate, but a top-level column of that very name wins.
func (s Scope) Path(name string) ([]schema.Field, error) {
	field, err := findField(s.Fields, name)
	if !errors.Is(err, errNoColumn) {
		return []schema.Field{field}, err
	}
	parts := strings.Split(name, ".")
	path, err := findPath(s.Fields, parts)
	if errors.Is(err, errNoColumn) {
		err = fmt.Errorf("%w %q%s", err, name, s.hint(parts, appendNames(nil, "", s.Fields)))
	}
	return path, err
}

// ColumnByID returns the column with that field id, or nil.
func ColumnByID(fields []schema.Field, id int32) *Column { return columnAt(schema.Path(fields, id)) }

// Columns returns every column that a comparison can read.
func Columns(fields []schema.Field) []*Column { return appendColumns(nil, nil, fields) }

func appendColumns(columns []*Column, parents, fields []schema.Field) []*Column {
	for _, f := range fields {
		if f.Type.Kind == schema.Struct {
			columns = appendColumns(columns, append(slices.Clip(parents), f), f.Type.Fields)
		} else if f.Type.Kind.Class() != schema.ClassNone {
			columns = append(columns, &Column{Field: f, Parents: parents})
		}
	}
	return columns
}

func columnAt(path []schema.Field) *Column {
	if path == nil {
		return nil
	}
	return &Column{Field: path[len(path)-1], Parents: path[:len(path)-1]}
}

func periodOf(t term, unit instant.Unit) (term, error) {
	kind := t.column.Type.Kind
	if t.isPeriod || !kind.IsTimestamp() && (kind != schema.Date || unit == instant.Hour) {
		return t, fmt.Errorf("%s is of type %s, which has no such part", t.column, t.column.Type)
	}
	return term{column: t.column, isPeriod: true, unit: unit}, nil
}

// findPath prefers a field in a struct to a column with a dot in its own name.
func findPath(fields []schema.Field, name []string) ([]schema.Field, error) {
	failure := errNoColumn
	for n := 1; n <= len(name); n++ {
		field, err := findField(fields, strings.Join(name[:n], "."))
		switch {
		case errors.Is(err, errNoColumn):
		case err != nil:
			return nil, err
		case n == len(name):
			return []schema.Field{field}, nil
		case field.Type.Kind == schema.Struct:
			below, err := findPath(field.Type.Fields, name[n:])
			if !errors.Is(err, errNoColumn) {
				return append([]schema.Field{field}, below...), err
			}
		case field.Type.Kind.IsNested():
			failure = fmt.Errorf("%q is a %s, and a name cannot look inside one", field.Name, field.Type.Kind)
		}
	}
	return nil, failure
}

func findField(fields []schema.Field, name string) (schema.Field, error) {
	var inexact []schema.Field
	for _, f := range fields {
		if f.Name == name {
			return f, nil
		} else if strings.EqualFold(f.Name, name) {
			inexact = append(inexact, f)
		}
	}
	if inexact == nil { // pasting may have changed either name
		plain := pasted.Plain(name)
		inexact = slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool { return !strings.EqualFold(pasted.Plain(f.Name), plain) })
	}
	switch len(inexact) {
	case 0:
		return schema.Field{}, errNoColumn
	case 1:
		return inexact[0], nil
	}
	return schema.Field{}, fmt.Errorf("%q could be %q or %q; write it in the column's own case", name, inexact[0].Name, inexact[1].Name)
}

func (s Scope) names() []string {
	names := appendNames(nil, "", s.Fields)
	for _, period := range s.Periods {
		names = append(names, period.Name)
	}
	return names
}

func appendNames(names []string, prefix string, fields []schema.Field) []string {
	for _, f := range fields {
		names = append(names, prefix+f.Name)
		if f.Type.Kind == schema.Struct {
			names = appendNames(names, prefix+f.Name+".", f.Type.Fields)
		}
	}
	return names
}
