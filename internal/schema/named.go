package schema

import "iter"

// Named yields every field at any depth, each before its own fields, with a name such as ctx.country or tags.element.
func Named(fields []Field) iter.Seq2[string, *Field] {
	return func(yield func(string, *Field) bool) { walkNamed("", fields, yield) }
}

func walkNamed(prefix string, fields []Field, yield func(string, *Field) bool) bool {
	for i := range fields {
		f := &fields[i]
		if !yield(prefix+f.Name, f) || !walkNamed(prefix+f.Name+".", f.Type.Fields, yield) {
			return false
		}
	}
	return true
}

// Own spells a type without its fields, as "struct" or "decimal(9, 2)".
func (t Type) Own() string {
	if t.Kind.IsNested() {
		return t.Kind.String()
	}
	return t.String()
}
