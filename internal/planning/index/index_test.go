package index

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// oneRecord holds the blocks of one key.
type oneRecord map[int64][]byte

func (r oneRecord) Get(_ string, number int64, p []byte) (int, bool) {
	block, ok := r[number]
	return copy(p, block), ok
}
func (r oneRecord) Put(_ string, number int64, data []byte) { r[number] = bytes.Clone(data) }
func (r oneRecord) Delete(string)                           { clear(r) }

var (
	fields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "name", "string"), tablegen.Column(3, "region", "string")}
	ids    = []int32{1, 2, 3}
)

// decoded returns a manifest of that many files, as it is read from its table.
func decoded(tb testing.TB, files int) *manifest.Manifest {
	tb.Helper()
	table := must(tablegen.Create(tb.TempDir(), tablegen.Config{Fields: fields, Spec: []tablegen.PartitionField{{SourceID: 3, Name: "region", Transform: "identity"}}}))
	var entries []tablegen.File
	for i := range min(files, 40) {
		region := schema.Value{Bytes: []byte{'a' + byte(i/7)}}
		row := tablegen.Row{{Int: int64(i)}, {Bytes: bytes.Repeat([]byte{'x'}, i%12), Null: i%5 == 0}, region}
		entries = append(entries, must(table.WriteData(tablegen.Row{region}, slices.Values([]tablegen.Row{row}))))
	}
	for i := len(entries); i < files; i++ {
		entries = append(entries, entries[i%40])
		entries[i].Path = fmt.Sprintf("/data/%x.parquet", i*i*i)
	}
	must(table.Append(entries...))
	meta := must(metadata.Parse("test", must(os.ReadFile(table.MetadataPath()))))
	read := func(uri string) []byte { return must(os.ReadFile(strings.TrimPrefix(uri, "file://"))) }
	info := &must(manifest.ReadList(tb.Context(), read(meta.Current.ManifestList), memo.Uncounted)).Manifests[0]
	request := manifest.Request{Info: info, Spec: meta.Specs[info.SpecID], Columns: ids, Typed: predicate.Columns(fields), Memory: memo.Uncounted, PlanFor: manifest.Compile}
	return must(manifest.Read(tb.Context(), read(info.Path), request))
}

func readBack(ctx context.Context, blocks oneRecord) (*manifest.Manifest, error) {
	r, err := Open(ctx, blocks, memo.Key{}, memo.Uncounted)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.Manifest, r.Complete(ctx, ids)
}

// describe asks a manifest for all that it knows of its first entries.
func describe(m *manifest.Manifest, most int) string {
	var out strings.Builder
	fmt.Fprintln(&out, m.Entries, m.Length, m.Rows, m.Len())
	tests := must(predicate.Parse("id > 100 AND id = 3 AND name = 'y' AND region < 'c'", predicate.Scope{Fields: fields})).Tests()
	for _, c := range m.Chunks {
		n := min(c.Len, most)
		for i := range n {
			fmt.Fprintln(&out, c.First, string(c.AppendPath(nil, i)), c.Format(i), c.Encrypted(i), c.Columns(i), c.Partition(i).Values(nil))
			for number := manifest.Rows; number <= manifest.FirstRowID; number++ {
				fmt.Fprintln(&out, c.Number(number, i))
			}
		}
		for _, test := range tests {
			if stats := c.Stats(test.Column.ID); stats != nil && c.Len <= most {
				verdicts := make([]predicate.Verdict, n)
				stats.Judge(test, 0, verdicts)
				fmt.Fprintf(&out, "%t %d\n", c.RulesOut(test), verdicts)
			}
		}
	}
	return out.String()
}

func TestARecordGivesItsManifestOrAMiss(t *testing.T) {
	for files, leastBlocks := range map[int]int{1: 1, 40: 1, 6000: 6} {
		m, blocks := decoded(t, files), oneRecord{}
		Write(blocks, memo.Key{}, m)
		if got := must(readBack(t.Context(), blocks)); describe(got, files) != describe(m, files) {
			t.Errorf("%d files read back as others", files)
		}
		if len(blocks) < leastBlocks || leastBlocks == 1 && len(blocks) > 1 {
			t.Errorf("%d files take %d blocks", files, len(blocks))
		}
		for number, block := range blocks {
			lacking, cut := maps.Clone(blocks), maps.Clone(blocks)
			delete(lacking, number)
			cut[number] = block[:len(block)-1]
			for _, damaged := range []oneRecord{lacking, cut} {
				if _, err := readBack(t.Context(), damaged); !errors.Is(err, ErrMiss) {
					t.Errorf("%d files, without all of block %d: got %v", files, number, err)
				}
			}
		}
	}
}

func FuzzRecord(f *testing.F) {
	for _, files := range []int{1, 3, 40} {
		blocks := oneRecord{}
		Write(blocks, memo.Key{}, decoded(f, files))
		f.Add(blocks[0])
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		if m, err := readBack(t.Context(), oneRecord{0: block}); err == nil {
			describe(m, 100)
		} else if !errors.Is(err, ErrMiss) {
			t.Error(err)
		}
	})
}
