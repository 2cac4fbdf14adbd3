package verify_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"
	"github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/process/verify"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/tamper"
)

const sparkTables = "../../../testdata/spark/warehouse/db"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type result struct {
	Table  string
	OK     *bool
	Faults []struct {
		URI, Problem    string
		Snapshots, Refs []string
	}
	LastGood  string `json:"last_good"`
	Unchecked []string
}

// A meddler changes each state of a table on its way out of the catalog.
type meddler struct {
	catalog.Catalog
	meddle func(*catalog.Table)
}

func (m meddler) Load(ctx context.Context, name catalog.Name, previous *catalog.Table) (*catalog.Table, error) {
	table, err := m.Catalog.Load(ctx, name, previous)
	if err == nil && m.meddle != nil {
		m.meddle(table)
	}
	return table, err
}

func run(t *testing.T, dir string, options verify.Options, meddle func(*catalog.Table)) (string, verify.Tables) {
	t.Helper()
	memory := must(cache.New(cache.Options{}))
	defer memory.Close()
	from := must(source.Open(t.Context(), dir, source.Options{}))
	defer from.Catalog.Close()
	from.Catalog = meddler{from.Catalog, meddle}
	options.Cache, options.Progress = memo.Unseal(memory), new(verify.Progress)
	var out strings.Builder
	tables, err := verify.Run(t.Context(), from, dir, options, func(written io.Reader) error {
		_, err := io.Copy(&out, written)
		return err
	})
	check(t, err)
	return out.String(), tables
}

func runJSON(t *testing.T, dir string, options verify.Options, meddle func(*catalog.Table)) (r result) {
	t.Helper()
	options.JSON = true
	text, _ := run(t, dir, options, meddle)
	check(t, json.Unmarshal([]byte(text), &r))
	return r
}

func TestSparksTablesAreWhole(t *testing.T) {
	t.Parallel()
	text, tables := run(t, sparkTables, verify.Options{Deep: true}, nil)
	if want := (verify.Tables{verify.Whole: len(must(os.ReadDir(sparkTables)))}); tables != want {
		t.Errorf("got %v:\n%s", tables, text)
	}
}

// A model is what a table needs, as other libraries read it.
type model struct {
	needers map[string][]string // the snapshots, by path
	kinds   map[string][]string // the paths, by what they hold and their format
	parents map[string]string
	refs    map[string]string
}

func records(path string) (all []tamper.Record) {
	decoder := must(ocf.NewDecoder(bytes.NewReader(must(os.ReadFile(path)))))
	for decoder.HasNext() {
		var record tamper.Record
		if decoder.Decode(&record) == nil {
			all = append(all, record)
		}
	}
	return all
}

func readModel(t *testing.T, dir string) model {
	m := model{map[string][]string{}, map[string][]string{}, map[string]string{}, map[string]string{}}
	version := must(os.ReadFile(dir + "/metadata/version-hint.text"))
	tamper.Metadata(t, fmt.Sprintf("%s/metadata/v%s.metadata.json", dir, version), func(doc tamper.Record) {
		for name, ref := range doc["refs"].(tamper.Record) {
			m.refs[name] = fmt.Sprint(ref.(tamper.Record)["snapshot-id"])
		}
		for _, s := range doc["snapshots"].([]any) {
			s := s.(tamper.Record)
			id := fmt.Sprint(s["snapshot-id"])
			need := func(kind string, uri any) string {
				_, below, _ := strings.Cut(uri.(string), "/db/"+filepath.Base(dir))
				path, kind := dir+below, kind+filepath.Ext(below)
				if m.needers[path] == nil {
					m.kinds[kind] = append(m.kinds[kind], path)
				}
				m.needers[path] = slices.Compact(append(m.needers[path], id))
				return path
			}
			m.parents[id] = fmt.Sprint(s["parent-snapshot-id"])
			for _, info := range records(need("list", s["manifest-list"])) {
				for _, entry := range records(need("manifest", info["manifest_path"])) {
					if file := entry["data_file"].(tamper.Record); entry["status"] != 2 {
						need(fmt.Sprint("content ", file["content"]), file["file_path"])
					}
				}
			}
		}
	})
	return m
}

// alter changes one byte that a checksum or a marker covers.
func alter(path string, file []byte) {
	at := int64(len(file) - 1) // of an Avro file's marker, or the length of an ORC file's postscript
	switch filepath.Ext(path) {
	case ".parquet":
		chunk := must(parquet.OpenFile(bytes.NewReader(file), int64(len(file)))).Metadata().RowGroups[0].Columns[0].MetaData
		at = 4 + chunk.TotalCompressedSize - 1
	case ".puffin":
		at = 4 + 4 + int64(binary.BigEndian.Uint32(file[4:])) // the first vector's checksum
	}
	file[at] ^= 0x55
}

// plant damages a file, and reports whether it takes --deep to see that.
func plant(t *testing.T, random *rand.Rand, path string, alike []string) (needsDeep bool) {
	file := must(os.ReadFile(path))
	other := must(os.ReadFile(alike[random.IntN(len(alike))]))
	switch way := random.IntN(4); {
	case way == 0:
		check(t, os.Remove(path))
		return false
	case way == 1:
		file = file[:random.IntN(len(file))]
	case way == 2 && len(other) != len(file):
		file = other
	default:
		alter(path, file)
		needsDeep = true
	}
	check(t, os.WriteFile(path, file, 0o600))
	return needsDeep
}

func TestEveryPlantedFaultIsFound(t *testing.T) {
	t.Parallel()
	random, planted := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for table := range strings.FieldsSeq(`deletion_vectors equality_deletes maintained mixed_formats orc_files position_deletes schema_evolution upgraded version_1`) {
		dir := filepath.Join(t.TempDir(), table)
		check(t, os.CopyFS(dir, os.DirFS(filepath.Join(sparkTables, table))))
		m := readModel(t, dir)
		for _, kind := range slices.Sorted(maps.Keys(m.kinds)) { // one at a time, since a bad manifest hides its files
			originals, deep := map[string][]byte{}, false
			paths := slices.Clone(m.kinds[kind])
			random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
			bad := min(3, (len(paths)+1)/2)
			for _, path := range paths[:bad] {
				originals[path] = must(os.ReadFile(path))
				deep = plant(t, random, path, append([]string{path}, paths[bad:]...)) || deep
				planted[kind]++
			}
			m.expect(t, runJSON(t, dir, verify.Options{Deep: deep}, nil), paths[:bad])
			for path, file := range originals {
				check(t, os.WriteFile(path, file, 0o600))
			}
		}
	}
	if len(planted) < 8 {
		t.Errorf("only these kinds of file were damaged: %v", planted)
	}
}

func (m model) expect(t *testing.T, got result, bad []string) {
	t.Helper()
	spoilt := map[string]bool{}
	var found []string
	for _, f := range got.Faults {
		found = append(found, f.URI)
		var refs []string
		for _, name := range slices.Sorted(maps.Keys(m.refs)) {
			if slices.Contains(m.needers[f.URI], m.refs[name]) {
				refs = append(refs, name)
			}
		}
		if !slices.Equal(f.Snapshots, m.needers[f.URI]) || !slices.Equal(f.Refs, refs) {
			t.Errorf("got %+v, want the snapshots %v and the refs %v", f, m.needers[f.URI], refs)
		}
		for _, id := range f.Snapshots {
			spoilt[id] = true
		}
	}
	good := m.refs["main"]
	for spoilt[good] {
		good = m.parents[good]
	}
	if m.parents[good] == "" {
		good = ""
	}
	slices.Sort(found)
	if !slices.Equal(found, slices.Sorted(slices.Values(bad))) || got.LastGood != good || got.OK == nil || *got.OK {
		t.Errorf("got %+v\nwant %q, and %q as the last good one", got, bad, good)
	}
}

// A history is a table of three appends, each of one file.
type history struct {
	*tablegen.Table
	files     []tablegen.File
	snapshots []int64
}

func newHistory(t *testing.T) (h history) {
	h.Table = must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "id", "long")}}))
	for id := range int64(3) {
		file := must(h.WriteData(nil, slices.Values([]tablegen.Row{{{Int: 1 + id}}})))
		h.files, h.snapshots = append(h.files, file), append(h.snapshots, must(h.Append(file)))
	}
	return h
}

func expectText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestBoundsShowAFileOfTheSameSize(t *testing.T) {
	h := newHistory(t)
	var other tablegen.File
	for id := int64(10); other.Size != h.files[1].Size; id++ {
		other = must(h.WriteData(nil, slices.Values([]tablegen.Row{{{Int: id}}})))
	}
	check(t, os.Rename(other.Path, h.files[1].Path))
	text, _ := run(t, h.Dir(), verify.Options{}, nil)
	expectText(t, text, "whole  ")
	text, _ = run(t, h.Dir(), verify.Options{Deep: true}, nil)
	expectText(t, text, "DAMAGED", "in 2 of 3 snapshots, the current one included", h.files[1].Path, "id has a value above", "(main)", "the 2 commits since",
		fmt.Sprintf("rollback_to_snapshot(table => 'db.table', snapshot_id => %d)", h.snapshots[0]))
	text, _ = run(t, h.Dir(), verify.Options{Deep: true, Snapshot: "current^^"}, nil)
	expectText(t, text, "whole  ", "1 snapshot, 3 files")
}

// A refuser fails to open the files that have that text in their names.
type refuser struct {
	storage.Store
	text string
	err  error
}

func (r refuser) Open(ctx context.Context, uri string) (storage.File, error) {
	if strings.Contains(uri, r.text) {
		return nil, r.err
	}
	return r.Store.Open(ctx, uri)
}

func TestAFailingStoreIsNoDamage(t *testing.T) {
	h := newHistory(t)
	for _, err := range []error{fault.Denied("no entry"), fault.Transient("down"), errors.New("odd")} {
		for _, text := range []string{h.files[2].Path, "snap-", "-m0"} {
			got := runJSON(t, h.Dir(), verify.Options{}, func(table *catalog.Table) { table.Store = refuser{table.Store, text, err} })
			if got.OK != nil || len(got.Faults) > 0 || !slices.Contains(got.Unchecked, err.Error()) || got.LastGood == fmt.Sprint(h.snapshots[2]) {
				t.Errorf("%v on %s gave %+v", err, text, got)
			}
		}
	}
}

func TestWhatExpiresMeanwhileIsNoDamage(t *testing.T) {
	h := newHistory(t)
	must(h.Commit(tablegen.Commit{Remove: h.files[:1]}))
	expiring := h.snapshots
	got := runJSON(t, h.Dir(), verify.Options{}, func(*catalog.Table) {
		check(t, h.Expire(expiring...))
		expiring = nil
	})
	if got.OK == nil || !*got.OK {
		t.Errorf("got %+v", got)
	}
}

func TestManyFaultsFitAScreen(t *testing.T) {
	h := newHistory(t)
	var absent []tablegen.File
	for i := range 10_000 {
		absent = append(absent, tablegen.File{Path: fmt.Sprint(h.Dir(), "/data/", i), Rows: 1, Size: 1})
	}
	must(h.Append(absent...))
	text, _ := run(t, h.Dir(), verify.Options{}, nil)
	expectText(t, text, "10,000 of 10,011 files bad", "9,997 more", "10,000 data files missing")
	if got := runJSON(t, h.Dir(), verify.Options{}, nil); strings.Count(text, "\n") > 24 || len(got.Faults) != len(absent) {
		t.Errorf("got %d faults in JSON, and:\n%s", len(got.Faults), text)
	}
}

func TestDamagedStatisticsNeedNoRollback(t *testing.T) {
	h := newHistory(t)
	puffin := must(h.WriteVector(h.files[0], 0))
	check(t, os.WriteFile(h.MetadataPath(), tamper.Metadata(t, h.MetadataPath(), func(doc tamper.Record) {
		doc["statistics"] = []tamper.Record{{"snapshot-id": h.snapshots[2], "statistics-path": puffin.Path, "file-size-in-bytes": puffin.Size}}
		doc["partition-statistics"] = []tamper.Record{{"snapshot-id": h.snapshots[2], "statistics-path": h.Dir() + "/partitions.parquet"}}
	}), 0o600))
	check(t, os.WriteFile(h.Dir()+"/partitions.parquet", must(os.ReadFile(h.files[0].Path)), 0o600))
	text, _ := run(t, h.Dir(), verify.Options{Deep: true}, nil)
	expectText(t, text, "whole  ", "11 files")

	check(t, os.WriteFile(puffin.Path, make([]byte, puffin.Size), 0o600))
	check(t, os.Truncate(h.Dir()+"/partitions.parquet", 20))
	text, _ = run(t, h.Dir(), verify.Options{Deep: true}, nil)
	expectText(t, text, "2 statistics files altered", "statistics file, altered", "has all its rows")
}

func TestADamagedMetadataFileStopsNoOtherTable(t *testing.T) {
	warehouse := t.TempDir()
	for _, name := range []string{"a", "b"} {
		check(t, os.CopyFS(filepath.Join(warehouse, name), os.DirFS(newHistory(t).Dir())))
	}
	check(t, os.Truncate(warehouse+"/a/metadata/v4.metadata.json", 100))
	text, tables := run(t, warehouse, verify.Options{}, nil)
	expectText(t, text, "DAMAGED  a: its metadata", "  "+warehouse+"/a/metadata/v4.metadata.json\n", "whole    b")
	if tables != (verify.Tables{verify.Whole: 1, verify.Damaged: 1}) {
		t.Errorf("got %v", tables)
	}
}
