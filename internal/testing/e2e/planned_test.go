//go:build integration

package e2e_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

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
	l.upstream = servertest.Planning(t, l.warehouse).URI

	t.Run("give Spark's rows", func(t *testing.T) {
		m, _ := l.mount(t, plansItself)
		check := filepath.Join(root, "scripts", "conformance", "check.py")
		t.Log(servertest.Run(t, servertest.Python(t, check, l.set, m.Dir, "--checks", "rows,parts")))
	})
	t.Run("a view gives its SQL", func(t *testing.T) {
		m, _ := l.mount(t, nil)
		_, err := os.ReadDir(m.Path("db/big_sales"))
		if !strings.Contains(catalogListing(t, m.Path("db")), "big_sales") || !errors.Is(err, syscall.ENOTSUP) ||
			!strings.Contains(m.Read(t, ".icebergfs/errors.log"), "SELECT id FROM sales WHERE amount > 100") {
			t.Errorf("got %v, and the log %s", err, m.Read(t, ".icebergfs/errors.log"))
		}
	})
}
var _ = json.Marshal
