package deletes

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/hamba/avro/v2/ocf"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/tablegen"
)

var id = tablegen.Column(1, "id", "long")

type positionDelete struct {
	Path     string `avro:"file_path"`
	Position int64  `avro:"pos"`
}

func (f *fixture) save(content []byte) string {
	path := filepath.Join(f.TempDir(), "deletes")
	f.check(os.WriteFile(path, content, 0o600))
	return path
}

func (f *fixture) avroPositions(rows ...positionDelete) *scan.Delete {
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(`{"type":"record","name":"r","fields":[{"name":"file_path","type":"string"},{"name":"pos","type":"long"}]}`, &file)
	f.check(err)
	for _, r := range rows {
		f.check(encoder.Encode(r))
	}
	f.check(encoder.Close())
	return &scan.Delete{Kind: scan.PositionDeletes, Path: f.save(file.Bytes()), Format: scan.Avro, Rows: int64(len(rows))}
}

func TestPositionsCountAcrossRowGroupsAndMayRepeat(t *testing.T) {
	f := newFixture(t, id)
	data := f.counting(350)
	first := f.positions(data, 0, 99, 99, 100)
	f.expect([]int64{0, 99, 100, 349}, data, first, f.positions(data, 100, 349, 350))
	f.expect([]int64{0, 99, 100}, data, first) // the shared bitmap was left alone
}

func TestOneFileCoversManyAndIsDecodedOnce(t *testing.T) {
	f := newFixture(t, id)
	a, b, c := f.counting(5), f.counting(5), f.counting(5)
	d := f.avroPositions(positionDelete{a.Path, 3}, positionDelete{b.Path, 2}, positionDelete{a.Path, 1}, positionDelete{"file:" + c.Path, 0})
	f.expect([]int64{1, 3}, a, d)
	f.expect([]int64{2}, b, d)
	f.expect(nil, c, d) // only the manifest's own spelling of a path matches
	if opens := f.opens.Load(); opens != 3+1 {
		t.Errorf("files were opened %d times", opens)
	}
}

func TestUnreadablePositionDeletesFail(t *testing.T) {
	f := newFixture(t, id)
	data := f.counting(5)
	f.expectFailure("negative", data, f.avroPositions(positionDelete{data.Path, -1}))
	f.expectFailure("no such file", data, &scan.Delete{Kind: scan.PositionDeletes, Path: data.Path + ".gone", Format: scan.Parquet})
	f.expectFailure(`lacks column "file_path"`, data, &scan.Delete{Kind: scan.PositionDeletes, Path: f.counting(1).Path, Rows: 1, Format: scan.Parquet})
	for _, format := range []scan.Format{scan.Parquet, scan.Avro, scan.ORC, scan.Puffin} {
		f.expectFailure("", data, &scan.Delete{Kind: scan.PositionDeletes, Path: f.save([]byte("some other kind of file")), Format: format})
	}
	short := f.avroPositions(positionDelete{data.Path, 1})
	short.Rows++
	f.expectFailure("cut short", data, short)
	for _, d := range []*scan.Delete{f.positions(data, 1), f.vector(data, 1)} {
		d.Encrypted = true
		f.expectFailure("encrypted", data, d)
	}
}

func (f *fixture) blob(d *scan.Delete) []byte {
	content, err := os.ReadFile(d.Path)
	f.check(err)
	return content[d.Offset : d.Offset+d.Length]
}

func TestVectorsShareAFileWithNoPuffinWrapper(t *testing.T) {
	f := newFixture(t, id)
	a, b := f.counting(300), f.counting(300)
	first, second := f.vector(a, 1, 250), f.vector(b, 2, 251)
	path := f.save(append(f.blob(first), f.blob(second)...))
	first.Path, first.Offset, second.Path, second.Offset = path, 0, path, first.Length
	f.expect([]int64{1, 250}, a, first)
	f.expect([]int64{2, 251}, b, second)
}

func TestEqualityDeletesApplyBesideAVector(t *testing.T) {
	f := newFixture(t, id)
	data := f.counting(10)
	f.expect([]int64{1, 2, 7}, data, f.vector(data, 1, 2), f.keys(f.table.Schema.Fields, row(2), row(7)))
}

func TestDamagedVectorsFail(t *testing.T) {
	f := newFixture(t, id)
	data := f.counting(10)
	for cause, damage := range map[string]func(d *scan.Delete, blob []byte){
		"checksum is wrong":     func(_ *scan.Delete, blob []byte) { blob[len(blob)-5] ^= 1 },
		"magic number":          func(_ *scan.Delete, blob []byte) { blob[4] ^= 1 },
		"its length":            func(d *scan.Delete, _ []byte) { d.Length-- },
		"cut short":             func(d *scan.Delete, _ []byte) { d.Offset++ },
		"the limit":             func(d *scan.Delete, _ []byte) { d.Length = 1 << 40 },
		"its manifest says 999": func(d *scan.Delete, _ []byte) { d.Rows = 999 },
	} {
		d := f.vector(data, 1, 2)
		blob := f.blob(d)
		d.Offset = 0
		damage(d, blob)
		d.Path = f.save(blob)
		f.expectFailure(cause, data, d)
	}
}

// The checksum is made right, so that the bitmap behind it is reached.
func FuzzVector(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00:0\x00\x00\x01\x00\x00\x00\x00\x00\x01\x00\x10\x00\x00\x00\x01\x00\x02\x00"))
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00;0\x00\x00\x01\x00\x00\x09\x00\x01\x00\x00\x00\x09\x00"))
	f.Fuzz(func(t *testing.T, bitmap []byte) {
		body := append([]byte(VectorMagic), bitmap...)
		blob := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
		positions, err := decodeVector(binary.BigEndian.AppendUint32(blob, crc32.ChecksumIEEE(body)))
		if err != nil {
			return
		}
		const end = 1 << 17
		live, _ := without(t.Context(), []column.Range{{End: end}}, positions, 0, memo.Uncounted)
		if got := end - column.Count(live); uint64(got) != positions.Rank(end-1) {
			t.Errorf("found %d of %d positions", got, positions.Rank(end-1))
		}
	})
}
