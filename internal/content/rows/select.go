package rows

import (
	"slices"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/pasted"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// Select resolves the text after "select=": columns, or fields inside structs,
// separated by commas. A field keeps the struct around it. Names are quoted,
// escaped and matched as they are in a predicate. The table's other schemas give
// the hint for a renamed column.
func Select(s *schema.Schema, list string, history ...*schema.Schema) ([]schema.Field, error) {
	return choose("select", s, list, history)
}

// Key is Select for the text after "key=".
func Key(s *schema.Schema, list string, history ...*schema.Schema) ([]schema.Field, error) {
	return choose("key", s, list, history)
}

func choose(verb string, s *schema.Schema, list string, history []*schema.Schema) (fields []schema.Field, _ error) {
	paths, err := parsePaths(verb, predicate.Scope{Fields: s.Fields, History: history}, list)
	for _, path := range paths {
		fields = graft(fields, path)
	}
	return fields, err
}

// Except resolves the text after "except=", and returns every column but those.
func Except(s *schema.Schema, list string, history ...*schema.Schema) ([]schema.Field, error) {
	paths, err := parsePaths("except", predicate.Scope{Fields: s.Fields, History: history}, list)
	if err != nil {
		return nil, err
	}
	var ids []int32
	for _, path := range paths {
		ids = append(ids, path[len(path)-1].ID)
	}
	fields := Without(s.Fields, ids)
	if len(fields) == 0 {
		return nil, fault.Invalid("except: that leaves no column")
	}
	return fields, nil
}

// Without returns the fields less those ids, and less any struct that is left empty.
func Without(fields []schema.Field, ids []int32) (left []schema.Field) {
	for _, f := range fields {
		if f.Type.Kind == schema.Struct && len(f.Type.Fields) > 0 {
			f.Type.Fields = Without(f.Type.Fields, ids)
			if f.Type.Fields == nil {
				continue
			}
		}
		if !slices.Contains(ids, f.ID) {
			left = append(left, f)
		}
	}
	return left
}

// WithIDs returns the fields of those ids, inside the structs around them. It is nil if one is missing.
func WithIDs(fields []schema.Field, ids []int32) (chosen []schema.Field) {
	for _, id := range ids {
		path := schema.Path(fields, id)
		if path == nil {
			return nil
		}
		chosen = graft(chosen, path)
	}
	return chosen
}

// graft adds the last field of a path, inside the structs that lead to it.
func graft(fields, path []schema.Field) []schema.Field {
	if len(path) == 1 {
		return append(fields, path[0])
	}
	i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.ID == path[0].ID })
	if i < 0 {
		i, fields = len(fields), append(fields, path[0])
		fields[i].Type.Fields = nil
	}
	fields[i].Type.Fields = graft(fields[i].Type.Fields, path[1:])
	return fields
}

// parsePaths reads a list of fields, none of which may be or hold another. The verb is for errors.
func parsePaths(verb string, scope predicate.Scope, list string) (paths [][]schema.Field, _ error) {
	names, err := SplitNames(verb, list)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		path, err := scope.Path(name)
		if err != nil {
			return nil, fault.Invalid("%s: %v", verb, err)
		}
		for _, other := range paths {
			if last := min(len(path), len(other)) - 1; path[last].ID == other[last].ID {
				return nil, fault.Invalid("%s: column %q is named twice", verb, path[last].Name)
			}
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// SplitNames cuts a list of names at its commas, and takes their quotes off. The verb is for errors.
func SplitNames(verb, list string) (names []string, _ error) {
	for rest, more := escape.Decode(list), true; more; {
		name, after, err := cutName(verb, strings.TrimLeftFunc(rest, pasted.IsBlank))
		if err != nil {
			return nil, err
		}
		names = append(names, name)
		rest, more = strings.CutPrefix(strings.TrimLeftFunc(after, pasted.IsBlank), ",")
		if !more && rest != "" {
			return nil, fault.Invalid("%s: a comma must come before %q", verb, rest)
		}
	}
	return names, nil
}

// cutName takes a name off the front of text. Within quotes, two quotes stand for one.
func cutName(verb, text string) (name, rest string, err error) {
	if text == "" || text[0] == ',' {
		return "", "", fault.Invalid("%s: a column's name is missing; write %[1]s=a,b", verb)
	}
	if inside, ok := strings.CutPrefix(text, "“"); ok {
		if name, rest, closed := strings.Cut(inside, "”"); closed {
			return name, rest, nil
		}
	}
	quote := text[:1]
	if quote != `"` && quote != "`" {
		name, _, _ = strings.Cut(text, ",")
		return strings.TrimRight(name, " "), text[len(name):], nil
	}
	var parts []string
	for rest = text; strings.HasPrefix(rest, quote); {
		part, after, closed := strings.Cut(rest[1:], quote)
		if !closed {
			return "", "", fault.Invalid("%s: the quote in %s is not closed", verb, text)
		}
		parts, rest = append(parts, part), after
	}
	return strings.Join(parts, quote), rest, nil
}
