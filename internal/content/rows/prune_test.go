package rows

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

type inner struct {
	N *int64 `parquet:"n,id(8)"`
}

type mixedRow struct {
	ID    int64    `parquet:"id,id(1)"`
	Int   *int32   `parquet:"i,id(2)"`
	Float *float32 `parquet:"x,id(3)"`
	Text  *string  `parquet:"s,dict,id(4)"`
	Price int64    `parquet:"price,decimal(1:9),id(5)"`
	Day   int32    `parquet:"day,date,id(6)"`
	In    *inner   `parquet:"box,id(7)"`
}

// mixedFields is mixedRow after promotions, with fields that the files lack.
func mixedFields() []schema.Field {
	added := func(id int32) schema.Field {
		f := tablegen.Column(id, "added", "long")
		f.InitialDefault = json.RawMessage("5")
		return f
	}
	return []schema.Field{
		tablegen.Column(1, "id", "long"), tablegen.Column(2, "i", "long"), tablegen.Column(3, "x", "double"),
		tablegen.Column(4, "s", "string"), tablegen.Column(5, "price", "decimal(20, 1)"), tablegen.Column(6, "day", "timestamp"),
		{ID: 7, Name: "box", Type: schema.Type{Kind: schema.Struct, Fields: []schema.Field{tablegen.Column(8, "n", "long"), added(9)}}},
		added(10), tablegen.Column(11, "part", "long"),
	}
}

// values gives the row as the view sees it, by field id.
func (r *mixedRow) values(part schema.Value) (v [12]schema.Value) {
	for i := range v {
		v[i].Null = true
	}
	v[1], v[5] = schema.Value{Int: r.ID}, schema.Value{Decimal: schema.Int128From64(r.Price)}
	v[6], v[10], v[11] = schema.Value{Int: int64(r.Day) * 86400e6}, schema.Value{Int: 5}, part
	if r.Int != nil {
		v[2] = schema.Value{Int: int64(*r.Int)}
	}
	if r.Float != nil {
		v[3] = schema.Value{Float: float64(*r.Float)}
	}
	if r.Text != nil {
		v[4] = schema.Value{Bytes: []byte(*r.Text)}
	}
	if r.In != nil {
		if v[7], v[9] = (schema.Value{}), v[10]; r.In.N != nil {
			v[8] = schema.Value{Int: *r.In.N}
		}
	}
	return v
}

// mixedRows drift slowly, so that pages differ, and some hold one value or only nulls.
func mixedRows(random *rand.Rand, firstID, n int) []mixedRow {
	rows := make([]mixedRow, n)
	var level, spread, nulls, nans int
	for i := range rows {
		if i%300 == 0 {
			level, spread, nulls, nans = random.IntN(12)-3, 1+random.IntN(3), random.IntN(3), random.IntN(3)
		}
		next, present := func() int { return level + random.IntN(spread) }, func() bool { return random.IntN(2) >= nulls }
		r := mixedRow{ID: int64(firstID + i), Price: int64(5 * next()), Day: int32(next())}
		if present() {
			r.Int, r.Text = new(int32(2*next())), new(fmt.Sprint("k", next()))
		}
		if present() {
			r.Float = new(float32(math.Copysign(float64(next()), float64(next()-1))))
			if nans == 0 && random.IntN(4) == 0 {
				*r.Float = float32(math.NaN())
			}
		}
		if present() {
			if r.In = (&inner{}); present() {
				r.In.N = new(int64(next()))
			}
		}
		rows[i] = r
	}
	return rows
}

func randomFilter(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth > 0 && random.IntN(3) > 0 {
		return fmt.Sprintf("%s(%s %s %s)", pick("", "", "NOT "), randomFilter(random, depth-1), pick("AND", "OR"), randomFilter(random, depth-1))
	}
	name := pick("id", "i", "x", "x", "s", "price", "day", "box.n", "box.added", "added", "part")
	literal := func() string {
		switch n := random.IntN(14) - 3; name {
		case "id":
			return fmt.Sprint(random.IntN(4000))
		case "s":
			return fmt.Sprintf("'k%d'", n)
		case "day":
			return fmt.Sprintf("'1970-01-%02dT%s:00:00'", n+4, pick("00", "12"))
		default:
			return fmt.Sprint(n)
		}
	}
	switch not := pick("", "NOT "); random.IntN(7) {
	case 0:
		return fmt.Sprintf("%s IS %sNULL", pick(name, name, "box"), not)
	case 1:
		return fmt.Sprintf("%s %sIN (%s, %s, %s)", name, not, literal(), literal(), literal())
	case 2:
		return pick("x IS "+not+"NAN", "s "+not+"LIKE "+pick("'k1%'", "'%-_'"))
	default:
		return fmt.Sprintf("%s %s %s", name, pick("=", "!=", "<", "<=", ">", ">="), literal())
	}
}

// passes judges one row with the planner's own code, which the kernels must agree with.
func passes(e *predicate.Expr, values *[12]schema.Value) bool {
	return e.Residual(func(test *predicate.Expr) predicate.Verdict {
		return test.Judge(new(predicate.Exactly(values[test.Column.ID])))
	}) == predicate.True
}

func TestPruningChangesNoRow(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	f := newFixture(t, mixedFields()...)
	var all [][12]schema.Value
	for _, part := range []schema.Value{{Int: 3}, {Null: true}} {
		rows := mixedRows(random, len(all), 2000)
		file := addFile(f, rows, peer.MaxRowsPerRowGroup(900), peer.PageBufferSize(256),
			peer.BloomFilters(peer.SplitBlockFilter(10, "i"), peer.SplitBlockFilter(10, "x"), peer.SplitBlockFilter(10, "s")))
		file.Constants = map[int32]schema.Value{11: part}
		for _, r := range rows {
			all = append(all, r.values(part))
		}
	}
	const columns = "id,s,box,x"
	lines := slices.Collect(strings.Lines(f.text(f.query(columns, ""), JSONL)))
	var groupsDropped, pagesDropped, whole int
	for range 300 {
		where := randomFilter(random, 2)
		var want strings.Builder
		for i, e := 0, f.parse(where); i < len(all); i++ {
			if passes(e, &all[i]) {
				want.WriteString(lines[i])
			}
		}
		q, matching := f.query(columns, where), int64(strings.Count(want.String(), "\n"))
		for _, q.NoPruning = range []bool{true, false} {
			if got, n := f.text(q, JSONL), f.count(q); got != want.String() || n != matching {
				t.Fatalf("%s, with NoPruning %v: %d rows written and %d counted, want %d", where, q.NoPruning, strings.Count(got, "\n"), n, matching)
			}
		}
		groupsDropped += int(q.Stats.RowGroups - q.Stats.RowGroupsKept)
		whole += int(q.Stats.RowGroupsWhole)
		if q.Stats.RowsKept%100 != 0 {
			pagesDropped++
		}
	}
	if min(groupsDropped, pagesDropped, whole) < 50 {
		t.Errorf("too little was pruned to prove anything: %d groups, pages in %d queries, %d whole groups", groupsDropped, pagesDropped, whole)
	}
}

type paddedRow struct {
	ID      int64  `parquet:"id,id(1)"`
	Padding string `parquet:"padding,plain,id(2)"`
}

func paddedFixture(t testing.TB, files, rowsInEach int, options ...peer.WriterOption) *fixture {
	f := newFixture(t, tablegen.Column(1, "id", "long"), tablegen.Column(2, "padding", "string"))
	for file := range files {
		rows := make([]paddedRow, rowsInEach)
		for i := range rows {
			rows[i] = paddedRow{int64(2 * (file*rowsInEach + i)), strings.Repeat("x", 100)}
		}
		addFile(f, rows, options...)
	}
	return f
}

func TestOnlyWhatMayMatchIsRead(t *testing.T) {
	f := paddedFixture(t, 1, 50_000, peer.MaxRowsPerRowGroup(10_000), peer.PageBufferSize(8<<10))
	q := f.query("padding", "id >= 79000")
	if n, s := f.count(q), *q.Stats; n != 10_500 || s.RowGroups != 5 || s.RowGroupsKept != 2 || s.RowGroupsWhole != 1 || s.RowsKept > 12_000 || s.PagesRead > 2 {
		t.Errorf("counted %d, with %+v", n, s)
	}
	// With no statistics to go by, the wide column is still read only where a row survives.
	q = f.query("padding", "id = 5000")
	q.NoPruning = true
	if got, s := f.text(q, CSV), *q.Stats; strings.Count(got, "\n") != 2 || s.BytesRead > s.Bytes/8 {
		t.Errorf("wrote %q, with %+v", got, s)
	}
}

func TestBloomFiltersDropGroups(t *testing.T) {
	f := paddedFixture(t, 1, 20_000, peer.BloomFilters(peer.SplitBlockFilter(20, "id")))
	q := f.query("id", "id IN (101, 30001)")
	if n := f.count(q); n != 0 || q.Stats.RowGroups != 1 || q.Stats.RowGroupsKept != 0 {
		t.Errorf("counted %d, with %+v", n, *q.Stats)
	}
}
