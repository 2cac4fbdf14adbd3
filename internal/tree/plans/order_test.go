package plans

import (
	"context"
	"slices"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/scan"
)

// A lettered is a List of which only the names are read. Each is one letter.
type lettered struct {
	List
	names string
}

func (l lettered) Len() int { return len(l.names) }

func (l lettered) Name(_ context.Context, i int, _ scan.Format) (string, error) {
	return l.names[i : i+1], nil
}

func TestTheNextFilesAreGuessedOnlyForAReaderThatGoesInOrder(t *testing.T) {
	c, err := cache.New(cache.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	files := Files{List: lettered{names: "caebd"}, Table: &scan.Table{Cache: memo.Unseal(c)}}
	for reader, steps := range map[string][]int{
		"as listed":              {0, 1, 2, 3},
		"as listed, at the end":  {2, 3, 4},
		"by name":                {1, 3, 0, 4},
		"by name, at the end":    {0, 4, 2},
		"by name, at the last":   {4, 2},
		"jumping from the last":  {2, 0},
		"jumping from the first": {1, 4},
	} {
		if got := files.Following(t.Context(), steps[0], steps[1], 2); !slices.Equal(got, steps[2:]) {
			t.Errorf("%s: got %v, want %v", reader, got, steps[2:])
		}
	}
}
