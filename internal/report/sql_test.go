package report

import (
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/schema"
)

func TestOnlyNamesThatADatabaseRefusesAreChanged(t *testing.T) {
	long := strings.Repeat("é", 32)
	var fields []schema.Field
	for i, name := range []string{"xmin", "xmin_1", "Xmax", "a", "A", "é", "É", long + "1", long + "2", ""} {
		fields = append(fields, schema.Field{ID: int32(i + 1), Name: name})
	}
	want := []string{"xmin__1", "xmin_1", "Xmax", "a", "A_5", "é", "É", long + "1", long[:60] + "_9", "_10"}
	if got := sqlNames(fields); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
