package rewrite

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
)

type event struct {
	ID     int64   `parquet:"id,delta,optional,id(1)"`
	First  string  `parquet:"first,plain,optional,id(2)"`
	Second string  `parquet:"second,plain,optional,id(3)"`
	User   string  `parquet:"user,dict,optional,id(4)"`
	Score  float64 `parquet:"score,split,optional,id(5)"`
}

const eventsPerGroup = 50_000

var eventColumns = columns("1 id long", "2 first string", "3 second string", "4 user string", "5 score double")

// events are two row groups of 4 MB. Each user has about two rows of a group.
var events = sync.OnceValues(func() ([]event, []byte) {
	r, rows := rand.New(rand.NewPCG(1, 1)), make([]event, 2*eventsPerGroup)
	text := func() string {
		return fmt.Sprintf("%016x%016x%016x%016x", r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64())
	}
	for i := range rows {
		rows[i] = event{int64(i + 1), text(), text(), fmt.Sprint("user-", r.IntN(eventsPerGroup/2)), 1 + r.Float64()}
	}
	var out bytes.Buffer
	if err := peer.Write(&out, rows, peer.Compression(&peer.Zstd), peer.MaxRowsPerRowGroup(eventsPerGroup), peer.PageBufferSize(64<<10)); err != nil {
		panic(err)
	}
	return rows, out.Bytes()
})

func everyNth(step int64) (positions []int64) {
	for row := int64(0); row < 2*eventsPerGroup; row += step {
		positions = append(positions, row)
	}
	return positions
}

// eventsWithout returns the file with those rows deleted, and the rows that are left.
func eventsWithout(t *testing.T, positions ...int64) (*scan.File, []event) {
	rows, data := events()
	file := describe(t, data)
	deleteRows(t, file, positions...)
	return file, slices.DeleteFunc(slices.Clone(rows), func(e event) bool {
		_, found := slices.BinarySearch(positions, e.ID-1)
		return found
	})
}

// A meter counts what is asked of one file in a store.
type meter struct {
	storage.Store
	path         string
	opens, bytes atomic.Int64
}

type meteredFile struct {
	storage.File
	*meter
}

func metered(table *scan.Table, file *scan.File) *meter {
	m := &meter{Store: table.Store, path: file.Path}
	table.Store = m
	return m
}

func (m *meter) Open(ctx context.Context, path string) (storage.File, error) {
	f, err := m.Store.Open(ctx, path)
	if err != nil || path != m.path {
		return f, err
	}
	m.opens.Add(1)
	return meteredFile{f, m}, nil
}

func (f meteredFile) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	f.bytes.Add(int64(len(p)))
	return f.File.ReadAt(ctx, p, offset)
}

func useCache(t *testing.T, table *scan.Table, options cache.Options) *scan.Table {
	c, err := cache.New(options)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	table.Cache = memo.Unseal(c)
	return table
}

type readerAt struct {
	*testing.T
	storage.File
}

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	return r.File.ReadAt(r.Context(), p, offset)
}

// openServed returns a served file with the range of each chunk of its first row group.
func openServed(t *testing.T, table *scan.Table, file *scan.File) (storage.File, []storage.Range) {
	f, err := Open(t.Context(), table, file, Size(table, file))
	check(t, err)
	t.Cleanup(func() { f.Close() })
	footer, err := peer.OpenFile(readerAt{t, f}, f.Size(), peer.SkipMagicBytes(true))
	check(t, err)
	var chunks []storage.Range
	for _, c := range footer.Metadata().RowGroups[0].Columns {
		chunks = append(chunks, storage.Range{Start: c.MetaData.DataPageOffset, End: c.MetaData.DataPageOffset + c.MetaData.TotalCompressedSize})
	}
	return f, chunks
}

func TestAReadCostsOnlyTheChunksThatItTouches(t *testing.T) {
	t.Parallel()
	file, _ := eventsWithout(t, everyNth(100)...)
	table := newTable(t, eventColumns)
	m := metered(table, file)
	f, chunks := openServed(t, table, file)
	_, err := f.ReadAt(t.Context(), make([]byte, 128<<10), f.Size()-128<<10)
	check(t, err)
	if read, built := m.bytes.Load(), table.Metrics.Counter(metrics.SlotsBuilt).Load(); read > file.Size/50 || built > 0 {
		t.Errorf("the footer cost %d of %d bytes, and %d slots", read, file.Size, built)
	}

	// As the kernel would read the second column: from the start of a page, and on past the end.
	start, end := chunks[1].Start&^4095, chunks[1].End+256<<10
	_, err = f.ReadAt(t.Context(), make([]byte, end-start), start)
	check(t, err)
	stored := file.Size / 5
	if read := m.bytes.Load(); read < stored || read > stored+stored/2 {
		t.Errorf("a chunk of about %d bytes cost %d", stored, read)
	}

	before := m.bytes.Load()
	openServed(t, table, file)
	if opens, read := m.opens.Load(), m.bytes.Load()-before; opens != 2 || read > 100 {
		t.Errorf("two opens opened the stored file %d times, and the second read %d bytes", opens, read)
	}
}

func TestAReaderOfAWholeRowGroupHasTheNextBuiltAhead(t *testing.T) {
	t.Parallel()
	file, _ := eventsWithout(t, everyNth(100)...)
	table := newTable(t, eventColumns)
	f, chunks := openServed(t, table, file)
	_, err := f.ReadAt(t.Context(), make([]byte, chunks[len(chunks)-1].End), 0)
	check(t, err)
	for deadline := time.Now().Add(time.Minute); f.(storage.Lazy).Ready(0, f.Size()) < f.Size(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("only %d of %d bytes were built", f.(storage.Lazy).Ready(0, f.Size()), f.Size())
		}
	}
}

func TestAFewDeletedRowsCostAFewPages(t *testing.T) {
	t.Parallel()
	file, want := eventsWithout(t, 20_000, 70_000)
	c, err := cache.New(cache.Options{})
	check(t, err)
	defer c.Close()
	table := newTable(t, eventColumns)
	table.Cache = memo.Unseal(c)
	wantRows(t, serve(t, table, file), want)
	if built := c.Counters()["cache_built_memory_bytes"]; built == 0 || built > file.Size/8 {
		t.Errorf("%d new bytes for a file of %d", built, file.Size)
	}
}

func TestBytesDependNeitherOnTheOrderOfReadsNorOnTheCache(t *testing.T) {
	t.Parallel()
	file, rows := eventsWithout(t, everyNth(37)...)
	want := serve(t, newTable(t, eventColumns), file)
	wantRows(t, want, rows)

	// The file is several times what this cache can hold.
	f, _ := openServed(t, useCache(t, newTable(t, eventColumns), cache.Options{MaxMemory: 8 << 20, MaxDiskSize: 4 << 20}), file)
	const step = 700_001
	got := make([]byte, f.Size())
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(got)/step + 1) {
		_, err := f.ReadAt(t.Context(), got[i*step:min((i+1)*step, len(got))], int64(i*step))
		check(t, err)
	}
	if !bytes.Equal(got, want) {
		t.Error("the bytes differ")
	}
	for _, hole := range f.(storage.Sparse).Holes() {
		if bytes.Count(got[hole.Start:hole.End], []byte{0}) != int(hole.End-hole.Start) {
			t.Errorf("the hole %v holds data", hole)
		}
	}

	// Segments on disk outlive a release, so other bytes need another Edition.
	const version, digest = 3, "cd3bcb646299a782"
	if got := fmt.Sprintf("%.8x", sha256.Sum256(want)); got != digest || Edition != version {
		t.Errorf("version %d builds bytes with the digest %s: raise Edition if they have changed, and note both here", Edition, got)
	}
}

func TestNothingOfADeletedRowIsLeft(t *testing.T) {
	t.Parallel()
	file, rows := eventsWithout(t, everyNth(3)...)
	served := openPeer(t, serve(t, newTable(t, eventColumns), file))
	group := served.RowGroups()[0]
	users := map[string]bool{}
	for _, row := range rows[:group.NumRows()] {
		users[row.User] = true
	}
	pages := group.ColumnChunks()[3].Pages()
	defer pages.Close()
	page, err := pages.ReadPage()
	check(t, err)
	if got := page.Dictionary().Len(); got != len(users) {
		t.Errorf("the dictionary has %d values, and the live rows %d", got, len(users))
	}
	for _, c := range served.Metadata().RowGroups[0].Columns[1:] {
		if stats := c.MetaData.Statistics; stats.MinValue != nil || stats.MaxValue != nil || stats.Min != nil || stats.Max != nil {
			t.Errorf("%v has bounds that no one has checked: %v", c.MetaData.PathInSchema, stats)
		}
	}
}

func TestBuiltChunksSurviveARemountAndACommit(t *testing.T) {
	t.Parallel()
	file, _ := eventsWithout(t, 5, eventsPerGroup+5)
	dir := t.TempDir()
	mount := func(chunks int64) []byte {
		table := useCache(t, newTable(t, eventColumns), cache.Options{Dir: dir})
		data := serve(t, table, file)
		wantEncoded(t, table, chunks)
		return data
	}
	if !bytes.Equal(mount(10), mount(0)) {
		t.Error("the kept chunks are other bytes")
	}
	deleteRows(t, file, eventsPerGroup+6)
	_, want := eventsWithout(t, 5, eventsPerGroup+5, eventsPerGroup+6)
	wantRows(t, mount(5), want)
}

func TestDamageInASlotFailsTheReadsOfThatChunk(t *testing.T) {
	t.Parallel()
	file, _ := eventsWithout(t, everyNth(100)...)
	_, data := events()
	data = bytes.Clone(data)
	data[openPeer(t, data).Metadata().RowGroups[0].Columns[2].MetaData.DataPageOffset+1<<20] ^= 1
	check(t, os.WriteFile(file.Path, data, 0o600))
	f, chunks := openServed(t, newTable(t, eventColumns), file)
	for i, chunk := range chunks {
		_, err := f.ReadAt(t.Context(), make([]byte, 100), chunk.End-100)
		if i == 2 && !errors.Is(err, fault.ErrCorrupt) || i != 2 && err != nil {
			t.Errorf("the end of chunk %d gave %v", i, err)
		}
	}
}

func TestOpenExactServesSomeColumnsWithNoPadding(t *testing.T) {
	type place struct {
		Country *string `parquet:"country,id(3)"`
		Address *string `parquet:"address,id(4)"`
	}
	type visit struct {
		ID    *int32 `parquet:"id,id(1)"`
		Place *place `parquet:"place,id(2)"`
	}
	type country struct {
		Country *string `parquet:"country"`
	}
	type narrow struct {
		Place *country `parquet:"place"`
	}
	table := newTable(t, columns("1 id int", "2 place "+structOf("3 country string", "4 address string")))
	file := store(t, []visit{{nil, &place{new("NL"), new("a secret")}}, {}, {nil, &place{}}}, peer.Compression(&peer.Uncompressed))
	wanted := table.Schema.Fields[1]
	wanted.Type.Fields = wanted.Type.Fields[:1]
	want := []narrow{{&country{new("NL")}}, {}, {&country{}}}
	for deleted := range 2 {
		f, err := OpenExact(t.Context(), table, file, []schema.Field{wanted})
		check(t, err)
		data := contents(t, f)
		wantRows(t, data, want[:len(want)-deleted])
		wantEncoded(t, table, int64(deleted))
		if holes := f.(storage.Sparse).Holes(); len(holes) > 0 || bytes.Contains(data, []byte("secret")) {
			t.Errorf("it has the holes %v, or the other field: %q", holes, data)
		}
		f.Close()
		deleteRows(t, file, 2)
	}
}
