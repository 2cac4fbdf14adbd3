package funnel

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

// A plan that skims may turn to decoding in full at any block of a manifest, or at none.
func TestSkimmingChangesNoPlan(t *testing.T) {
	t.Parallel()
	const files = 4000
	id, score := tablegen.Column(1, "id", "long"), tablegen.Column(70, "score", "long") // the second id takes two bytes
	written := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{id, score}, Version: 3}))
	r := rand.New(rand.NewPCG(1, 0))
	for commit := range int64(2) {
		var added []tablegen.File
		for n := commit * files; n < (commit+1)*files; n++ {
			rows, mark := 1+r.Int64N(1000), schema.Value{Int: r.Int64N(files)}
			added = append(added, tablegen.File{Path: fmt.Sprint("f", n), Rows: rows, Size: 9 * rows, Columns: []tablegen.ColumnStats{
				tablegen.Bounded(id, rows, schema.Value{Int: n}, schema.Value{Int: n}), tablegen.Bounded(score, rows, mark, mark),
			}})
		}
		must(written.Append(added...))
	}
	once := newEnv(t)
	once.OneShot = true
	forgets := once
	forgets.Cache = forgetful{once.Cache}
	whole, skimmers := open(newEnv(t), written), []*Table{open(once, written), open(forgets, written)}

	described := func(p *Plan) (files []*scan.File) {
		for f, err := range p.Scans(t.Context(), 0) {
			check(t, err)
			files = append(files, f)
		}
		return files
	}
	skimmed := 0
	for range 12 {
		n := r.IntN(2 * files)
		for _, where := range []string{fmt.Sprint("id = ", n), fmt.Sprint("score = ", n), fmt.Sprintf("id > %d and score < 9", n)} {
			want := must(planCurrent(t, whole, where))
			for _, table := range skimmers {
				got := must(planCurrent(t, table, where))
				if !reflect.DeepEqual(described(got), described(want)) || !reflect.DeepEqual(got.Report, want.Report) {
					t.Fatalf("%s: skimming gives %q and %+v, want %q and %+v", where, baseNames(t, got), got.Report, baseNames(t, want), want.Report)
				}
				if slices.ContainsFunc(got.sources, func(s *source) bool { return len(must(s.manifest(t.Context(), table, got.columns)).Chunks) > 1 }) {
					skimmed++
				}
			}
		}
	}
	if skimmed < 12 {
		t.Errorf("only %d plans skimmed part of a manifest, so the test shows little", skimmed)
	}
}
