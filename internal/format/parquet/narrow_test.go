package parquet_test

import (
	"slices"
	"testing"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

func TestOwnStatisticsAreTrue(t *testing.T) {
	for seed := range 8 {
		r := pqtest.NewRandomizer(seed)
		var fields []schema.Field
		var vectors []*column.Vector
		for i, name := range pqtest.Primitives {
			fields = append(fields, pqtest.Field(int32(i), name, name))
			vectors = append(vectors, r.Vector(&fields[i], 60))
		}
		if pqtest.NeverMisjudges(t, pqtest.Open(t, pqtest.Write(t, fields, vectors))) == 0 {
			t.Errorf("seed %d: nothing was pruned", seed)
		}
	}
}

func TestNarrowUsesStatisticsFiltersAndPages(t *testing.T) {
	f := pqtest.Open(t, pqtest.Events(t, 4000))
	pqtest.NeverMisjudges(t, f)
	odd := []schema.Value{{Int: 1}, {Int: 3}, {Int: 5}, {Int: 7}, {Int: 9}}
	for _, c := range []struct {
		name         string
		group, index int
		op           predicate.Op
		values       []schema.Value
		want         predicate.Verdict
	}{
		{"above the group", 0, 0, predicate.OpGreater, []schema.Value{{Int: 3998}}, predicate.NoRows},
		{"below the group", 1, 0, predicate.OpGreater, []schema.Value{{Int: 3998}}, predicate.AllRows},
		{"one absent number", 0, 0, predicate.OpIn, odd[:1], predicate.NoRows},
		{"many absent numbers", 0, 0, predicate.OpIn, odd, predicate.NoRows},
		{"the last is present", 0, 0, predicate.OpIn, append(odd[:5:5], schema.Value{Int: 10}), predicate.SomeRows},
		{"an absent string", 0, 1, predicate.OpIn, []schema.Value{{Bytes: []byte("name33")}}, predicate.NoRows},
		{"an absent decimal", 0, 3, predicate.OpIn, []schema.Value{{Decimal: schema.Int128From64(-33)}}, predicate.NoRows},
		{"no nulls", 1, 2, predicate.OpIsNull, nil, predicate.NoRows},
		{"bounds say nothing of NaN", 1, 2, predicate.OpLess, []schema.Value{{Float: 1000}}, predicate.SomeRows},
	} {
		if got, _ := pqtest.Narrow(t, f, c.group, c.index, c.op, c.values...); got != c.want {
			t.Errorf("%s: got verdict %d, want %d", c.name, got, c.want)
		}
	}
	if _, rows := pqtest.Narrow(t, f, 0, 2, predicate.OpNotNull); column.Count(rows) > 1200 {
		t.Errorf("null pages were kept: %v", rows)
	}
}

func TestOnlyWantedPagesAreFetched(t *testing.T) {
	stored := &pqtest.Memory{Data: pqtest.Events(t, 200_000)}
	f, err := parquet.Open(t.Context(), stored, "events")
	check(t, err)
	_, wanted := pqtest.Narrow(t, f, 0, 0, predicate.OpIn, schema.Value{Int: 100_000}, schema.Value{Int: 180_000})
	stored.Requests.Store(0)
	stored.Bytes.Store(0)
	c, err := f.Read(0, column.Projection{Index: 1}, wanted)
	check(t, err)
	defer c.Close()
	var names []string
	for _, rows := range wanted {
		v, err := c.Next(t.Context(), rows)
		check(t, err)
		names = append(names, pqtest.ShowAll(v)...)
	}
	if !slices.Contains(names, `"name100000"`) || !slices.Contains(names, `"name180000"`) || len(wanted) != 2 {
		t.Fatalf("the rows %v lack the names", wanted)
	}
	if stored.Requests.Load() > 3 || stored.Bytes.Load() > f.Chunks[0][1].Length/5 || f.PagesRead() > 6 {
		t.Errorf("%d requests for %d bytes and %d pages", stored.Requests.Load(), stored.Bytes.Load(), f.PagesRead())
	}
}

func TestImpossibleStatisticsProveNothing(t *testing.T) {
	price := pqtest.Field(1, "price", "decimal(2,0)")
	data := pqtest.Write(t, []schema.Field{price}, []*column.Vector{column.Constant(&price.Type, schema.Value{Decimal: schema.Int128From64(7)}, 3)})
	bounded := func(bound string, nulls, nans int64) thrift.Fields {
		return thrift.Fields{spec.StatsMin: thrift.String(bound), spec.StatsMax: thrift.String(bound), spec.StatsNulls: thrift.I64(nulls), spec.StatsNaNs: thrift.I64(nans)}
	}
	const seven, nine, hundred = "\x07\x00\x00\x00", "\x09\x00\x00\x00", "\x64\x00\x00\x00"
	for why, c := range map[string]struct {
		stats thrift.Fields
		want  predicate.Verdict
	}{
		"possible, though false":    {bounded(nine, 0, 0), predicate.NoRows},
		"more nulls than rows":      {bounded(nine, 4, 0), predicate.SomeRows},
		"a NaN among decimals":      {bounded(nine, 0, 1), predicate.SomeRows},
		"all null, and yet bounded": {bounded(seven, 3, 0), predicate.SomeRows},
		"too many digits":           {bounded(hundred, 0, 0), predicate.SomeRows},
	} {
		f := pqtest.Open(t, pqtest.EditChunks(t, data, thrift.Fields{spec.MetaStatistics: thrift.Struct(c.stats)}))
		if got, _ := pqtest.Narrow(t, f, 0, 0, predicate.OpIn, schema.Value{Decimal: schema.Int128From64(7)}); got != c.want {
			t.Errorf("%s: got verdict %d, want %d", why, got, c.want)
		}
	}
}

func TestAPageIndexMustAgreeWithItsChunk(t *testing.T) {
	f := pqtest.Open(t, pqtest.EditChunks(t, pqtest.Events(t, 4000), thrift.Fields{spec.MetaStatistics: thrift.Struct(thrift.Fields{spec.StatsNulls: thrift.I64(1)})}))
	if _, rows := pqtest.Narrow(t, f, 0, 2, predicate.OpNotNull); column.Count(rows) != 2000 {
		t.Errorf("pages were dropped by counts that do not add up: %v", rows)
	}
}
