package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"
)

const pairSchema = `{"type":"record","name":"r","fields":[
	{"name":"n","type":{"type":"long"},"field-id":7},{"name":"s","type":["null","string"]}]}`

func writePairs(tb testing.TB, codec ocf.CodecName, count int) []byte {
	tb.Helper()
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(pairSchema, &file, ocf.WithCodec(codec), ocf.WithBlockLength(10))
	if err != nil {
		tb.Fatal(err)
	}
	for i := range count {
		if err := encoder.Encode(map[string]any{"n": int64(i), "s": "text"}); err != nil {
			tb.Fatal(err)
		}
	}
	if err := encoder.Close(); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

// countRecords steps over every record of a file.
func countRecords(file []byte) (count int, err error) {
	header, err := ReadHeader(file)
	if err != nil {
		return 0, err
	}
	record, err := ParseSchema(header.SchemaText())
	if err != nil {
		return 0, err
	}
	blocks, err := header.Blocks(file)
	for _, block := range blocks {
		data, err := header.Decompress(block, nil)
		if err != nil {
			return 0, err
		}
		d := NewDecoder(data)
		for range min(block.Records, len(data)+1) {
			d.Skip(record)
			count++
		}
		if d.Err() != nil {
			return 0, d.Err()
		}
	}
	return count, err
}

func TestEveryCodec(t *testing.T) {
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard} {
		if got, err := countRecords(writePairs(t, codec, 25)); got != 25 || err != nil {
			t.Errorf("%s: got %d records, %v; want 25", codec, got, err)
		}
	}
}

func TestFraming(t *testing.T) {
	file := writePairs(t, ocf.Null, 25)
	header, _ := ReadHeader(file)
	withFirstBlock := func(records, size int64) []byte {
		frame := binary.AppendVarint(binary.AppendVarint(nil, records), size)
		return bytes.Join([][]byte{file[:header.Size], frame, header.sync, file[header.Size:]}, nil)
	}
	if got, err := countRecords(withFirstBlock(0, 0)); got != 25 || err != nil {
		t.Errorf("after an empty block: got %d records, %v; want 25", got, err)
	}
	for _, size := range []int64{-1, 1 << 40} {
		if _, err := countRecords(withFirstBlock(1, size)); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("a block of %d bytes: got %v", size, err)
		}
	}
	if _, err := countRecords(file[:len(file)-1]); !errors.Is(err, ErrShort) {
		t.Errorf("a file cut short: got %v", err)
	}
}

func TestLongAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	want := []int64{0, -1, math.MaxInt64, math.MinInt64}
	for range 10_000 {
		want = append(want, int64(random.Uint64())>>random.IntN(64))
	}
	var data []byte
	for _, n := range want {
		data = binary.AppendVarint(data, n)
	}
	d := NewDecoder(data)
	for _, n := range want {
		if got := d.Long(); got != n {
			t.Fatalf("got %d, want %d", got, n)
		}
	}
	if d.Long(); d.Err() == nil {
		t.Error("reading past the end gave no error")
	}
}

func TestPairsAgreeWithSingleValues(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		data := make([]byte, random.IntN(300))
		for i, mask := 0, byte(random.Uint32()); i < len(data); i++ {
			data[i] = byte(random.Uint32()) & (mask | byte(random.IntN(20)/19*0xff))
		}
		n := random.IntN(20)
		pairs, single := NewDecoder(data), NewDecoder(data)
		for key, value := range pairs.LongPairs(n, 0) {
			if key != single.Long() || value != single.Long() {
				t.Fatalf("%x: got %d and %d", data, key, value)
			}
		}
		for key, value := range pairs.BytesPairs(n, 0) {
			if key != single.Long() || !bytes.Equal(value, single.Bytes()) {
				t.Fatalf("%x: got %d and %x", data, key, value)
			}
		}
		if pairs.Remaining() != single.Remaining() || !errors.Is(pairs.Err(), single.Err()) {
			t.Fatalf("%x: %d bytes are left, with the error %v", data, pairs.Remaining(), pairs.Err())
		}
	}
}

func TestSkippingEndsWhereReadingDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		n, unwanted := random.IntN(20), Keys(random.Uint64())
		var longs, blobs []byte
		want := map[int64]int64{}
		for _, key := range random.Perm(100)[:n] {
			value := int64(random.Uint64()) >> random.IntN(64)
			longs = binary.AppendVarint(binary.AppendVarint(longs, int64(key)), value)
			blobs = append(binary.AppendVarint(binary.AppendVarint(blobs, int64(key)), value&63), make([]byte, value&63)...)
			if unwanted.With(int32(key)) != unwanted || key > 63 {
				want[int64(key)] = value
			}
		}
		after := make([]byte, random.IntN(80))
		skipping, numbers, texts := NewDecoder(slices.Concat(longs, after)), NewDecoder(slices.Concat(longs, after)), NewDecoder(slices.Concat(blobs, after))
		skipping.SkipLongs(2 * n)
		gotNumbers, gotTexts := maps.Collect(numbers.LongPairs(n, unwanted)), maps.Collect(texts.BytesPairs(n, unwanted))
		for key, value := range want {
			if got, ok := gotNumbers[key]; !ok || got != value || gotTexts[key] == nil || len(gotTexts[key]) != int(value&63) {
				t.Fatalf("%x: the key %d has %d and %x", longs, key, got, gotTexts[key])
			}
		}
		for _, d := range []Decoder{skipping, numbers, texts} {
			if d.Remaining() != len(after) || d.Err() != nil {
				t.Fatalf("%x: %d bytes are left, want %d: %v", longs, d.Remaining(), len(after), d.Err())
			}
		}
	}
}

func TestSchemasThatWritersGetWrong(t *testing.T) {
	got, err := ParseSchema([]byte(`{"type":"record","name":"r","fields":[
		{"name":"a-b","type":"int","default":null,"field-id":3},
		{"name":"x","type":{"type":"fixed","name":"f","size":4,"logicalType":"decimal","precision":9,"scale":2}},
		{"name":"y","type":{"type":"fixed","name":"f","size":16,"logicalType":"uuid"}},
		{"name":"z","type":["null",{"type":"long","logicalType":"timestamp-nanos","adjust-to-utc":true}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	f := got.Fields
	if f[0].ID != 3 || f[1].Type.Scale != 2 || f[2].Type.Size != 16 || f[2].Type.Logical != "uuid" {
		t.Errorf("got %+v, %+v and %+v", f[0], f[1].Type, f[2].Type)
	}
	if z := f[3].Type.NonNull(); z.Logical != "timestamp-nanos" || z.Property("adjust-to-utc") != true {
		t.Errorf("got %+v", z)
	}
}

func TestRecursiveSchemaIsRefused(t *testing.T) {
	_, err := ParseSchema([]byte(`{"type":"record","name":"r","fields":[{"name":"next","type":["null","r"]}]}`))
	if !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
}

func FuzzContainer(f *testing.F) {
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard} {
		f.Add(writePairs(f, codec, 12))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := countRecords(file); err == nil && !bytes.HasPrefix(file, []byte(Magic)) {
			t.Error("read a file that is not Avro")
		}
	})
}
