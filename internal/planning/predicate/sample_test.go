package predicate_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

var sampleScope = predicate.Scope{Fields: []schema.Field{
	{ID: 1, Name: "id", Type: schema.Type{Kind: schema.Long}},
	{ID: 2, Name: "amount", Type: schema.Type{Kind: schema.Double}},
	{ID: 3, Name: "ctx", Type: schema.Type{Kind: schema.Struct, Fields: []schema.Field{{ID: 4, Name: "day", Type: schema.Type{Kind: schema.Date}}}}},
}}

func TestParseSample(t *testing.T) {
	for text, want := range map[string]string{
		"id.0-90": "bucket(100, id) BETWEEN 0 AND 89", "ctx.day.99-100": "bucket(100, ctx.day) BETWEEN 99 AND 99", "ID.0-100": "true",
		"id.5-5": "is empty", "id.50-10": "runs backward", "id.0-101": "goes past 100", "id.10": "is not a sample", "0-10": "is not a sample",
		"id.-1-5": "is not a sample", "id.0.5-10": "no column", "idd.0-10": `no column "idd"`, "amount.0-100": "of type double", "ctx.0-10": "of type struct",
		"month(ctx.day).0-10": "not a part",
	} {
		e, err := predicate.ParseSample(text, sampleScope)
		if err == nil && e.String() != want || err != nil && (!errors.Is(err, fs.ErrInvalid) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v and %v, want %q", text, e, err, want)
		}
	}
}

// The specification hashes 34 to 2017239379, which is in bucket 79.
func TestWhatBoundsProveOfASample(t *testing.T) {
	const none, some, all = predicate.NoRows, predicate.SomeRows, predicate.AllRows
	one, null := predicate.Exactly(schema.Value{Int: 34}), predicate.Exactly(schema.Value{Null: true})
	orNull, several := one, one
	orNull.NoNulls, several.Upper.Int = false, 35
	for text, want := range map[string][4]predicate.Verdict{
		"id.79-80": {all, none, some, some}, "id.0-79": {none, all, some, some}, "id.0-80": {all, all, all, some}, "id.80-100": {none, none, none, some},
	} {
		e, err := predicate.ParseSample(text, sampleScope)
		if err != nil {
			t.Fatal(err)
		}
		if got := [4]predicate.Verdict{e.Judge(&one), e.Judge(&null), e.Judge(&orNull), e.Judge(&several)}; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func FuzzParseSample(f *testing.F) {
	for _, seed := range []string{"id.0-90", "ctx.day.99-100", "month(ctx.day).0-10", "~2E.0-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := predicate.ParseSample(text, sampleScope)
		switch {
		case err != nil && !errors.Is(err, fs.ErrInvalid):
			t.Errorf("%q: %v", text, err)
		case err == nil && e != predicate.True && (e.Values[0].Int >= e.Values[1].Int || e.Values[1].Int > 100):
			t.Errorf("%q gives %v", text, e)
		}
	})
}
