package snapshotview

import (
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/vfs"
)

func TestTheNextFilesAreGuessedOnlyForAReaderThatGoesInOrder(t *testing.T) {
	dir := t.TempDir()
	table := newOrders(dir)
	for id := range int64(5) { // their names are random
		must(table.Append(writeOrders(table, "eu", id)))
	}
	node, _, err := vfs.Walk(t.Context(), open(t, dir).root(), "current")
	check(t, err)
	v := node.(view)
	plan := must(v.files(t.Context()))
	name := func(i int) string { return nameOf(must(plan.File(t.Context(), i))) }
	listed := []int{0, 1, 2, 3, 4}
	byName := slices.SortedFunc(slices.Values(listed), func(a, b int) int { return strings.Compare(name(a), name(b)) })
	after := func(last, index int) []int { return v.following(t.Context(), plan, last, index, 2) }
	for _, order := range [][]int{listed, byName} {
		for i := 1; i < len(order); i++ {
			got := after(order[i-1], order[i])
			for _, want := range order[i+1 : min(i+3, len(order))] {
				if !slices.Contains(got, want) || slices.Max(got) >= plan.Len() {
					t.Errorf("after %v of %v: got %v, want %d among them", order[i-1:i+1], order, got, want)
				}
			}
		}
	}
	last := byName[len(byName)-1] // which no file follows by name
	if got := after(last, (last+2)%len(listed)); got != nil {
		t.Errorf("after a jump: got %v", got)
	}
}
