package splice

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

// inPlace says that every field is where it was.
func inPlace(fields []schema.Field) (origins []*writer.Origin) {
	for i, f := range fields {
		if origins = append(origins, &writer.Origin{Index: i}); f.Type.Kind != schema.Variant {
			origins[i].Children = inPlace(f.Type.Fields)
		}
	}
	return origins
}

// A trial is a way to build a spliced file.
type trial struct {
	keep  func(row int64) bool // of a group; nil keeps all
	slots bool
	feed  func(*writer.LeafEncoder) error // by default, the stored vectors
}

func (how trial) keeps(row int64) bool { return how.keep == nil || how.keep(row) }

func (how trial) live(f *parquet.File) (kept []*LiveRows) {
	for _, g := range f.Groups() {
		live := new(LiveRows)
		for row := range g.Rows {
			if how.keeps(row) {
				live.Add([]column.Range{{Start: row, End: row + 1}})
			}
		}
		kept = append(kept, live.Finish(g.Rows))
	}
	return kept
}

// A workbench holds the stash of one spliced file.
type workbench struct {
	testing.TB
	*Splice
	origins []*writer.Origin
	how     trial
	stashed []byte
}

func (w *workbench) stash(p []byte) (int64, error) {
	w.stashed = append(w.stashed, p...)
	return int64(len(w.stashed) - len(p)), nil
}

// build returns the pieces of a change. A small chunk of an odd number of rows is built thoroughly.
func (w *workbench) build(c *Change, inSlot bool) *Segment {
	thorough := c.Live.Count%2 == 1 && c.Live.Count < 10_000
	goal, joined := NextSegment, new(Segment)
	if !inSlot {
		goal = map[bool]Goal{false: Whole, true: Tight}[thorough]
	}
	if !c.Thins {
		return w.encoded(c, goal)
	}
	for first := true; first || joined.Next != (Progress{}); first = false {
		next, err := w.Thin(w.Context(), c, goal, joined.Next, w.stash)
		check(w, err)
		joined = &Segment{append(joined.Pieces, next.Pieces...), next.Next, next.Whole}
	}
	return joined
}

func (w *workbench) encoded(c *Change, goal Goal) *Segment {
	built, err := w.Encode(w.Context(), c, goal, w.stash, func(encoder *writer.LeafEncoder) error {
		if w.how.feed != nil {
			return w.how.feed(encoder)
		}
		all := column.Range{End: w.file.Groups()[c.Group].Rows}
		cursor, err := w.file.Read(c.Group, parquet.Everything(w.file.Columns)[w.origins[c.Path[0]].Index], []column.Range{all})
		check(w, err)
		defer cursor.Close()
		v, err := cursor.Next(w.Context(), all)
		check(w, err)
		rows, _ := column.Pick(nil, c.Live.Ranges(), all)
		return encoder.Write(v, rows)
	})
	check(w, err)
	return built
}

func (w *workbench) appendPieces(out []byte, changes []*Change, pieces []writer.Piece) []byte {
	for _, p := range pieces {
		switch p.From {
		case writer.Stashed:
			out = append(out, w.stashed[p.Offset:][:p.Length]...)
		case writer.Stored:
			out = append(out, w.file.Source.(*pqtest.Memory).Data[p.Offset:][:p.Length]...)
		case writer.Zeros:
			out = append(out, make([]byte, p.Length)...)
		case writer.Changed:
			built := w.build(changes[p.Offset], true).Pieces
			if out = w.appendPieces(out, nil, built); writer.LengthOf(built) != p.Length {
				w.Fatalf("a slot of %d bytes was filled with %d", p.Length, writer.LengthOf(built))
			}
		}
	}
	return out
}

// splice returns f under those fields.
func splice(t testing.TB, f *parquet.File, fields []schema.Field, origins []*writer.Origin, how trial) []byte {
	t.Helper()
	s, err := New(f, fields, origins, false)
	check(t, err)
	draft := s.NewDraft(how.live(f))
	w := &workbench{TB: t, Splice: s, origins: origins, how: how}
	for _, c := range draft.Changes {
		if how.slots && c.Slot > 0 {
			check(t, draft.Defer(t.Context(), c))
		} else {
			draft.Include(c, w.build(c, false))
		}
	}
	layout, err := draft.Lay(t.Context(), w.stash)
	check(t, err)
	return w.appendPieces(nil, draft.Changes, append(layout.Body, layout.Footer))
}

func everyThird(row int64) bool { return row%3 != 0 }

// survivesSplicing checks a file under a new footer, and with rows taken out in several ways.
func survivesSplicing(t *testing.T, f *parquet.File) {
	t.Helper()
	want := pqtest.ReadAll(t, f)
	for name, how := range map[string]trial{
		"every row":              {},
		"two in three":           {keep: everyThird},
		"two in three, in slots": {keep: everyThird, slots: true},
		"all but one, in slots":  {keep: func(row int64) bool { return row != 1 }, slots: true},
		"a few, in slots":        {keep: func(row int64) bool { return row > 1 && row < 5 }, slots: true},
	} {
		got := pqtest.ReadAll(t, pqtest.Open(t, splice(t, f, f.Fields(), inPlace(f.Fields()), how)))
		for i := range want {
			var kept []string
			for _, g := range f.Groups() {
				for row := range g.Rows {
					if how.keeps(row) {
						kept = append(kept, pqtest.Show(want[i], int(g.FirstRow+row)))
					}
				}
			}
			if !slices.Equal(pqtest.ShowAll(got[i]), kept) {
				t.Errorf("column %s changed, keeping %s", f.Fields()[i].Name, name)
			}
		}
	}
}

func TestRandomFilesSurviveSplicing(t *testing.T) {
	for seed := range 40 {
		r := pqtest.NewRandomizer(seed)
		fields, rows := []schema.Field{r.Field("a", 2), r.Field("b", 2)}, 1+r.IntN(200)
		f := pqtest.Open(t, pqtest.Write(t, fields, []*column.Vector{r.Vector(&fields[0], rows), r.Vector(&fields[1], rows)}))
		survivesSplicing(t, f)
	}
}

func TestShreddedVariantsKeepTheirParts(t *testing.T) {
	for _, path := range pqtest.Corpus(t, "shredded_variant/case-0[0-4]*.parquet") {
		data, err := os.ReadFile(path)
		check(t, err)
		f := pqtest.Open(t, data)
		fields := slices.Clone(f.Fields())
		for i := range fields {
			fields[i].Required = false // so that required ones are encoded again
		}
		served := pqtest.Open(t, splice(t, f, fields, inPlace(fields), trial{slots: true}))
		got, want := pqtest.ReadAll(t, served), pqtest.ReadAll(t, f)
		if served.Fields()[1].Type.Kind != schema.Variant || !slices.Equal(pqtest.ShowAll(got[1]), pqtest.ShowAll(want[1])) {
			t.Errorf("%s: got %v, want %v", path, pqtest.ShowAll(got[1]), pqtest.ShowAll(want[1]))
		}
	}
}

func TestTwoLevelListsAreCopiedUnderThreeLevels(t *testing.T) {
	element := pqtest.Field(2, "element", "int")
	element.Required = true
	list := schema.Field{ID: 1, Name: "l", Type: schema.Type{Kind: schema.List, Fields: []schema.Field{element}}}
	rows := pqtest.NewRandomizer(1).Vector(&list, 50)
	// The levels of the two forms are the same, so only the schema changes.
	f := pqtest.Open(t, pqtest.EditFooter(t, pqtest.Write(t, []schema.Field{list}, []*column.Vector{rows}), func(footer thrift.Value) thrift.Fields {
		elements := maps.Collect(footer.Field(spec.FileSchema).Elements())
		array := elements[3].With(thrift.Fields{spec.ElementName: thrift.String("array"), spec.ElementRepetition: thrift.I32(spec.Repeated)})
		return thrift.Fields{spec.FileSchema: thrift.List(thrift.TypeStruct, elements[0], elements[1], array)}
	}))
	fields := []schema.Field{list}
	s, err := New(f, fields, inPlace(fields), false)
	check(t, err)
	served := pqtest.Open(t, splice(t, f, fields, inPlace(fields), trial{slots: true}))
	if s.unchanged || !s.sources[0].copyable() || served.Leaves[0].Name() != "l.list.element" || !slices.Equal(pqtest.ShowAll(pqtest.ReadAll(t, served)[0]), pqtest.ShowAll(rows)) {
		t.Errorf("unchanged: %v, copied: %v, served as %s", s.unchanged, s.sources[0].copyable(), served.Leaves[0].Name())
	}
}

func TestConstantsFillGroupsOfManyPages(t *testing.T) {
	const rows = 1<<20 + 5
	f := pqtest.Open(t, pqtest.Write(t, []schema.Field{pqtest.Field(1, "id", "long")}, []*column.Vector{{Len: rows, Ints: make([]int64, rows)}}))
	for _, c := range []struct {
		kind  string
		value schema.Value
		want  string
	}{
		{"string", schema.Value{Bytes: []byte("eu")}, `"eu"`}, {"boolean", schema.Value{Int: 1}, "1"}, {"double", schema.Value{Null: true}, "null"},
	} {
		added := pqtest.Field(2, "added", c.kind)
		served := pqtest.Open(t, splice(t, f, []schema.Field{added}, nil, trial{feed: func(encoder *writer.LeafEncoder) error {
			return encoder.Repeat(t.Context(), column.Constant(&added.Type, c.value, 1), rows)
		}}))
		v, stats := pqtest.ReadAll(t, served)[0], served.Chunks[0][0].Metadata.Field(spec.MetaStatistics)
		if v.Len != rows || pqtest.Show(v, 0) != c.want || pqtest.Show(v, rows-1) != c.want || (stats.Field(spec.StatsNulls).Int() == rows) != c.value.Null || stats.Field(spec.StatsMin).Exists() == c.value.Null {
			t.Errorf("%s: %d rows that end in %s, with the statistics %+v", c.kind, v.Len, pqtest.Show(v, v.Len-1), stats)
		}
	}
}

func TestFilesThatSparkWrote(t *testing.T) {
	seen := map[string]int{}
	check(t, filepath.WalkDir("../../../../testdata/spark/warehouse/db", func(path string, _ fs.DirEntry, err error) error {
		table, _, _ := strings.Cut(path, "/data/")
		if err != nil || filepath.Ext(path) != ".parquet" || seen[table] >= 2 {
			return err
		}
		seen[table]++
		data, err := os.ReadFile(path)
		check(t, err)
		pqtest.AgreeWithPeer(t, data)
		survivesSplicing(t, pqtest.Open(t, data))
		pqtest.NeverMisjudges(t, pqtest.Open(t, data))
		return nil
	}))
	if len(seen) < 20 {
		t.Errorf("found only %d tables", len(seen))
	}
}

func TestStatisticsThatAreAbsentOrDoubtfulProveNothing(t *testing.T) {
	text, number := pqtest.Field(1, "text", "string"), pqtest.Field(2, "number", "long")
	data := pqtest.Write(t, []schema.Field{text, number}, []*column.Vector{
		column.Constant(&text.Type, schema.Value{Bytes: []byte("é")}, 3), column.Constant(&number.Type, schema.Value{Null: true}, 3),
	})
	legacy := thrift.Struct(thrift.Fields{spec.StatsLegacyMin: thrift.String("a"), spec.StatsLegacyMax: thrift.String("b")})
	f := pqtest.Open(t, pqtest.EditChunks(t, data, thrift.Fields{spec.MetaStatistics: legacy}))
	if got, _ := pqtest.Narrow(t, f, 0, 0, predicate.OpGreater, schema.Value{Bytes: []byte("c")}); got != predicate.SomeRows {
		t.Errorf("bounds in signed order gave verdict %d", got)
	}
	for _, op := range []predicate.Op{predicate.OpIsNull, predicate.OpGreater} {
		if got, _ := pqtest.Narrow(t, f, 0, 1, op, schema.Value{Int: 1 << 40}); got != predicate.SomeRows {
			t.Errorf("no null count, and bounds of one byte, gave verdict %d", got)
		}
	}
	// A new footer must not invent the count either.
	spliced := pqtest.Open(t, splice(t, f, []schema.Field{number}, []*writer.Origin{{Index: 1}}, trial{}))
	if got, _ := pqtest.Narrow(t, spliced, 0, 0, predicate.OpIsNull); got != predicate.SomeRows {
		t.Errorf("under a new footer the verdict is %d", got)
	}
}

func TestNarrowDecimalsAreReadByTheFilesType(t *testing.T) {
	// Snowflake declares 38 digits and stores 32 bits.
	price := pqtest.Field(1, "price", "decimal(9,0)")
	data := pqtest.Write(t, []schema.Field{price}, []*column.Vector{column.Constant(&price.Type, schema.Value{Decimal: schema.Int128From64(-300)}, 2)})
	f := pqtest.Open(t, pqtest.EditColumn(t, data, thrift.Fields{spec.ElementLogical: {}, spec.ElementPrecision: thrift.I32(38)}))
	if got, _ := pqtest.Narrow(t, f, 0, 0, predicate.OpIn, schema.Value{Decimal: schema.Int128From64(-300)}); got != predicate.AllRows {
		t.Errorf("got verdict %d", got)
	}
	served := pqtest.Open(t, splice(t, f, f.Fields(), []*writer.Origin{{}}, trial{}))
	if got := pqtest.Show(pqtest.ReadAll(t, served)[0], 1); got != "-300" || served.Leaves[0].Width != 16 {
		t.Errorf("it is served as %s in %d bytes", got, served.Leaves[0].Width)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
