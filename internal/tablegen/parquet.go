package tablegen

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/parquet-go/parquet-go"

	"icebergfs/internal/schema"
)

const (
	batchRows       = 1024
	dictionaryBytes = 128 << 10 // beyond this a column falls back to plain values
)

// A leaf is a primitive field, with the definition level of a value that is present.
type leaf struct {
	schema.Field
	level int
}

func leavesOf(fields []schema.Field, level int) (leaves []leaf) {
	for _, f := range fields {
		l := leaf{f, level}
		if !f.Required {
			l.level++
		}
		if f.Type.Kind.IsNested() {
			leaves = append(leaves, leavesOf(f.Type.Fields, l.level)...)
		} else {
			leaves = append(leaves, l)
		}
	}
	return leaves
}

// writeParquet writes f's rows, and returns it with its counts and statistics.
func (t *Table) writeParquet(f File, fields []schema.Field, rows iter.Seq[Row]) (_ File, err error) {
	root, err := groupNode(fields)
	if err != nil {
		return f, err
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return f, err
	}
	out, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return f, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()

	options := []parquet.WriterOption{
		parquet.NewSchema("table", root), parquet.Compression(&parquet.Zstd),
		parquet.DataPageVersion(1), parquet.DictionaryMaxBytes(dictionaryBytes),
	}
	if t.rowGroupRows > 0 {
		options = append(options, parquet.MaxRowsPerRowGroup(t.rowGroupRows))
	}
	writer, leaves := parquet.NewGenericWriter[any](out, options...), leavesOf(fields, 0)
	seen := make([]extremes, len(leaves))
	for i, l := range leaves {
		seen[i].kind = l.Type.Kind
	}
	if f.Rows, err = copyRows(writer, leaves, rows, seen); err != nil {
		return f, err
	}
	if err := writer.Close(); err != nil {
		return f, err
	}
	for i, l := range leaves {
		var size int64
		for _, group := range writer.File().Metadata().RowGroups {
			size += group.Columns[i].MetaData.TotalCompressedSize
		}
		f.Columns = append(f.Columns, seen[i].stats(l.ID, size, f.Rows))
	}
	f.Size, err = out.Seek(0, io.SeekCurrent)
	return f, err
}

func copyRows(writer parquet.RowWriter, leaves []leaf, rows iter.Seq[Row], seen []extremes) (count int64, err error) {
	values := make([]parquet.Value, batchRows*len(leaves))
	batch := make([]parquet.Row, 0, batchRows)
	for row := range rows {
		if len(row) != len(leaves) {
			return 0, fmt.Errorf("a row has %d values, and the schema has %d leaves", len(row), len(leaves))
		}
		converted := values[len(batch)*len(leaves):][:len(leaves)]
		for i := range leaves {
			l, v := &leaves[i], &row[i]
			switch seen[i].add(v); {
			case !v.Null:
				converted[i] = parquetValue(&l.Type, v).Level(0, l.level, i)
			case l.Required:
				return 0, fmt.Errorf("the required column %s is given a null", l.Name)
			default:
				converted[i] = parquet.NullValue().Level(0, l.level-1, i)
			}
		}
		count++
		if batch = append(batch, converted); len(batch) == batchRows {
			if _, err := writer.WriteRows(batch); err != nil {
				return 0, err
			}
			batch = batch[:0]
		}
	}
	_, err = writer.WriteRows(batch)
	return count, err
}

func parquetValue(t *schema.Type, v *schema.Value) parquet.Value {
	switch t.Kind {
	case schema.Boolean:
		return parquet.BooleanValue(v.Int != 0)
	case schema.Int, schema.Date:
		return parquet.Int32Value(int32(v.Int))
	case schema.Float:
		return parquet.FloatValue(float32(v.Float))
	case schema.Double:
		return parquet.DoubleValue(v.Float)
	case schema.String, schema.Binary:
		return parquet.ByteArrayValue(v.Bytes)
	case schema.UUID, schema.Fixed:
		return parquet.FixedLenByteArrayValue(v.Bytes)
	case schema.Decimal:
		switch decimalStorage(t.Precision) {
		case parquet.Int32:
			return parquet.Int32Value(int32(v.Decimal.Lo))
		case parquet.Int64:
			return parquet.Int64Value(int64(v.Decimal.Lo))
		default:
			return parquet.FixedLenByteArrayValue(fixedDecimal(*t, v.Decimal))
		}
	default:
		return parquet.Int64Value(v.Int)
	}
}

func decimalStorage(precision int) parquet.Kind {
	switch {
	case precision <= 9:
		return parquet.Int32
	case precision <= 18:
		return parquet.Int64
	default:
		return parquet.FixedLenByteArray
	}
}

// An orderedGroup keeps its fields in the schema's order, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return slices.Clone(g.fields) }

func groupNode(fields []schema.Field) (parquet.Node, error) {
	group := orderedGroup{Group: parquet.Group{}}
	for _, f := range fields {
		node, err := typeNode(f.Type)
		if err != nil {
			return nil, err
		}
		if !f.Required {
			node = parquet.Optional(node)
		}
		node = parquet.FieldID(node, int(f.ID))
		group.Group[f.Name] = node
		group.fields = append(group.fields, parquet.Group{f.Name: node}.Fields()...)
	}
	return group, nil
}

func typeNode(t schema.Type) (parquet.Node, error) {
	switch t.Kind {
	case schema.Struct:
		return groupNode(t.Fields)
	case schema.Boolean:
		return parquet.Leaf(parquet.BooleanType), nil
	case schema.Int:
		return parquet.Leaf(parquet.Int32Type), nil
	case schema.Long:
		return parquet.Leaf(parquet.Int64Type), nil
	case schema.Float:
		return parquet.Leaf(parquet.FloatType), nil
	case schema.Double:
		return parquet.Leaf(parquet.DoubleType), nil
	case schema.Date:
		return parquet.Encoded(parquet.Date(), &parquet.RLEDictionary), nil
	case schema.Time:
		return parquet.TimeAdjusted(parquet.Microsecond, false), nil
	case schema.Timestamp, schema.TimestampTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Kind.HasZone()), nil
	case schema.TimestampNanos, schema.TimestampTZNanos:
		return parquet.TimestampAdjusted(parquet.Nanosecond, t.Kind.HasZone()), nil
	case schema.String:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary), nil
	case schema.Binary:
		return parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.Plain), nil
	case schema.UUID:
		return parquet.UUID(), nil
	case schema.Fixed:
		return parquet.Leaf(parquet.FixedLenByteArrayType(t.Length)), nil
	case schema.Decimal:
		storage := map[parquet.Kind]parquet.Type{
			parquet.Int32: parquet.Int32Type, parquet.Int64: parquet.Int64Type,
			parquet.FixedLenByteArray: parquet.FixedLenByteArrayType(decimalBytes(t.Precision)),
		}
		return parquet.Decimal(t.Scale, t.Precision, storage[decimalStorage(t.Precision)]), nil
	default:
		return nil, fmt.Errorf("rows of type %s cannot be written", t)
	}
}
