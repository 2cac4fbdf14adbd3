package splice

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/brotli"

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

// Brotli shrinks these numbers far more than our zstd can.
func TestASlotHoldsNumbersThatAnotherCompressorShrankMore(t *testing.T) {
	type row struct {
		Number int32 `parquet:"number,plain,id(1)"`
	}
	var stored bytes.Buffer
	var all, want []row
	keep := func(row int64) bool { return row%7 != 0 }
	for i := range int64(75_000) {
		if all = append(all, row{int32(i) * 3}); keep(i) {
			want = append(want, all[i])
		}
	}
	check(t, peer.Write(&stored, all, peer.Compression(&brotli.Codec{Quality: 9}), peer.PageBufferSize(80_000)))
	f := pqtest.Open(t, stored.Bytes())
	served := splice(t, f, f.Fields(), inPlace(f.Fields()), trial{keep: keep, slots: true})
	got, err := peer.Read[row](bytes.NewReader(served), int64(len(served)))
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%d of %d rows: %v", len(got), len(want), err)
	}
}
