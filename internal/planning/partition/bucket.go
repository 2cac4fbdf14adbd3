package partition

import (
	"slices"
	"strings"

	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// buckets returns the sorted buckets that hold the values, or nil if that is not sure.
func buckets(kind schema.Kind, values []schema.Value, count int64) []int64 {
	var found []int64
	for _, v := range values {
		// Java of 2021 put strings with characters above U+FFFF in the wrong bucket.
		doubtful := kind == schema.String && strings.ContainsFunc(string(v.Bytes), func(r rune) bool { return r > 0xffff })
		if doubtful || !predicate.HasBuckets(kind) {
			return nil
		}
		found = append(found, predicate.Bucket(kind, v, count))
	}
	slices.Sort(found)
	return found
}
