//go:build integration

package e2e_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

// A plannedLake is the Spark tables in Apache's REST adapter, behind a proxy that plays the catalog's policies.
type plannedLake struct {
	upstream, set, warehouse string
}

// A policy changes the catalog's answers: in each pair, the first text becomes the second.
type policy = []string

var plansItself = policy{`"metadata-location"`, `"config":{"scan-planning-mode":"server"},"metadata-location"`}

// mount returns a function that changes the policy, with no commit.
func (l plannedLake) mount(t *testing.T, first policy, flags ...string) (*mounttest.Mounted, func(policy)) {
	var inForce atomic.Pointer[strings.Replacer]
	enact := func(p policy) {
		inForce.Store(strings.NewReplacer(append(policy{"file:/warehouse", "file:" + l.warehouse}, p...)...))
	}
	enact(first)
	proxy := rewritingProxy(t, l.upstream, func(body string) string { return inForce.Load().Replace(body) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("If-None-Match") // the adapter's ETag knows nothing of the policy
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return mounttest.Mount(t, "prod:", append(flags, "-p", "uri="+server.URL, "--allow-path", l.warehouse)...), enact
}

func TestTablesThatAServerPlans(t *testing.T) {
	t.Parallel()
	root := servertest.Root(t)
	l := plannedLake{set: filepath.Join(root, "testdata", "spark"), warehouse: t.TempDir()}
	if err := os.CopyFS(l.warehouse, os.DirFS(filepath.Join(l.set, "warehouse"))); err != nil {
		t.Fatal(err)
	}
	servertest.Run(t, servertest.Python(t, filepath.Join("testdata", "move_deletes.py"), l.warehouse))
	writeInPlace(t, filepath.Join(l.warehouse, "db", "in_place"))
	l.upstream = servertest.Planning(t, l.warehouse).URI

	t.Run("give Spark's rows", func(t *testing.T) {
		m, _ := l.mount(t, plansItself)
		check := filepath.Join(root, "scripts", "conformance", "check.py")
		t.Log(servertest.Run(t, servertest.Python(t, check, l.set, m.Dir, "--checks", "rows,parts", "--skip", "version_1")))
		// The adapter breaks off in the middle of its answer for that table, with the status 200.
		if text, err := os.ReadFile(m.Path("db/version_1/count.txt")); !errors.Is(err, syscall.EIO) {
			t.Errorf("half a plan gave %q, %v", text, err)
		}
	})
	t.Run("under a policy that changes", l.followPolicy)
	t.Run("and nothing more", l.refuseWhatIsStored)
	t.Run("a view gives its SQL", func(t *testing.T) {
		m, _ := l.mount(t, nil)
		_, err := os.ReadDir(m.Path("db/big_sales"))
		if !strings.Contains(catalogListing(t, m.Path("db")), "big_sales") || !errors.Is(err, syscall.ENOTSUP) ||
			!strings.Contains(m.Read(t, ".icebergfs/errors.log"), "SELECT id FROM sales WHERE amount > 100") {
			t.Errorf("got %v, and the log %s", err, m.Read(t, ".icebergfs/errors.log"))
		}
	})
}

// writeInPlace writes a table that can also be read with no plan, since its manifests name its files where they are.
func writeInPlace(t *testing.T, dir string) {
	table, err := tablegen.Create(dir, tablegen.Config{Fields: upsertedFields})
	if err != nil {
		t.Fatal(err)
	}
	var rows []tablegen.Row
	for id := range int64(100) {
		rows = append(rows, tablegen.Row{{Int: id}, {Int: -id}})
	}
	file, writeErr := table.WriteData(nil, slices.Values(rows))
	deletes, deleteErr := table.WritePositionDeletes(file, 3, 70)
	if _, err := table.Append(file, deletes); errors.Join(writeErr, deleteErr, err) != nil {
		t.Fatal(writeErr, deleteErr, err)
	}
}

// rowPolicy plans with a residual for every file.
func rowPolicy(residual string) policy {
	return append(policy{`"residual-filter":true`, `"residual-filter":` + residual}, plansItself...)
}

// rowsIn reads a view in each form. The kernel keeps the names and the pages from one call to the next.
func rowsIn(view string) (counts [4]int, err error) {
	parts, err := filepath.Glob(view + "/jsonl/*")
	for i, files := range [][]string{{view + "/count.txt"}, {view + "/rows.jsonl"}, {view + "/export.jsonl"}, parts} {
		for _, file := range files {
			text, readErr := os.ReadFile(file)
			n, notANumber := strconv.Atoi(strings.TrimSpace(string(text)))
			if notANumber != nil {
				n = strings.Count(string(text), "\n")
			}
			counts[i], err = counts[i]+n, errors.Join(err, readErr)
		}
	}
	return counts, err
}

func (l plannedLake) followPolicy(t *testing.T) {
	const refresh = 200 * time.Millisecond
	m, enact := l.mount(t, nil, "--refresh", refresh.String())
	view, err := filepath.EvalSymlinks(m.Path("db/in_place/current"))
	if err != nil {
		t.Fatal(err)
	}
	all, _ := rowsIn(view)
	few, _ := rowsIn(view + "/where.id.lt.50")
	stored, _ := filepath.Glob(view + "/*.parquet")
	if few[0] == 0 || few[0] >= all[0] || len(stored) == 0 {
		t.Fatalf("with no policy: %v and %v rows in %q", all, few, stored)
	}
	for _, step := range []struct {
		policy policy
		want   [4]int
		err    error
	}{
		{rowPolicy(`{"type":"lt","term":"id","value":50}`), few, nil},
		{plansItself, all, nil},
		{rowPolicy(`{"type":"is-member","term":"id","value":1}`), [4]int{}, syscall.ENOTSUP},
		{rowPolicy("false"), [4]int{}, nil},
		{policy{plansItself[0], `"read-restrictions":{"required-row-filter":false},` + plansItself[0]}, [4]int{}, syscall.ENOTSUP},
	} {
		enact(step.policy)
		time.Sleep(2 * refresh)
		if _, err := os.ReadFile(stored[0]); err == nil {
			t.Errorf("under %s, a data file can still be read", step.policy)
		}
		if got, err := rowsIn(view); got != step.want || !errors.Is(err, step.err) {
			t.Errorf("under %s: got %v, %v; want %v", step.policy, got, err, step.want)
		}
	}
}

func (l plannedLake) refuseWhatIsStored(t *testing.T) {
	m, _ := l.mount(t, plansItself)
	for _, name := range []string{
		"current", "raw", "raw/rows.csv", "raw/parquet", "raw/deletes", "files.txt", "files.jsonl", "columns.tsv", "plan.json", "partitions",
		"parquet/partitions", "shard.0-of-2/rows.csv", "changes/latest/rows.csv", "changes/latest/summary.txt", "diff/latest/added/count.txt",
		"retained/hits.tsv", "health.txt", "storage.txt",
	} {
		logged := len(m.Read(t, ".icebergfs/errors.log"))
		_, err := os.ReadFile(m.Path("db/sales", name))
		if log := m.Read(t, ".icebergfs/errors.log"); !errors.Is(err, syscall.ENOTSUP) || !strings.Contains(log[logged:], "export.parquet") {
			t.Errorf("%s: %v, with the reason %q", name, err, log[logged:])
		}
	}
	if text := m.Read(t, "db/sales/where.id.lt.50/plan.txt"); !strings.Contains(text, "sent      id < 50") {
		t.Errorf("plan.txt is %s", text)
	}
	parts := strings.Fields(m.Read(t, "db/sales/csv/files.txt"))
	if _, err := os.Stat(parts[0]); err != nil || len(parts) != len(strings.Split(catalogListing(t, m.Path("db/sales/csv")), ", ")) {
		t.Errorf("files.txt has %q: %v", parts, err)
	}
	if _, err := os.Stat(m.Path("db/sales/csv/gone-0123456789ab.csv")); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("a part that the plan lacks: %v", err)
	}
}
