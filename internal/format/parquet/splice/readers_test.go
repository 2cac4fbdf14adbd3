//go:build integration

package splice

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"icebergfs/internal/testing/pqtest"
	"icebergfs/internal/testing/servertest"
)

// Every codec, encoding and page version goes through our reader and our
// writer, and back to the programs that wrote it.
func TestPyarrowDuckDBAndPolarsAgree(t *testing.T) {
	dir := t.TempDir()
	servertest.Run(t, servertest.Python(t, "testdata/readers.py", "write", dir))
	paths, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if err != nil || len(paths) == 0 {
		t.Fatal("no files were written", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(t, err)
		f := pqtest.Open(t, data)
		pqtest.NeverMisjudges(t, f)
		for suffix, data := range map[string][]byte{
			"whole":  pqtest.Write(t, f.Fields(), pqtest.ReadAll(t, f)),
			"footer": splice(t, f, f.Fields(), inPlace(f.Fields()), trial{}),
			"thin":   splice(t, f, f.Fields(), inPlace(f.Fields()), trial{keep: everyThird}),
			"slots":  splice(t, f, f.Fields(), inPlace(f.Fields()), trial{keep: everyThird, slots: true}),
		} {
			check(t, os.WriteFile(strings.TrimSuffix(path, "parquet")+suffix, data, 0o600))
		}
	}
	servertest.Run(t, servertest.Python(t, "testdata/readers.py", "check", dir))
}
