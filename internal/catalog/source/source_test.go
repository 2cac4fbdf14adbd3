package source

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/catalog"
)

// workspace enters a directory with the table lake/db/t, a SQLite catalog that
// names it, and the file outside. The user's own settings are out of sight.
func workspace(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("PYICEBERG_HOME", "")
	db, err := sql.Open("sqlite", "catalog.db")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE iceberg_namespace_properties (catalog_name, namespace);
		CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location);
		INSERT INTO iceberg_tables VALUES ('prod', 'db', 't', ?1), ('prod', 'db', 'a.b', ?1)`, "file:"+dir+"/lake/db/t/metadata/v1.metadata.json")
	err = errors.Join(err, os.MkdirAll("lake/db/t/metadata", 0o755), os.WriteFile("outside", nil, 0o644),
		os.WriteFile("lake/db/t/metadata/v1.metadata.json", []byte("{}"), 0o644), os.WriteFile("lake/db/t/inside", nil, 0o644),
		os.WriteFile(".pyiceberg.yaml", []byte("default-catalog: prod\ncatalog:\n  prod:\n    uri: sqlite:///catalog.db\n"), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func load(t *testing.T, text string, options Options, below ...string) *catalog.Table {
	t.Helper()
	s, err := Open(t.Context(), text, options)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	t.Cleanup(func() { s.Catalog.Close() })
	table, err := s.Catalog.Load(t.Context(), slices.Concat(s.Root, below), nil)
	if err != nil || s.IsTable != (len(below) == 0) {
		t.Fatalf("%s: IsTable = %v, %v", text, s.IsTable, err)
	}
	return table
}

func TestSpellings(t *testing.T) {
	dir := workspace(t)
	if err := errors.Join(os.Symlink("lake/db", "a:b"), os.Symlink("lake/db/t/metadata", "link")); err != nil {
		t.Fatal(err)
	}
	for text, below := range map[string][]string{
		"lake/db/t": nil, "./lake/db/t/": nil, "file:" + dir + "/lake/db/t": nil, "file://" + dir + "/lake": {"db", "t"}, "./a:b": {"t"},
		"prod:": {"db", "t"}, ":": {"db", "t"}, "prod:/db/": {"t"}, "prod:db.t": nil, "prod:db/t": nil, "prod:db.a~2Eb": nil,
	} {
		location := strings.TrimPrefix(load(t, text, Options{}, below...).MetadataLocation, "file:")
		if !strings.HasPrefix(location, dir) || !strings.HasSuffix(location, "/t/metadata/v1.metadata.json") {
			t.Errorf("%s: got %s", text, location)
		}
	}
	t.Chdir(dir + "/link")
	if got := load(t, "..", Options{}).Dir; got != dir+"/lake/db/t" {
		t.Errorf(".. from a linked directory is %s", got)
	}
}

func TestLocalFilesThatATableMayName(t *testing.T) {
	dir := workspace(t)
	for _, c := range []struct {
		text    string
		options Options
		outside bool
	}{
		{"lake/db/t", Options{}, true},
		{"lake/db/t", Options{Confined: true}, false},
		{"lake/db/t/metadata", Options{Confined: true}, false},
		{"lake/db/t/metadata/v1.metadata.json", Options{Confined: true}, false},
		{"lake/db/t", Options{Confined: true, AllowPaths: []string{"."}}, true},
		{"prod:db.t", Options{}, true},
		{"prod:db.t", Options{Confined: true, AllowPaths: []string{"lake"}}, false},
	} {
		store := load(t, c.text, c.options).Store
		if _, err := store.Stat(t.Context(), dir+"/lake/db/t/inside"); err != nil {
			t.Errorf("%s, %+v: %v", c.text, c.options, err)
		}
		_, err := store.Stat(t.Context(), dir+"/outside")
		if (err == nil) != c.outside || err != nil && !strings.Contains(err.Error(), "--allow-path") {
			t.Errorf("%s, %+v: a file outside gave %v", c.text, c.options, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	workspace(t)
	for _, c := range []struct {
		text, property string
		kind           error
		want           string
	}{
		{"", "", fs.ErrInvalid, "empty"},
		{"nowhere", "", fs.ErrNotExist, "nowhere"},
		{"oss://bucket/t", "", errors.ErrUnsupported, "oss://"},
		{"https://127.0.0.1/c/t?sv=1&sig=hunter2", "", errors.ErrUnsupported, "abfss://"},
		{"prd:", "", fs.ErrNotExist, "which have: prod"},
		{"prod:db..t", "", fs.ErrInvalid, "empty part"},
		{"prod:db.nope", "", fs.ErrNotExist, `"db.nope"`},
		{"x:", "uri=sqlite:///catalog.db", fs.ErrNotExist, `only ["prod"]`},
		{"x:", "uri=sqlite:///missing.db", fs.ErrNotExist, "four slashes"},
		{"x:", "uri=lake.example:8181", fs.ErrInvalid, "must begin with"},
		{"x:", "uri=jdbc:mysql://u:hunter2@127.0.0.1/db", errors.ErrUnsupported, "mysql"},
		{"x:", "uri=postgresql://u:hunter2@127.0.0.1:port/db", fs.ErrInvalid, "postgresql://user"},
		{"x:", "uri=http://u:hunter2@127.0.0.1:port", fs.ErrInvalid, "must be a URL"},
		{"x:", "type=rest", fs.ErrInvalid, "needs a uri"},
		{"x:", "type=dynamodb", errors.ErrUnsupported, "dynamodb"},
		{"x:", "py-catalog-impl=my.Catalog", errors.ErrUnsupported, "py-catalog-impl"},
	} {
		key, value, _ := strings.Cut(c.property, "=")
		_, err := Open(t.Context(), c.text, Options{Properties: map[string]string{key: value}})
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s with %s: got %v, want %v and %q", c.text, c.property, err, c.kind, c.want)
		}
	}
	if _, err := os.Stat("missing.db"); err == nil {
		t.Error("opening a missing database made it")
	}
}

func TestBrokenSettingsStopOnlyWhatNeedsThem(t *testing.T) {
	workspace(t)
	if err := os.WriteFile(".pyiceberg.yaml", []byte("catalog: [\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	load(t, "lake/db/t", Options{})
	for text, options := range map[string]Options{"prod:": {}, "lake": {ConfigFile: ".pyiceberg.yaml"}} {
		if _, err := Open(t.Context(), text, options); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzParseName(f *testing.F) {
	f.Add("prod:a.b/c~2E~zz")
	f.Fuzz(func(t *testing.T, text string) {
		_, rest, _ := cutCatalog(text)
		if name, _ := parseName(rest); slices.Contains(name, "") {
			t.Errorf("%q has an empty level", name)
		}
	})
}

func TestTheManualsExamplesChooseTheRightLogin(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference/sources.md")
	if err != nil {
		t.Fatal(err)
	}
	_, examples, _ := strings.Cut(string(manual), "### Examples")
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte(strings.TrimPrefix(strings.Split(examples, "```")[1], "yaml")), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"s3tables": "AWS keys", "polaris": "OAuth2", "unity": "OAuth2", "lakekeeper": "OAuth2", "nessie": "none", "biglake": "Google", "onelake": "Azure",
	} {
		if got, err := Describe(name+":", Options{ConfigFile: config}); err != nil || !strings.Contains(got.Login, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}
