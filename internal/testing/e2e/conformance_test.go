//go:build integration

package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	root := servertest.Root(t)
	// Tables that others wrote are not ours to ship, so they are checked where they lie beside the repository.
	public := filepath.Join(root, "..", "shared", "conformance", "public")
	for _, set := range []string{filepath.Join(root, "testdata", "spark"), public} {
		t.Run(filepath.Base(set), func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(set); set == public && err != nil {
				t.Skipf("the public tables are left out: %v", err)
			}
			mount := mounttest.Mount(t, filepath.Join(set, "warehouse"), "--cache", t.TempDir())
			check := filepath.Join(root, "scripts", "conformance", "check.py")
			t.Log(servertest.Run(t, servertest.Python(t, check, set, mount.Dir)))

			var stats struct {
				SizesCorrected int64 `json:"sizes_corrected"`
			}
			if err := json.Unmarshal([]byte(mount.Read(t, ".icebergfs", "stats.json")), &stats); err != nil {
				t.Fatal(err)
			}
			if stats.SizesCorrected > 0 {
				t.Errorf("%d sizes were corrected:\n%s", stats.SizesCorrected, mount.Read(t, ".icebergfs", "errors.log"))
			}
		})
	}
}

func TestEveryReaderReadsEveryWritersFiles(t *testing.T) {
	t.Parallel()
	mounttest.Binary(t)
	mounttest.Adopt(t)
	t.Log(servertest.Run(t, servertest.Python(t, filepath.Join(servertest.Root(t), "scripts", "conformance", "crossed.py"), "0", "40")))
}
