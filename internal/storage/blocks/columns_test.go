package blocks

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// wideFile has two row groups of ten columns, each chunk of that many plain longs.
func wideFile(t testing.TB, rows int) ([]byte, *format.FileMetaData) {
	type row struct{ A, B, C, D, E, F, G, H, I, J int64 }
	values := make([]row, 2*rows)
	for i := range values {
		n := rand.NewPCG(uint64(i), 0).Uint64() >> 1
		values[i].A, values[i].F = int64(n), int64(n)
	}
	var data bytes.Buffer
	if err := parquet.Write(&data, values, parquet.MaxRowsPerRowGroup(int64(rows))); err != nil {
		t.Fatal(err)
	}
	file, err := parquet.OpenFile(bytes.NewReader(data.Bytes()), int64(data.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return data.Bytes(), file.Metadata()
}

func TestAColumnChunkCostsOneRoundTripAndLittleMore(t *testing.T) {
	data, metadata := wideFile(t, 130_000)
	synctest.Test(t, func(t *testing.T) {
		server := serving(data)
		store, pool := mount(t, server, 256<<20, "")
		f, p := openFile(t, store), make([]byte, 128<<10)
		var wanted int64
		var waited time.Duration
		for _, group := range metadata.RowGroups {
			for _, column := range []int{0, 5} {
				chunk := group.Columns[column].MetaData
				end := chunk.DataPageOffset + chunk.TotalCompressedSize
				wanted += chunk.TotalCompressedSize
				// As the kernel reads it: from the start of a page, and on past the end.
				for offset := chunk.DataPageOffset &^ (kernelPage - 1); offset < end+int64(len(p)); offset += int64(len(p)) {
					start := time.Now()
					if _, err := f.ReadAt(t.Context(), p, offset); !bytes.Equal(p, data[offset:][:len(p)]) {
						t.Fatal(err)
					}
					if offset+int64(len(p)) <= end {
						waited += time.Since(start)
					}
				}
			}
		}
		pool.Close()
		if _, fetched := server.Served(); fetched > wanted*3/2 || waited > 4*roundTrip {
			t.Errorf("fetched %d bytes for %d, and waited %v", fetched, wanted, waited)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		store, _ := mount(t, serving(data), 256<<20, "")
		start := time.Now()
		if readAll(t, store, "f", data); time.Since(start) > 6*roundTrip {
			t.Errorf("a copy took %v", time.Since(start))
		}
	})
}

func FuzzChunks(f *testing.F) {
	data, _ := wideFile(f, 2)
	f.Add(data[len(data)-8-int(binary.LittleEndian.Uint32(data[len(data)-8:])):], int64(5000), int64(100))
	f.Fuzz(func(t *testing.T, footer []byte, start, length int64) {
		const end = 1 << 20
		columns := parseChunks(footer, end)
		if !slices.IsSorted(columns) || len(columns) > 0 && (columns[0] <= 0 || columns[len(columns)-1] != end) {
			t.Errorf("chunks at %v", columns)
		}
		start, length = start&(end-1), length&(end-1)
		s := stream{start: start, next: start + length, read: length}
		if window, _ := s.window(columns, length); window > max(firstChunkWindow, growth*length) {
			t.Errorf("a window of %d", window)
		}
	})
}
