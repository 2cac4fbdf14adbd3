// Package pqtest makes, damages and checks Parquet files for tests.
package pqtest

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
)

// Memory is a storage.File that counts what is asked of it.
type Memory struct {
	Data            []byte
	Requests, Bytes atomic.Int64
}

// ReadAt implements storage.File.
func (m *Memory) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	m.Requests.Add(1)
	m.Bytes.Add(int64(len(p)))
	return bytes.NewReader(m.Data).ReadAt(p, offset)
}

// Size implements storage.File.
func (m *Memory) Size() int64 { return int64(len(m.Data)) }

// Close implements storage.File.
func (m *Memory) Close() error { return nil }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Open opens a sound file.
func Open(t testing.TB, data []byte) *parquet.File {
	t.Helper()
	f, err := parquet.Open(t.Context(), &Memory{Data: data}, "test.parquet")
	check(t, err)
	return f
}

// Write has our writer make a file.
func Write(t testing.TB, fields []schema.Field, batches ...[]*column.Vector) []byte {
	t.Helper()
	var out bytes.Buffer
	w := writer.New(&out, fields)
	for _, batch := range batches {
		check(t, w.Write(batch))
	}
	check(t, w.Close())
	return out.Bytes()
}

// ReadColumn returns the whole of a top-level field, read in batches.
func ReadColumn(ctx context.Context, f *parquet.File, field int, batch int64) (*column.Vector, error) {
	whole := &column.Vector{}
	for group, g := range f.Groups() {
		all := column.AppendRange(nil, column.Range{End: g.Rows})
		c, err := f.Read(group, parquet.Everything(f.Columns)[field], all)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		for rows := range column.Batches(all, batch) {
			v, err := c.Next(ctx, rows)
			if err != nil {
				return nil, err
			}
			whole.Append(v, 0, v.Len)
		}
	}
	return whole, nil
}

// ReadAll returns every column, whole.
func ReadAll(t testing.TB, f *parquet.File) []*column.Vector {
	t.Helper()
	vectors := make([]*column.Vector, len(f.Fields()))
	for i := range vectors {
		var err error
		vectors[i], err = ReadColumn(t.Context(), f, i, 777)
		check(t, err)
	}
	return vectors
}

// Show spells one row of a vector.
func Show(v *column.Vector, row int) string {
	var parts []string
	switch {
	case v.IsNull(row):
		return "null"
	case len(v.Offsets) > 0:
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			for _, child := range v.Children {
				parts = append(parts, Show(child, int(i)))
			}
		}
		return "[" + strings.Join(parts, " ") + "]"
	case len(v.Children) > 0:
		for _, child := range v.Children {
			parts = append(parts, Show(child, row))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case len(v.Ints) > 0:
		return fmt.Sprint(v.Ints[row])
	case len(v.Floats) > 0:
		return fmt.Sprint(v.Floats[row])
	case len(v.Decimals) > 0:
		return v.Decimals[row].Big().String()
	}
	return fmt.Sprintf("%q", v.Bytes(row))
}

// ShowAll spells every row.
func ShowAll(v *column.Vector) []string {
	rows := make([]string, v.Len)
	for i := range rows {
		rows[i] = Show(v, i)
	}
	return rows
}

// Field is an optional field of a primitive type.
func Field(id int32, name, typeName string) schema.Field {
	t, err := schema.ParsePrimitive(typeName)
	if err != nil {
		panic(err)
	}
	return schema.Field{ID: id, Name: name, Type: t}
}

// Primitives are the names of types.
var Primitives = strings.Fields(`boolean int long float double decimal(9,2) decimal(18,0) decimal(20,3) decimal(38,10) date time
	timestamp timestamptz timestamp_ns timestamptz_ns string uuid fixed[3] binary geometry unknown variant`)

// A Randomizer makes schemas and rows.
type Randomizer struct {
	*rand.Rand
	lastID   int32
	distinct int64 // about how many values a column has
	Nulls    int   // in percent
}

// NewRandomizer chooses by the seed how varied its values are.
func NewRandomizer(seed int) *Randomizer {
	r := &Randomizer{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	r.distinct, r.Nulls = []int64{1, 20, 3000, 1 << 29}[r.IntN(4)], []int{0, 1, 30, 95}[r.IntN(4)]
	return r
}

// Field makes a field that is nested to at most that depth.
func (r *Randomizer) Field(name string, depth int) schema.Field {
	r.lastID++
	f := Field(r.lastID, name, Primitives[r.IntN(len(Primitives))])
	switch kind := r.IntN(7); {
	case depth == 0:
	case kind == 0:
		f.Type = schema.Type{Kind: schema.Struct, Fields: []schema.Field{r.Field("a", depth-1), r.Field("b", depth-1)}}
	case kind == 1:
		f.Type = schema.Type{Kind: schema.List, Fields: []schema.Field{r.Field("element", depth-1)}}
	case kind == 2:
		r.lastID++
		key := Field(r.lastID, "key", "string")
		key.Required = true
		f.Type = schema.Type{Kind: schema.Map, Fields: []schema.Field{key, r.Field("value", depth-1)}}
	}
	f.Required = r.IntN(3) == 0 && f.Type.Kind != schema.Unknown
	return f
}

// Vector makes rows of a field.
func (r *Randomizer) Vector(f *schema.Field, rows int) *column.Vector {
	v := column.Empty(&f.Type)
	for range rows {
		r.appendRow(v, f)
	}
	return v
}

func (r *Randomizer) appendRow(v *column.Vector, f *schema.Field) {
	t, repeats := &f.Type, 1
	switch {
	case t.Kind == schema.Unknown || !f.Required && r.IntN(100) < r.Nulls:
		v.AppendValue(t, schema.Value{Null: true})
		return
	case t.Kind.Class() != schema.ClassNone:
		v.AppendValue(t, r.value(t))
		return
	case t.Kind == schema.List || t.Kind == schema.Map:
		repeats = r.IntN(4)
	}
	for range repeats {
		for i, child := range v.Children {
			r.appendRow(child, &column.Parts(t)[i])
		}
	}
	v.EndRow(false)
}

func (r *Randomizer) value(t *schema.Type) schema.Value {
	n := r.Int64N(r.distinct) - r.distinct/2
	v := schema.Value{Int: n, Float: float64(float32(n) / 8), Decimal: schema.Int128From64(n), Bytes: fmt.Appendf(nil, "%016d", n)}
	switch {
	case t.Kind == schema.Boolean:
		v.Int &= 1
	case t.Kind == schema.Long:
		v.Int *= 0x1234_5678_9abc_def1
	case t.Kind == schema.Int:
		v.Int = int64(int32(n * 0x3456_789b))
	case t.Kind == schema.Fixed:
		v.Bytes = v.Bytes[16-t.Length:]
	case t.Kind == schema.String:
		v.Bytes = v.Bytes[n&15+1:]
	case t.Precision > 30:
		v.Decimal = schema.Int128{Hi: n, Lo: uint64(n) << 40}
	case n == 7:
		v.Float = math.NaN()
	}
	return v
}

// EditFooter returns a file whose footer has those changes.
func EditFooter(t testing.TB, data []byte, edit func(footer thrift.Value) thrift.Fields) []byte {
	t.Helper()
	start := Open(t, data).FooterSpan().Offset
	footer, _, err := thrift.Parse(data[start:])
	check(t, err)
	edited := footer.With(edit(footer)).Append(slices.Clone(data[:start]))
	return append(binary.LittleEndian.AppendUint32(edited, uint32(int64(len(edited))-start)), spec.Magic...)
}

func editEach(list thrift.Value, edit func(i int, element thrift.Value) thrift.Fields) thrift.Value {
	var edited []thrift.Value
	for i, element := range list.Elements() {
		edited = append(edited, element.With(edit(i, element)))
	}
	return thrift.List(thrift.TypeStruct, edited...)
}

// EditChunks changes the metadata of every chunk.
func EditChunks(t testing.TB, data []byte, changes thrift.Fields) []byte {
	return EditFooter(t, data, func(footer thrift.Value) thrift.Fields {
		return thrift.Fields{spec.FileGroups: editEach(footer.Field(spec.FileGroups), func(_ int, group thrift.Value) thrift.Fields {
			return thrift.Fields{spec.GroupChunks: editEach(group.Field(spec.GroupChunks), func(_ int, chunk thrift.Value) thrift.Fields {
				return thrift.Fields{spec.ChunkMetadata: chunk.Field(spec.ChunkMetadata).With(changes)}
			})}
		})}
	})
}

// EditColumn changes the first column's entry in the schema.
func EditColumn(t testing.TB, data []byte, changes thrift.Fields) []byte {
	return EditFooter(t, data, func(footer thrift.Value) thrift.Fields {
		return thrift.Fields{spec.FileSchema: editEach(footer.Field(spec.FileSchema), func(i int, _ thrift.Value) thrift.Fields {
			if i == 1 {
				return changes
			}
			return nil
		})}
	})
}
