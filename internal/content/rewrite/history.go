package rewrite

import (
	"regexp"
	"runtime"
	"sync"
	"weak"

	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// A history is how a view's columns differ from those of the table's other
// schemas, under any of which a file may have been written.
type history struct {
	leaves   []leafHistory
	relabels bool // a name or the order may differ

	// isPartial is set if expiry has cleaned some of those schemas away. Writers
	// number schemas from 0 with no gap, so a missing id shows it.
	isPartial bool
}

type leafHistory struct {
	id          int32
	nameSize    int64 // of its whole path
	defaultSize int64 // of its initial default and those of the fields around it
	chunks      int64
	isInside    bool // it is not a top-level column
	isNew       bool // some schema lacks it
	isNewInside bool // some schema lacks it, but has its top-level column
	isRetyped   bool // its type may differ, or it or a field around it be no longer required
	isInList    bool // or in a map

	isWide, isDecimal, isTime bool // a wide type is one that a narrower can be read as
}

// histories spares each stat a walk through every schema. An entry goes when its table does.
var histories sync.Map // weak.Pointer[scan.Table] to *history

func historyOf(table *scan.Table) *history {
	key := weak.Make(table)
	if known, ok := histories.Load(key); ok {
		return known.(*history)
	}
	h := new(history)
	var others [][]schema.Field
	for _, other := range table.Written {
		others = append(others, other.Fields)
		h.isPartial = h.isPartial || other.ID >= len(table.Written)
	}
	h.walk(table.Schema.Fields, others, leafHistory{}, true)
	if _, raced := histories.LoadOrStore(key, h); !raced {
		runtime.AddCleanup(table, func(key weak.Pointer[scan.Table]) { histories.Delete(key) }, key)
	}
	return h
}

// plainName matches the names that no writer alters. Java stores "a.b" as "a_x2Eb".
var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// walk compares fields with their siblings in each of the schemas that have their parent.
func (h *history) walk(fields []schema.Field, others [][]schema.Field, parent leafHistory, topLevel bool) {
	places := make(map[int32]int, len(fields))
	for i, field := range fields {
		places[field.ID] = i
		h.relabels = h.relabels || !plainName.MatchString(field.Name)
	}
	below := make([][][]schema.Field, len(fields))
	retyped := make([]bool, len(fields))
	for _, other := range others {
		last := -1
		for i := range other {
			if place, ok := places[other[i].ID]; ok {
				retyped[place] = retyped[place] || isRetyped(&fields[place], &other[i])
				h.relabels = h.relabels || fields[place].Name != other[i].Name || place < last
				below[place], last = append(below[place], other[i].Type.Fields), place
			}
		}
	}
	for i, field := range fields {
		leaf, missing := parent, len(below[i]) < len(others)
		leaf.id, leaf.chunks, leaf.isInside = field.ID, 1, !topLevel
		leaf.nameSize += int64(len(field.Name) + len("key_value"))
		leaf.defaultSize += int64(len(field.InitialDefault))
		leaf.isNew, leaf.isNewInside = leaf.isNew || missing, leaf.isNewInside || missing && !topLevel
		leaf.isRetyped = leaf.isRetyped || retyped[i]
		switch kind := field.Type.Kind; {
		case kind == schema.Variant:
			leaf.chunks = 2
		case kind == schema.List || kind == schema.Map:
			leaf.isInList = true
		case kind == schema.Long || kind == schema.Double || kind == schema.Decimal:
			leaf.isWide, leaf.isDecimal = true, kind == schema.Decimal
		case kind == schema.Time || kind.IsTimestamp():
			leaf.isWide, leaf.isTime = true, true
		}
		if field.Type.Kind.IsNested() {
			h.walk(field.Type.Fields, below[i], leaf, false)
		} else {
			h.leaves = append(h.leaves, leaf)
		}
	}
}

func isRetyped(view, other *schema.Field) bool {
	return view.Type.Kind != other.Type.Kind || view.Type.Precision != other.Type.Precision || other.Required && !view.Required
}
