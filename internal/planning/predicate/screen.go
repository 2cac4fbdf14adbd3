package predicate

import (
	"cmp"
	"slices"

	"icebergfs/internal/schema"
)

// A Screen is a shortcut for the commonest verdict of Judge, in a type that the
// processor compares by itself. Given two bounds that are believed, its methods
// report true only where Judge gives NoRows.
type Screen[T cmp.Ordered] struct {
	from, to limit[T] // of the values that can pass
	list     []T      // of an IN with several values
}

type limit[T cmp.Ordered] struct {
	value          T
	exists, isOpen bool
}

// NewScreen reports false if the test has no such shortcut, or if convert fails on a literal.
func NewScreen[T cmp.Ordered](e *Expr, convert func(schema.Value) (T, bool)) (s Screen[T], ok bool) {
	literals := e.Values
	if e.Op == OpLike {
		literals = e.Pattern.span()
	}
	if len(literals) == 0 || e.Column.Type.Kind == schema.UUID {
		return s, false
	}
	values := make([]T, len(literals))
	for i, literal := range literals {
		if values[i], ok = convert(literal); !ok {
			return s, false
		}
	}
	s.from = limit[T]{values[0], e.Op != OpLess && e.Op != OpLessEqual, e.Op == OpGreater}
	s.to = limit[T]{values[len(values)-1], e.Op != OpGreater && e.Op != OpGreaterEqual, e.Op == OpLess || e.Op == OpLike}
	if e.Op == OpIn && len(values) > 1 {
		s.list = values
	}
	return s, slices.Contains([]Op{OpLess, OpLessEqual, OpGreater, OpGreaterEqual, OpLike, OpIn}, e.Op)
}

// IsOutside reports whether the bounds lie below or above every value that passes.
func (s *Screen[T]) IsOutside(lower, upper T) bool {
	isBelow := s.from.exists && (upper < s.from.value || s.from.isOpen && upper == s.from.value)
	return isBelow || s.to.exists && (lower > s.to.value || s.to.isOpen && lower == s.to.value)
}

// FallsBetween reports whether the bounds lie between two values of a list.
func (s *Screen[T]) FallsBetween(lower, upper T) bool {
	i, _ := slices.BinarySearch(s.list, lower)
	return i < len(s.list) && s.list[i] > upper
}

// span returns the prefix and the least text that is above every match, or nil if there is no prefix.
func (p *Pattern) span() []schema.Value {
	if len(p.prefix) == 0 {
		return nil
	}
	above := slices.Clone(p.prefix)
	above[len(above)-1]++ // the prefix is UTF-8, which has no byte 0xff
	return []schema.Value{{Bytes: p.prefix}, {Bytes: above}}
}
