package verify

import (
	"math"
	"slices"
	"testing"

	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

func TestASummaryHasTheEndsOfTheSortedValues(t *testing.T) {
	random := pqtest.NewRandomizer(1)
	for _, kind := range []string{"long", "double", "decimal(30,2)", "string", "binary", "uuid"} {
		field := pqtest.Field(1, "column", kind)
		class := field.Type.Kind.Class()
		compare := func(a, b schema.Value) int { return class.Compare(&a, &b) }
		for rows := range 200 {
			v := random.Vector(&field, rows)
			var want summary
			var values []schema.Value
			for i := range rows {
				if value := v.Value(i); value.Null {
					want.hasNull = true
				} else if math.IsNaN(value.Float) {
					want.hasNaN = true
				} else {
					values, want.hasValue = append(values, value), true
				}
			}
			got := summarize(v, class)
			if got.hasNull != want.hasNull || got.hasNaN != want.hasNaN || got.hasValue != want.hasValue ||
				got.hasValue && (compare(got.least, slices.MinFunc(values, compare)) != 0 || compare(got.greatest, slices.MaxFunc(values, compare)) != 0) {
				t.Fatalf("%s: %v gave %+v", kind, values, got)
			}
		}
	}
}
