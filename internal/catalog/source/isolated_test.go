package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"icebergfs/internal/catalog"
)

func TestAnIsolatedTableNamesNoFileOfAnother(t *testing.T) {
	dir := workspace(t)
	err := errors.Join(os.MkdirAll("lake/db/other/metadata", 0o755), os.MkdirAll("lake/db/linked", 0o755), os.Mkdir("lake/imports", 0o755),
		os.WriteFile("lake/db/other/metadata/v1.metadata.json", []byte("{}"), 0o644), os.WriteFile("lake/db/other/rows", nil, 0o644),
		os.WriteFile("lake/imports/rows", nil, 0o644), os.Symlink("../other", "lake/db/t/link"), os.Symlink("inside", "lake/db/t/own-link"),
		os.Symlink("../other/metadata", "lake/db/linked/metadata"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		source      string
		allow       []string
		seesImports bool
	}{
		{"lake", nil, false},
		{"lake", []string{"lake/imports", "lake/db/other"}, true},
		{"prod:", []string{"lake"}, true},
		{"prod:", []string{"lake/db/t", "lake/db/other"}, false},
	} {
		store := load(t, c.source, Options{Confined: true, Isolated: true, AllowPaths: c.allow}, "db", "t").Store
		for path, want := range map[string]bool{
			"lake/db/t/inside": true, "lake/db/t/own-link": true, "lake/imports/rows": c.seesImports, "outside": false,
			"lake/db/other/rows": false, "lake/db/other/none": false, "lake/db/t/../other/rows": false, "lake/db/t/link/rows": false,
		} {
			if _, err := store.ReadFile(t.Context(), dir+"/"+path, nil, 1); want && err != nil || !want && !errors.Is(err, fs.ErrPermission) {
				t.Errorf("%s with %q, reading %s: got %v", c.source, c.allow, path, err)
			}
		}
		if _, err := store.List(t.Context(), filepath.Join(dir, "lake/db/t")); err != nil {
			t.Errorf("%s with %q, listing its own directory: %v", c.source, c.allow, err)
		}
		if _, err := store.List(t.Context(), filepath.Join(dir, "lake/db/other")); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s with %q, listing another's directory: got %v", c.source, c.allow, err)
		}
	}

	s, err := Open(t.Context(), "lake", Options{Confined: true, Isolated: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Catalog.Close()
	if _, err := s.Catalog.Load(t.Context(), catalog.Name{"db", "linked"}, nil); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a table whose metadata/ is another's gave %v", err)
	}
}
