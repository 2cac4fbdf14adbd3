package splice

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

// exercise does with a file all that a mount may, up to a bounded number of rows, and returns the first error.
func exercise(ctx context.Context, data []byte) error {
	f, err := parquet.Open(ctx, &pqtest.Memory{Data: data}, "bad.parquet")
	if err != nil {
		return err
	}
	s, _ := New(f, f.Fields(), inPlace(f.Fields()), false)
	for group := range min(len(f.Groups()), 3) {
		for index := range f.Columns {
			if err := exerciseColumn(ctx, f, s, group, index); err != nil {
				return err
			}
		}
		for _, l := range f.Leaves {
			if _, err := copyChunk(ctx, f, group, l, true); err != nil {
				return err
			}
		}
	}
	if s == nil || f.Rows() > 1<<16 {
		return nil
	}
	return exerciseThinning(ctx, s)
}

func discard([]byte) (int64, error) { return 0, nil }

func exerciseThinning(ctx context.Context, s *Splice) error {
	draft := s.NewDraft(trial{keep: everyThird}.live(s.file))
	for _, c := range draft.Changes[:min(len(draft.Changes), 20)] {
		if !c.Thins || c.Slot == 0 {
			continue
		}
		if err := draft.Defer(ctx, c); err != nil {
			return err
		}
		for _, goal := range []Goal{NextSegment, Whole} {
			if _, err := s.Thin(ctx, c, goal, Progress{}, discard); err != nil {
				return err
			}
		}
	}
	return nil
}

func exerciseColumn(ctx context.Context, f *parquet.File, s *Splice, group, index int) error {
	if _, _, err := f.Narrow(ctx, group, column.Path{index}, pqtest.Comparison(f.Fields()[index], predicate.OpIn, schema.Value{Int: 1})); err != nil {
		return err
	}
	rows := min(f.Groups()[group].Rows, 2000)
	wanted := column.AppendRange(nil, column.Range{Start: rows / 3, End: rows})
	c, err := f.Read(group, parquet.Everything(f.Columns)[index], wanted)
	if err != nil {
		return err
	}
	defer c.Close()
	for batch := range column.Batches(wanted, 50) {
		v, err := c.Next(ctx, batch)
		if err != nil {
			return err
		}
		pqtest.ShowAll(v) // panics if the vector is inconsistent
		if s != nil {
			change := &Change{Group: group, Leaf: s.Columns[index].FirstLeaf().Index, Path: []int{index}, Source: -1, Live: new(LiveRows)}
			feed := func(e *writer.LeafEncoder) error { return e.Write(v, []int32{int32(v.Len - 1)}) }
			if _, err := s.Encode(ctx, change, Whole, discard, feed); err != nil {
				return err
			}
		}
	}
	return nil
}

// withPage returns a file of one required long column and one row, whose chunk is that page.
func withPage(t testing.TB, compression codec.Codec, header thrift.Fields, body []byte) []byte {
	id := schema.Field{ID: 1, Name: "id", Required: true, Type: schema.Type{Kind: schema.Long}}
	data := pqtest.Write(t, []schema.Field{id}, []*column.Vector{{Len: 1, Ints: []int64{1}}})
	page := thrift.Struct(thrift.Fields{
		spec.HeaderType: thrift.I32(spec.PageData), spec.HeaderPlainSize: thrift.I32(len(body)), spec.HeaderStoredSize: thrift.I32(len(body)),
		spec.HeaderData: dataHeader(1, spec.EncodingPlain),
	}).With(header).Append(nil)
	page = append(page, body...)
	return pqtest.EditChunks(t, slices.Insert(data, len(spec.Magic), page...), thrift.Fields{spec.MetaCodec: thrift.I32(compression), spec.MetaStoredSize: thrift.I64(int64(len(page)))})
}

func dataHeader(values int, how spec.Encoding) thrift.Value {
	return thrift.Struct(thrift.Fields{spec.DataValues: thrift.I32(values), spec.DataEncoding: thrift.I32(how)})
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	value := make([]byte, 8)
	good := withPage(t, codec.None, nil, value)
	check(t, exercise(t.Context(), good))
	page := func(header thrift.Fields) []byte { return withPage(t, codec.None, header, value) }
	footer := func(changes thrift.Fields) []byte {
		return pqtest.EditFooter(t, good, func(thrift.Value) thrift.Fields { return changes })
	}
	group := thrift.Struct(thrift.Fields{spec.ElementName: thrift.String("g"), spec.ElementChildren: thrift.I32(1)})
	bomb := codec.AppendZstd(nil, make([]byte, 1<<24), codec.Quick)

	refused := func(kind error, files map[string][]byte) {
		for reason, data := range files {
			err := exercise(t.Context(), data)
			if text := fmt.Sprint(err); !errors.Is(err, kind) || !strings.Contains(text, reason) || !strings.HasPrefix(text, "bad.parquet: ") {
				t.Errorf("got %v, want %q about %q", err, kind, reason)
			}
		}
	}
	refused(fault.ErrCorrupt, map[string][]byte{
		"only 4 bytes":              []byte(spec.Magic),
		"cut short":                 good[:len(good)-1],
		"footer lies outside":       append(binary.LittleEndian.AppendUint32(slices.Clone(good), math.MaxUint32), spec.Magic...),
		"footer is malformed":       []byte("PAR1\xff\x01\x00\x00\x00PAR1"),
		"nested more than 200 deep": footer(thrift.Fields{spec.FileSchema: thrift.List(thrift.TypeStruct, slices.Repeat([]thrift.Value{group}, 300)...)}),
		"limit is 262144":           footer(thrift.Fields{spec.FileSchema: thrift.List(thrift.TypeStruct, slices.Repeat([]thrift.Value{thrift.Struct(nil)}, 1<<18+1)...)}),
		"states 2 rows":             footer(thrift.Fields{spec.FileRows: thrift.I64(2)}),
		"pages lie outside":         pqtest.EditChunks(t, good, thrift.Fields{spec.MetaStoredSize: thrift.I64(math.MaxInt64)}),
		"2 values for 1 rows":       pqtest.EditChunks(t, good, thrift.Fields{spec.MetaValues: thrift.I64(2)}),
		"not that of the schema":    pqtest.EditChunks(t, good, thrift.Fields{spec.MetaType: thrift.I32(spec.TypeDouble)}),
		"limit is 268435456":        page(thrift.Fields{spec.HeaderPlainSize: thrift.I32(math.MaxInt32)}),
		"limit is 33554432":         page(thrift.Fields{spec.HeaderData: dataHeader(math.MaxInt32, spec.EncodingPlain)}),
		"past the end":              page(thrift.Fields{spec.HeaderStoredSize: thrift.I32(9)}),
		"checksum":                  page(thrift.Fields{spec.HeaderCRC: thrift.I32(1)}),
		"fewer rows":                page(thrift.Fields{spec.HeaderData: dataHeader(0, spec.EncodingPlain)}),
		"more rows":                 page(thrift.Fields{spec.HeaderData: dataHeader(2, spec.EncodingPlain)}),
		"lacks its dictionary":      page(thrift.Fields{spec.HeaderData: dataHeader(1, spec.EncodingDictionary)}),
		"fewer values":              withPage(t, codec.None, nil, value[:7]),
		"does not decompress":       withPage(t, codec.Zstd, thrift.Fields{spec.HeaderPlainSize: thrift.I32(8)}, bomb),
	})
	refused(errors.ErrUnsupported, map[string][]byte{
		"encrypted":       footer(thrift.Fields{spec.FileEncryption: spec.Union(1, nil)}),
		"LZO":             withPage(t, codec.LZO, nil, value),
		"encoding 10":     page(thrift.Fields{spec.HeaderData: dataHeader(1, 10)}),
		"no Iceberg type": pqtest.EditColumn(t, good, thrift.Fields{spec.ElementLogical: spec.Union(99, nil)}),
		"long's range": pqtest.EditColumn(t, withPage(t, codec.None, nil, []byte{7: 0x80}),
			thrift.Fields{spec.ElementConverted: thrift.I32(spec.ConvertedUint64)}),
	})
}

func FuzzFile(f *testing.F) {
	for _, pattern := range []string{"alltypes_plain.parquet", "datapage_v2.snappy.parquet", "n*.impala.parquet", "repeated_no_annotation.parquet",
		"data_index_bloom_encoding_stats.parquet", "delta_encoding_optional_column.parquet", "*_decimal.parquet", "rle_boolean_encoding.parquet"} {
		for _, path := range pqtest.Corpus(f, pattern) {
			data, err := os.ReadFile(path)
			check(f, err)
			f.Add(data)
		}
	}
	f.Add(pqtest.Events(f, 200))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := exercise(t.Context(), data); err != nil && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("an error of no kind: %v", err)
		}
	})
}
