package pqtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// peerEntries returns the levels and values of a chunk as parquet-go decodes them.
func peerEntries(chunk peer.ColumnChunk, t *parquet.StoredType) (entries []string, err error) {
	pages := chunk.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		values := make([]peer.Value, page.NumValues())
		if _, err := page.Values().ReadValues(values); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for _, v := range values {
			entries = append(entries, fmt.Sprint(v.RepetitionLevel(), v.DefinitionLevel(), " ", peerValue(v, t)))
		}
	}
}

func peerValue(v peer.Value, t *parquet.StoredType) string {
	n := v.Int64()
	if t.Physical == spec.TypeInt32 && !t.Unsigned {
		n = int64(v.Int32())
	}
	switch {
	case v.IsNull():
		return "null"
	case t.Physical == spec.TypeInt96:
		parts := v.Int96()
		return fmt.Sprint((int64(parts[2])-2440588)*86400e6 + (int64(parts[1])<<32|int64(parts[0]))/1000)
	case t.Physical == spec.TypeFloat:
		return fmt.Sprint(float64(v.Float()))
	case t.Physical == spec.TypeDouble:
		return fmt.Sprint(v.Double())
	case t.Physical >= spec.TypeByteArray && t.Iceberg.Kind == schema.Decimal:
		d, _ := schema.Int128FromBytes(v.ByteArray())
		return d.Big().String()
	case t.Physical >= spec.TypeByteArray:
		return fmt.Sprintf("%q", v.ByteArray())
	case t.Millis:
		n *= 1000
	case t.Unsigned && t.Physical == spec.TypeInt32:
		n = int64(v.Uint32())
	}
	return fmt.Sprint(n)
}

func ownEntries(t *testing.T, f *parquet.File, group int, l *parquet.Leaf) (entries []string, err error) {
	err = f.EachRun(t.Context(), group, l, column.AppendRange(nil, column.Range{End: f.Groups()[group].Rows}), func(r *parquet.Run) {
		next := 0
		for i := range r.Entries {
			repetition, definition, value := uint8(0), uint8(0), "null"
			if l.Repetition > 0 {
				repetition = r.Repetitions[i]
			}
			if l.Defined > 0 {
				definition = r.Definitions[i]
			}
			if definition == l.Defined {
				value, next = Show(&r.Values, next), next+1
			}
			entries = append(entries, fmt.Sprint(repetition, definition, " ", value))
		}
	})
	return entries, err
}

// AgreeWithPeer holds every level and value of a file against parquet-go's reading of it.
func AgreeWithPeer(t *testing.T, data []byte) {
	t.Helper()
	f := Open(t, data)
	other, err := peer.OpenFile(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	for group := range f.Groups() {
		for _, l := range f.Leaves {
			got, err := ownEntries(t, f, group, l)
			if errors.Is(err, errors.ErrUnsupported) && (l.Refusal != nil || l.Unsigned) {
				continue
			}
			check(t, err)
			want, err := peerEntries(other.RowGroups()[group].ColumnChunks()[l.Index], &l.StoredType)
			check(t, err)
			if l.Iceberg.Kind != schema.Unknown && !slices.Equal(got, want) {
				t.Errorf("column %s: got %.300s, want %.300s", l.Name(), fmt.Sprint(got), fmt.Sprint(want))
			}
		}
	}
}

// Corpus returns a file from the tests of parquet-go, which has those of the
// Apache project: written by Impala, parquet-mr, Arrow and others over ten years.
func Corpus(t testing.TB, pattern string) []string {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/parquet-go/parquet-go").Output()
	check(t, err)
	paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "testdata", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

// Comparison is a test of one field.
func Comparison(f schema.Field, op predicate.Op, values ...schema.Value) *predicate.Expr {
	return &predicate.Expr{Op: op, Column: &predicate.Column{Field: f}, Values: values}
}

// Narrow judges a row group by a test of a top-level column.
func Narrow(t *testing.T, f *parquet.File, group, index int, op predicate.Op, values ...schema.Value) (predicate.Verdict, []column.Range) {
	t.Helper()
	verdict, rows, err := f.Narrow(t.Context(), group, column.Path{index}, Comparison(f.Fields()[index], op, values...))
	check(t, err)
	return verdict, rows
}

// NeverMisjudges holds Narrow's verdicts on each flat column against the rows, and returns how many rows they ruled out.
func NeverMisjudges(t *testing.T, f *parquet.File) (pruned int64) {
	t.Helper()
	for index, n := range f.Columns {
		v, err := ReadColumn(t.Context(), f, index, 1000)
		if err != nil || n.Field.Type.Kind.Class() == schema.ClassNone || v.Len == 0 {
			continue
		}
		for op := predicate.OpIsNull; op <= predicate.OpNotIn; op++ {
			for _, at := range []int{0, v.Len / 3, v.Len - 1} {
				if literal := v.Value(at); !literal.Null && !math.IsNaN(literal.Float) {
					pruned += holdVerdicts(t, f, index, v, Comparison(n.Field, op, literal))
				}
			}
		}
	}
	return pruned
}

func holdVerdicts(t *testing.T, f *parquet.File, index int, v *column.Vector, test *predicate.Expr) (pruned int64) {
	t.Helper()
	for group, g := range f.Groups() {
		verdict, rows := Narrow(t, f, group, index, test.Op, test.Values...)
		pruned += g.Rows - column.Count(rows)
		for row := range g.Rows {
			for len(rows) > 0 && rows[0].End <= row {
				rows = rows[1:]
			}
			exactly := predicate.Exactly(v.Value(int(g.FirstRow + row)))
			passes, kept := test.Judge(&exactly) == predicate.AllRows, len(rows) > 0 && rows[0].Start <= row
			if passes && !kept || !passes && verdict == predicate.AllRows {
				t.Fatalf("column %s, op %d of %v: verdict %d is wrong for row %d", test.Column.Name, test.Op, test.Values, verdict, g.FirstRow+row)
			}
		}
	}
	return pruned
}

type event struct {
	ID     int64    `parquet:"id,plain"`
	Name   string   `parquet:"name,plain"`
	Amount *float64 `parquet:"amount"`
	Price  int32    `parquet:"price,decimal(2:9)"`
}

// Events has even ids in two row groups of many pages, with bloom filters.
func Events(t testing.TB, n int) []byte {
	rows := make([]event, n)
	for i := range rows {
		if rows[i] = (event{ID: int64(2 * i), Name: fmt.Sprint("name", 2*i), Price: int32(2*i - n)}); i >= n/4 {
			rows[i].Amount = new(float64(i % 100))
		}
	}
	rows[n-1].Amount = new(math.NaN())
	var out bytes.Buffer
	check(t, peer.Write(&out, rows, peer.MaxRowsPerRowGroup(int64(n/2)), peer.PageBufferSize(n/8),
		peer.BloomFilters(peer.SplitBlockFilter(32, "id"), peer.SplitBlockFilter(32, "name"), peer.SplitBlockFilter(32, "price"))))
	return out.Bytes()
}
