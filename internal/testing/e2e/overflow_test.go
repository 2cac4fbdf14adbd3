//go:build integration

package e2e_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
)

// The writer finds a repeat that lies further back than our compressor looks, so no margin holds the chunk.
func TestAFileWhoseSlotOverflowsIsServedAtTheNextOpen(t *testing.T) {
	t.Parallel()
	type row struct {
		Blob []byte `parquet:"blob,plain,id(1)"`
	}
	noise, rows := make([]byte, 5<<20), []row{}
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for blob := range slices.Chunk(slices.Repeat(noise, 3), 1<<20) {
		rows = append(rows, row{blob})
	}
	field, stored := tablegen.Column(1, "blob", "binary"), filepath.Join(t.TempDir(), "stored.parquet")
	field.Required = true
	table, createErr := tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{field}})
	writeErr := peer.WriteFile(stored, rows, peer.Compression(&zstd.Codec{Level: zstd.SpeedBestCompression}), peer.PageBufferSize(64<<20), peer.SkipPageStatistics("blob"), peer.SkipPageBounds("blob"))
	file, err := tablegen.Describe(stored)
	if err := errors.Join(createErr, writeErr, err); err != nil {
		t.Fatal(err)
	}
	_, appendErr := table.Append(file)
	deletes, deleteErr := table.WritePositionDeletes(file, 0)
	if _, err := table.Append(deletes); errors.Join(appendErr, deleteErr, err) != nil {
		t.Fatal(appendErr, deleteErr, err)
	}

	m := mounttest.Mount(t, table.Dir())
	names, _ := filepath.Glob(m.Path("current", "*.parquet"))
	if _, err := os.ReadFile(names[0]); !errors.Is(err, syscall.EIO) {
		t.Fatalf("the first read did not overflow: %v", err)
	}
	data := []byte(m.Read(t, "current", filepath.Base(names[0])))
	got, err := peer.Read[row](bytes.NewReader(data), int64(len(data)))
	if err != nil || !slices.EqualFunc(got, rows[1:], func(a, b row) bool { return bytes.Equal(a.Blob, b.Blob) }) {
		t.Errorf("the second read gave %d of %d rows: %v", len(got), len(rows)-1, err)
	}
}
