package rewrite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/scan"
)

func TestSizeHasAReserveOnlyWhereSomethingMayChange(t *testing.T) {
	const stored, footer, pages = "stored", "footer", "pages"
	nested := func(fields ...string) string { return columns("1 id int", "3 s "+structOf(fields...)) }
	for _, c := range []struct {
		name    string
		schemas []string
		columns []int32
		want    string
	}{
		{"one schema", []string{orderColumns}, []int32{1, 2}, stored},
		{"one schema and no column sizes", []string{orderColumns}, nil, stored},
		{"written after a column was added", []string{orderColumns, columns("1 id int")}, []int32{1, 2}, stored},
		{"written before it", []string{orderColumns, columns("1 id int")}, []int32{1}, footer},
		{"written at an unknown time", []string{orderColumns, columns("1 id int")}, nil, footer},
		{"row lineage", []string{orderColumns}, []int32{1, 2, 2147483540}, footer},
		{"renamed", []string{orderColumns, columns("1 key int", "2 region string")}, []int32{1, 2}, footer},
		{"reordered", []string{orderColumns, columns("2 region string", "1 id int")}, []int32{1, 2}, footer},
		{"a name that Java alters", []string{columns("1 a.b int")}, []int32{1}, footer},
		{"widened", []string{columns("1 id long"), columns("1 id int")}, []int32{1}, pages},
		{"added inside a struct", []string{nested("4 a int", "5 b int"), nested("4 a int")}, []int32{1, 4}, pages},
		{"dropped inside a struct", []string{nested("4 a int"), nested("4 a int", "5 b int")}, []int32{1, 4, 5}, footer},
	} {
		file := &scan.File{Format: scan.Parquet, Size: 100e6, Rows: 5e6, Columns: c.columns, Growth: 15e6}
		got := pages
		if reserve := Size(newTable(t, c.schemas...), file) - file.Size; reserve == 0 {
			got = stored
		} else if reserve < file.Size/100 {
			got = footer
		}
		if got != c.want {
			t.Errorf("%s: a reserve for %s, want %s", c.name, got, c.want)
		}
	}
}

func TestSizeSurvivesAFalseManifest(t *testing.T) {
	table := newTable(t, columns("1 id long", "2 region string"), columns("1 id int"))
	extremes := []int64{math.MinInt64, -1, 0, 1, 1 << 43, math.MaxInt64}
	for _, size := range extremes {
		for _, n := range extremes {
			file := &scan.File{Format: scan.Parquet, Size: size, Rows: n, Values: n, PageBytes: n, Growth: n, Deletes: []*scan.Delete{{Rows: n}}}
			if got := Size(table, file); got < size {
				t.Errorf("size %d with counts of %d gives %d", size, n, got)
			}
		}
	}
}

// fitsWithDeletes serves one column of 100,000 rows with from one to half of them deleted.
func fitsWithDeletes[Row any](t *testing.T, name, kind string, row func(r *rand.Rand, i int) Row, options ...peer.WriterOption) {
	t.Run(name, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		rows := make([]Row, 100_000)
		for i := range rows {
			rows[i] = row(r, i)
		}
		table, stored := newTable(t, fmt.Sprintf(`{"id": 1, "name": "c", "type": %q, "required": true}`, kind)), store(t, rows, options...)
		for _, count := range []int{1, len(rows) / 1000, len(rows) / 100, len(rows) / 25, len(rows) / 2} {
			file, positions := *stored, make([]int64, count)
			for i, position := range r.Perm(len(rows))[:count] {
				positions[i] = int64(position)
			}
			deleteRows(t, &file, positions...)
			if got := openPeer(t, serve(t, table, &file)).NumRows(); got != int64(len(rows)-count) {
				t.Errorf("%d deletes leave %d rows", count, got)
			}
		}
	})
}

func TestSizeAllowsForTypesThatMetadataDoesNotShow(t *testing.T) {
	type narrow struct {
		Count *int32 `parquet:"count,plain,id(1)"`
		Price int32  `parquet:"price,decimal(0:3),optional,id(2)"`
	}
	r, rows := rand.New(rand.NewPCG(1, 2)), make([]narrow, 50_000)
	for i := range rows {
		rows[i] = narrow{new(r.Int32()), int32(1 + i*i%997)}
	}
	t.Run("a schema that expiry has cleaned away", func(t *testing.T) {
		table := newTable(t, columns("1 count long", "2 price decimal(38,0)"))
		table.Schema.ID = 1
		serve(t, table, store(t, rows))
		wantEncoded(t, table, 2)
	})
	t.Run("Snowflake's decimals", func(t *testing.T) {
		table, file := newTable(t, columns("1 count int", "2 price decimal(38,0)")), store(t, rows)
		named := filepath.Join(filepath.Dir(file.Path), "snow_A_0_1_002.parquet")
		check(t, os.Rename(file.Path, named))
		file.Path = named
		serve(t, table, file)
		wantEncoded(t, table, 1)
	})
}

func TestFileThatOutgrowsItsReserveIsBuiltAgainWithMoreEffort(t *testing.T) {
	type moment struct {
		C int32 `parquet:"c,delta,id(1)"`
	}
	r, rows, left := rand.New(rand.NewPCG(1, 2)), make([]moment, 200_000), []moment{}
	var positions []int64
	for i := range rows {
		if rows[i].C = 1.7e9 + int32(i)*600; r.IntN(2) == 0 {
			positions = append(positions, int64(i))
		} else {
			left = append(left, rows[i])
		}
	}
	table, file := newTable(t, `{"id": 1, "name": "c", "type": "int", "required": true}`), store(t, rows)
	deleteRows(t, file, positions...)
	exact, err := OpenExact(t.Context(), table, file, table.Schema.Fields)
	check(t, err)
	defer exact.Close()
	// A manifest that understates the column leaves a reserve just short of the first build.
	for file.Growth > 100 && Size(table, file) >= exact.Size() {
		file.Growth -= 100
	}
	wantRows(t, serve(t, table, file), left)
	if table.Metrics.Counter(metrics.RewritesRepeated).Load() != 1 {
		t.Error("the first build fitted")
	}
}

func TestReserveHoldsValuesThatGrowWhenEncodedAgain(t *testing.T) {
	type deltas struct {
		C int64 `parquet:"c,delta,id(1)"`
	}
	type indexes struct {
		C int64 `parquet:"c,dict,id(1)"`
	}
	type prefixes struct {
		C string `parquet:"c,delta,id(1)"`
	}
	type text struct {
		C string `parquet:"c,plain,id(1)"`
	}
	fitsWithDeletes(t, "regular timestamps", "long", func(_ *rand.Rand, i int) deltas { return deltas{1.7e15 + int64(i)*60e6} })
	fitsWithDeletes(t, "a long cycle", "long", func(_ *rand.Rand, i int) indexes { return indexes{int64(i % 4096 * 7919)} })
	fitsWithDeletes(t, "sorted keys", "string", func(_ *rand.Rand, i int) prefixes {
		return prefixes{fmt.Sprintf("s3://bucket/some/long/prefix/%09d", i)}
	})
	fitsWithDeletes(t, "well compressed text", "string", func(r *rand.Rand, _ int) text {
		return text{strings.Repeat(fmt.Sprint(r.IntN(300)*104729, " "), 2)}
	}, peer.Compression(&zstd.Codec{Level: zstd.SpeedBetterCompression}), peer.PageBufferSize(8<<20))
}
