package splice

import (
	"errors"
	"testing"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

func TestASlotIsFilledExactlyOrNotAtAll(t *testing.T) {
	number := pqtest.Field(1, "number", "long")
	f := pqtest.Open(t, pqtest.Write(t, []schema.Field{number}, []*column.Vector{pqtest.NewRandomizer(3).Vector(&number, 300)}))
	s, err := New(f, f.Fields(), inPlace(f.Fields()), false)
	check(t, err)
	draft := s.NewDraft(trial{keep: everyThird}.live(f))
	c, overflows := draft.Changes[0], 0
	check(t, draft.Defer(t.Context(), c))
	// The lengths cross those at which a number in the page's header would take another byte.
	for c.Slot = 1; c.Slot < 10_000; c.Slot += 1 + c.Slot/8100*50 {
		built, err := s.Thin(t.Context(), c, NextSegment, Progress{}, discard)
		if errors.Is(err, ErrOverflow) && int64(overflows) == c.Slot-1 {
			overflows++
		} else if err != nil || writer.LengthOf(built.Pieces) != c.Slot {
			t.Fatalf("a slot of %d bytes gave %v, %v", c.Slot, built, err)
		}
	}
	if overflows == 0 || int64(overflows) > c.Stored+pageAllowance {
		t.Errorf("a chunk of %d bytes needs a slot of %d", c.Stored, overflows+1)
	}
}
