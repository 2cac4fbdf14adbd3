package snapshotview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/tamper"
)

// A history is a table that changes at random, behind a REST catalog that can be renamed and go down.
type history struct {
	t      *testing.T
	random *rand.Rand
	table  *tablegen.Table
	fields []schema.Field
	files  []tablegen.File
	ids    []int64 // of all snapshots, expired ones too
	nextID int64

	cacheDir                 string
	indexHits, damagedBlocks int64

	mu         sync.Mutex
	name       string
	properties tamper.Record
	down       bool
}

func (h *history) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch route := r.URL.Path; {
	case route == "/v1/config":
		fmt.Fprint(w, "{}")
	case h.down:
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusServiceUnavailable)
	case route == "/v1/namespaces/db":
		fmt.Fprint(w, `{"namespace": ["db"]}`)
	case route == "/v1/namespaces/db/tables/"+h.name:
		metadata := tamper.Metadata(h.t, h.table.MetadataPath(), func(m tamper.Record) { m["properties"] = h.properties })
		fmt.Fprintf(w, `{"metadata": %s}`, metadata)
	default:
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"error": {"type": "NoSuchTableException", "code": 404, "message": "no such table"}}`)
	}
}

func (h *history) commit(c tablegen.Commit) { h.ids = append(h.ids, must(h.table.Commit(c))) }

func (h *history) newFile() []tablegen.File {
	var rows []tablegen.Row
	for range 3 {
		h.nextID++
		rows = append(rows, slices.Repeat(tablegen.Row{{Int: h.nextID}}, len(h.fields)))
	}
	h.files = append(h.files, must(h.table.WriteData(nil, slices.Values(rows))))
	return h.files[len(h.files)-1:]
}

func (h *history) appendRows() { h.commit(tablegen.Commit{Add: h.newFile()}) }

// importFile adds a file with no field ids, whose meaning is the name mapping's to say.
func (h *history) importFile() {
	type imported struct{ ID, Left, Right int64 }
	var out bytes.Buffer
	check(h.t, parquet.Write(&out, []imported{{1000, 7, 8}}))
	file := tablegen.File{Path: h.table.Dir() + "/imported.parquet", Rows: 1, Size: int64(out.Len())}
	check(h.t, os.WriteFile(file.Path, out.Bytes(), 0o600))
	h.commit(tablegen.Commit{Add: []tablegen.File{file}})
}

func (h *history) setMapping() {
	const mapping = `[{"field-id": 1, "names": ["ID"]}, {"field-id": 2, "names": [%q]}]`
	h.properties["schema.name-mapping.default"] = fmt.Sprintf(mapping, []string{"Left", "Right", "Neither"}[h.random.IntN(3)])
}

// change takes one random step.
func (h *history) change() {
	switch h.random.IntN(9) {
	case 0:
		h.appendRows()
	case 1:
		file := h.files[h.random.IntN(len(h.files))]
		h.commit(tablegen.Commit{Add: []tablegen.File{must(h.table.WritePositionDeletes(file, h.random.Int64N(3)))}})
	case 2:
		key := slices.Values([]tablegen.Row{{{Int: h.random.Int64N(h.nextID)}}})
		h.commit(tablegen.Commit{Add: []tablegen.File{must(h.table.WriteEqualityDeletes(nil, h.fields[:1], key))}})
	case 3:
		h.fields = append(slices.Clone(h.fields), tablegen.Column(int32(len(h.fields)+1), fmt.Sprint("added", len(h.fields)), "long"))
		h.fields[1].Name = fmt.Sprint("renamed", len(h.fields))
		check(h.t, h.table.SetSchema(h.fields))
	case 4, 5:
		h.setMapping()
	case 6:
		h.properties["write.target-file-size-bytes"] = fmt.Sprint(1 << h.random.IntN(30))
	case 7:
		h.name = fmt.Sprint("t", h.random.IntN(3))
	case 8:
		_ = h.table.Expire(h.ids[h.random.IntN(len(h.ids)-1)]) // it may have expired already
	}
}

// questions are paths into the table, some of which no longer exist.
func (h *history) questions() []string {
	pinned := func() string { return fmt.Sprint(h.ids[h.random.IntN(len(h.ids))]) }
	views := []string{"current", "snapshots/" + pinned(), "snapshots/" + fmt.Sprint(h.ids[1]), "diff/" + pinned() + "..current/added"}
	paths := []string{"history.tsv", "health.txt", "metadata.json", "snapshots", "changes/latest/export.csv", "changes/" + pinned() + "..current/key.id/rows.csv"}
	paths = append(paths, "storage.txt", "storage.json", "unreferenced.tsv")
	for _, name := range []string{"", "rows.csv", "schema.txt", "hits.tsv", "where.id.gt.2/hits.tsv", "where.id.gt.2/export.csv"} {
		paths = append(paths, path.Join("retained", name))
	}
	for _, view := range views {
		view += []string{"", "", "/where.id.gt.2", "/where=id>=3", "/raw", "/shard.0-of-2"}[h.random.IntN(6)]
		for _, name := range []string{"", "rows.csv", "export.csv", "export.parquet", "count.txt", "plan.txt", "files.jsonl", "schema.txt", "log.tsv", "csv", "select.id/limit.2/export.csv"} {
			paths = append(paths, path.Join(view, name))
		}
	}
	return paths
}

// answer describes all that a path gives: sizes, times and bytes, or else that it fails.
func answer(f *FS, name string) (string, error) {
	info, err := f.Stat(name)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		text, err := fs.ReadFile(f, name)
		return fmt.Sprintf("%d bytes, %v: %q", info.Size(), info.ModTime(), text), err
	}
	list, err := fs.ReadDir(f, name)
	var all []string
	for _, e := range list {
		text := ""
		if !e.IsDir() && err == nil {
			text, err = answer(f, name+"/"+e.Name())
		}
		all = append(all, e.Name()+" "+text)
	}
	return strings.Join(all, "\n"), err
}

// newHistory starts with one commit, and returns the options that open its catalog.
func newHistory(t *testing.T, seed uint64) (*history, Options) {
	h := &history{t: t, random: rand.New(rand.NewPCG(seed, 0)), name: "t0", properties: tamper.Record{}, cacheDir: t.TempDir()}
	h.fields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "v", "long")}
	h.table = must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: h.fields}))
	h.setMapping()
	h.appendRows()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return h, Options{Refresh: time.Nanosecond, AllowPaths: []string{h.table.Dir()}, Properties: map[string]string{"type": "rest", "uri": server.URL}}
}

func TestAWarmTreeAnswersAsANewOne(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h, options := newHistory(t, seed)
			h.importFile()
			shared := options
			shared.Cache = must(cache.New(cache.Options{MaxMemory: []int64{0, 200_000}[seed%2], Dir: []string{"", h.cacheDir}[seed/2]}))
			defer shared.Cache.Close()
			warm := open(t, "c:db", shared)
			for step := range 8 {
				if step == 5 && seed == 0 {
					h.outage(warm)
				}
				h.locked(h.change)
				h.damageCache()
				h.compare(warm, options, shared, h.questions())
			}
			if h.indexHits == 0 || h.damagedBlocks == 0 {
				t.Errorf("the index served %d manifests, and %d of its blocks were found damaged", h.indexHits, h.damagedBlocks)
			}
		})
	}
}

// rewrites are the changes after which a name or an id means something else. Each needs two commits on the current one's line.
func (h *history) rewrites() map[string]func() {
	last := func(n int) int64 { return h.ids[len(h.ids)-n] }
	withV := func(name, kind string) []schema.Field {
		h.fields = []schema.Field{h.fields[0], tablegen.Column(2, name, kind)}
		return h.fields
	}
	replace := func() { h.ids = append(h.ids, must(h.table.Replace(h.newFile()...))) }
	return map[string]func(){
		"a snapshot's id is used again": func() { must(h.table.Redo(tablegen.Commit{Add: h.newFile()})) },
		"and so is its parent's": func() {
			check(h.t, errors.Join(h.table.Branch("main", last(2)), h.table.Forget(last(1))))
			must(h.table.Redo(tablegen.Commit{Add: h.newFile()}))
			must(h.table.Commit(tablegen.Commit{ID: last(1), Add: h.newFile()}))
		},
		"a schema's id is used again": func() {
			check(h.t, h.table.RedoSchema(withV(h.fields[1].Name+"x", h.fields[1].Type.String())))
		},
		"PyIceberg expires the parent": func() { check(h.t, h.table.Forget(last(2))) },
		"it is rolled back":            func() { check(h.t, h.table.Branch("main", last(2))) },
		"it is replaced":               replace,
		"it is replaced with another type": func() {
			check(h.t, h.table.SetSchema(withV("v", "timestamp")))
			replace()
		},
		"it is dropped, and made again with the same ids": func() {
			for _, folder := range must(filepath.Glob(h.table.Dir() + "/*")) { // the directory itself is the allowed one
				check(h.t, os.RemoveAll(folder))
			}
			h.table = must(tablegen.Create(h.table.Dir(), tablegen.Config{Fields: h.fields}))
			for _, id := range []int64{last(2), last(1)} {
				must(h.table.Commit(tablegen.Commit{ID: id, Add: h.newFile()}))
			}
		},
	}
}

func TestAWarmTreeAnswersAsANewOneWhenThePastIsRewritten(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h, options := newHistory(t, seed)
			shared := options
			shared.Cache = must(cache.New(cache.Options{Dir: h.cacheDir}))
			defer shared.Cache.Close()
			warm, rewrites := open(t, "c:db", shared), h.rewrites()
			names := slices.Sorted(maps.Keys(rewrites))
			for _, i := range h.random.Perm(len(names)) {
				h.locked(func() { h.appendRows(); h.appendRows() })
				questions := h.questionsOnTheLastCommits()
				h.compare(warm, options, shared, questions)
				t.Log(names[i])
				h.locked(rewrites[names[i]])
				_, _ = warm.Stat(h.name + "/current") // the one ESTALE of a table that was made again
				h.compare(warm, options, shared, questions)
			}
		})
	}
}

func (h *history) locked(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *history) questionsOnTheLastCommits() []string {
	parent, last := h.ids[len(h.ids)-2], h.ids[len(h.ids)-1]
	paths := []string{"history.tsv", "retained/where.id.gt.2/hits.tsv", "retained/select.id/export.csv", "current/csv", "current/schema.sql", "current/log.tsv"}
	for _, view := range []string{"current", fmt.Sprint("snapshots/", last), "appended/latest", "appended/..current", "diff/latest/removed"} {
		paths = append(paths, view, view+"/rows.csv", view+"/where.id.gt.2/count.txt", view+"/files.txt")
	}
	for _, changes := range []string{"latest", fmt.Sprint(parent, "..", last), "..current/by-commit"} {
		paths = append(paths, "changes/"+changes+"/export.csv", "changes/"+changes+"/summary.txt")
	}
	return paths
}

// outage has the tree look at the table while the catalog is down.
func (h *history) outage(warm testFS) {
	setDown := func(down bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.down = down
	}
	setDown(true)
	defer setDown(false)
	must(warm.ReadLink(h.name + "/current")) // served from the last state
	for failed := false; !failed; time.Sleep(10 * time.Millisecond) {
		var stats struct {
			Tables map[string]struct{ Error string }
		}
		check(h.t, json.Unmarshal([]byte(warm.text(".icebergfs/stats.json")), &stats))
		failed = stats.Tables[h.name].Error != ""
	}
}

// damageCache leaves some files of the disk cache as a crash or a bad disk would.
func (h *history) damageCache() {
	for _, name := range must(filepath.Glob(h.cacheDir + "/*/?/*")) {
		data := must(os.ReadFile(name))
		if len(data) == 0 {
			continue
		}
		switch at := h.random.IntN(len(data)); h.random.IntN(8) {
		case 0:
			data[at] ^= 1 << h.random.IntN(8)
		case 1:
			data = data[:at]
		case 2:
			clear(data[:at])
		}
		check(h.t, os.WriteFile(name, data, 0o600))
	}
}

func (h *history) compare(warm testFS, alone, shared Options, questions []string) {
	fresh, neighbour := must(Open(h.t.Context(), "c:db", alone)), must(Open(h.t.Context(), "c:db", shared))
	defer fresh.Close()
	for _, question := range questions[:len(questions)/2] {
		_, _ = answer(neighbour, h.name+"/"+question) // fills the cache, and goes
	}
	check(h.t, neighbour.Close())
	// A command that finds only what earlier ones left on disk.
	alone.Cache, alone.OneShot = must(cache.New(cache.Options{Dir: h.cacheDir})), true
	defer alone.Cache.Close()
	command := testFS{FS: must(Open(h.t.Context(), "c:db", alone)), t: h.t}
	defer command.Close()
	answered := 0
	for _, question := range questions {
		name := h.name + "/" + question
		want, wantErr := answer(fresh, name)
		for kind, tree := range map[string]testFS{"warm": warm, "indexed": command} {
			if got, err := answer(tree.FS, name); (err == nil) != (wantErr == nil) || err == nil && got != want {
				h.t.Fatalf("%s\n%s: %.900s, %v\nfresh: %.900s, %v", name, kind, got, err, want, wantErr)
			}
		}
		if wantErr == nil {
			answered++
		}
	}
	h.indexHits += command.counter("index_hits")
	h.damagedBlocks += alone.Cache.Counters()["cache_disk_damaged"]
	if answered < 10 {
		h.t.Fatalf("only %d paths could be read", answered)
	}
}

func TestAConfinedTreeLearnsNothingFromASharedCache(t *testing.T) {
	table := newOrders(t.TempDir())
	file := writeOrders(table, "eu", 1)
	outside := t.TempDir() + "/secret.parquet"
	check(t, os.Rename(file.Path, outside))
	file.Path = outside
	must(table.Append(file))
	shared := must(cache.New(cache.Options{}))
	defer shared.Close()
	trusted, confined := open(t, table.Dir(), Options{Cache: shared}), open(t, table.Dir(), Options{Cache: shared, Confined: true})
	for _, name := range []string{"rows.csv", "export.csv", "current/" + trusted.names("current")[0]} {
		trusted.text(name)
		if _, err := fs.ReadFile(confined, name); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPredicatesThatPrintAlikeAreKeptApart(t *testing.T) {
	const hour = int64(time.Hour / time.Microsecond)
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "t", "time")}}))
	must(table.Append(must(table.WriteData(nil, slices.Values([]tablegen.Row{{{Int: hour}}, {{Int: 2 * hour}}})))))
	f := open(t, table.Dir())
	f.expect("where=t<00:00:00/count.txt", "0\n")
	f.expect("where=t<23:59:59.9999999/count.txt", "2\n")
}
