package sqldb

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/local"
)

func execute(t *testing.T, file, statements string) {
	t.Helper()
	db, err := sql.Open("sqlite", file)
	if err == nil {
		_, err = db.Exec(statements)
	}
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestJavasLayoutBeforeAndAfterItsUpgrade(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a #1 100%.db")
	execute(t, file, `CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location);
		CREATE TABLE iceberg_namespace_properties (catalog_name, namespace);
		INSERT INTO iceberg_namespace_properties VALUES ('prod', 'empty'), ('prod', 'a_b.t'), ('other', 'theirs');
		INSERT INTO iceberg_tables VALUES ('prod', 'a_b', 't', '/gone.metadata.json'), ('prod', 'aXb.c.d', 'u', NULL),
			('prod', '', 'top', ''), ('other', 'a_b', 'theirs', '')`)
	r, err := Open(t.Context(), "prod", settings.Properties{"uri": "jdbc:sqlite:" + file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := catalog.FromRegistry(r, func(string) storage.Store { return local.Store{} })
	defer c.Close()

	for _, change := range []string{"SELECT 1", "ALTER TABLE iceberg_tables ADD iceberg_type"} {
		execute(t, file, change)
		for namespace, want := range map[string]string{
			"": "[{aXb false false} {a_b false false} {empty false false} {top true false}]", "a_b": "[{t true false}]", "aXb": "[{c false false}]", "aXb c d": "[{u true false}]", "empty": "[]",
		} {
			if got, err := c.List(t.Context(), strings.Fields(namespace)); err != nil || fmt.Sprint(got) != want {
				t.Errorf("%q: got %v, %v; want %s", namespace, got, err, want)
			}
		}
		for _, name := range []catalog.Name{{"theirs"}, {"aXb.c"}, {"aXb.c", "d", "u"}, {"' OR ''='"}, {"\xff"}} {
			if entry, err := c.Find(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%q: got %v, %v", name, entry, err)
			}
		}
	}
	if _, err := c.Load(t.Context(), catalog.Name{"a_b", "t"}, nil); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("a metadata file that is gone: %v", err)
	}
	view := filepath.Join(t.TempDir(), "view.metadata.json")
	if err := os.WriteFile(view, []byte(`{"view-uuid":"u","current-version-id":1,"versions":[{"version-id":1,"representations":[{"sql":"SELECT 1"}]}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	execute(t, file, "INSERT INTO iceberg_tables VALUES ('prod', 'empty', 'v', '"+view+"', 'VIEW')")
	if got, err := c.List(t.Context(), catalog.Name{"empty"}); len(got) != 1 || !got[0].IsView {
		t.Errorf("a view is listed as %v, %v", got, err)
	}
	if _, err := c.Load(t.Context(), catalog.Name{"empty", "v"}, nil); !errors.Is(err, errors.ErrUnsupported) || !strings.HasSuffix(err.Error(), "SELECT 1") {
		t.Errorf("a view: %v", err)
	}
	if _, err := r.(*registry).db.Exec("DELETE FROM iceberg_tables"); err == nil {
		t.Error("the database is open for writing")
	}
}

func TestAFileThatIsNoCatalog(t *testing.T) {
	dir := t.TempDir()
	execute(t, dir+"/other.db", "CREATE TABLE t (a)")
	if err := os.WriteFile(dir+"/text", []byte(strings.Repeat("text ", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"/other.db": "no such table", "/text": "not a database"} {
		_, err := Open(t.Context(), "prod", settings.Properties{"uri": "sqlite+pysqlite:///" + dir + name}, nil)
		if err == nil || !strings.Contains(err.Error(), dir+name) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEscapePassword(t *testing.T) {
	for rest, want := range map[string]string{
		"//u:a#b/c?d@h/db": "//u:a%23b%2Fc%3Fd@h/db", "//u:a%40b +@h": "//u:a%40b%20%2B@h", "//u:100%@h": "//u:100%25@h", "//h:5432/db": "//h:5432/db",
	} {
		if got := escapePassword(rest); got != want {
			t.Errorf("%s: got %s, want %s", rest, got, want)
		}
	}
}
