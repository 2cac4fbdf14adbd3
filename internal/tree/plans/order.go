package plans

import (
	"context"
	"slices"
	"strings"

	"icebergfs/internal/base/memo"
)

// maxSortedFiles bounds the views that are sorted by name to guess what comes next.
const maxSortedFiles = 100_000

// Following guesses the next few files of a reader that has gone from last to
// index. Programs go either in the order of the listing, or like a shell's glob in
// that of the names. It gives up to n for each order that has those two side by side.
func (f Files) Following(ctx context.Context, last, index, n int) (guesses []int) {
	orders := []func(int) int{func(i int) int { return i + 1 }}
	if byName, _ := f.successorsByName(ctx); byName != nil { // only speed depends on it
		orders = append(orders, func(i int) int { return int(byName[i]) })
	}
	for _, next := range orders {
		if next(last) != index {
			continue
		}
		for i, left := next(index), n; i < f.Len() && left > 0; i, left = next(i), left-1 {
			if !slices.Contains(guesses, i) {
				guesses = append(guesses, i)
			}
		}
	}
	return guesses
}

// successorsByName gives for each file the index of the next by name, or the number of files after the last.
func (f Files) successorsByName(ctx context.Context) ([]int32, error) {
	if f.Len() == 0 || f.Len() > maxSortedFiles {
		return nil, nil
	}
	return memo.Load(ctx, f.Table.Cache, memo.KeyOf("successors", f.Key), func(ctx context.Context) ([]int32, int64, error) {
		var names []string
		var order []int32
		for i := range f.Len() {
			name, err := f.Name(ctx, i, "")
			if err != nil {
				return nil, 0, err
			}
			names, order = append(names, name), append(order, int32(i))
		}
		slices.SortFunc(order, func(a, b int32) int { return strings.Compare(names[a], names[b]) })
		successors := make([]int32, len(order))
		for i, next := range append(order[1:], int32(len(order))) {
			successors[order[i]] = next
		}
		return successors, 4 * int64(len(successors)), nil
	})
}
