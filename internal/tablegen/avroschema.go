package tablegen

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"math"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"icebergfs/internal/schema"
)

// blockBytes is the size at which Iceberg Java ends an Avro block.
const blockBytes = 64_000

// newContainer starts an Avro file whose header holds the schema with all its field ids.
func newContainer(out *bytes.Buffer, avroSchema object, header map[string]string) (*ocf.Encoder, error) {
	text, err := json.Marshal(avroSchema)
	if err != nil {
		return nil, err
	}
	metadata := map[string][]byte{}
	for key, value := range header {
		metadata[key] = []byte(value)
	}
	return ocf.NewEncoder(string(text), out,
		ocf.WithEncoderSchemaCache(&avro.SchemaCache{}),
		ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return text, nil }),
		ocf.WithMetadata(metadata),
		ocf.WithCodec(ocf.Deflate), ocf.WithCompressionLevel(flate.BestSpeed),
		ocf.WithBlockLength(math.MaxInt32), ocf.WithBlockSize(blockBytes))
}

func record(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
}

func required(id int, name string, avroType any) object {
	return object{"name": name, "type": avroType, "field-id": id}
}

func optional(id int, name string, avroType any) object {
	return object{"name": name, "type": []any{"null", avroType}, "default": nil, "field-id": id}
}

func list(elementID int, items any) object {
	return object{"type": "array", "items": items, "element-id": elementID}
}

func mapByColumn(keyID int, valueType string) object {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required(keyID, "key", "int"), required(keyID+1, "value", valueType))
	return object{"type": "array", "logicalType": "map", "items": pair}
}

func manifestListSchema(version int) object {
	summary := record("r508",
		required(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes"))
	fields := []object{
		required(500, "manifest_path", "string"),
		required(501, "manifest_length", "long"),
		required(502, "partition_spec_id", "int"),
		required(517, "content", "int"),
		required(515, "sequence_number", "long"),
		required(516, "min_sequence_number", "long"),
		required(503, "added_snapshot_id", "long"),
		required(504, "added_files_count", "int"),
		required(505, "existing_files_count", "int"),
		required(506, "deleted_files_count", "int"),
		required(512, "added_rows_count", "long"),
		required(513, "existing_rows_count", "long"),
		required(514, "deleted_rows_count", "long"),
		optional(507, "partitions", list(508, summary)),
	}
	if version >= 3 {
		fields = append(fields, optional(520, "first_row_id", "long"))
	}
	return record("manifest_file", fields...)
}

// manifestSchema is the layout that encodeEntry follows.
func manifestSchema(version int, partition []object) object {
	file := []object{
		required(134, "content", "int"),
		required(100, "file_path", "string"),
		required(101, "file_format", "string"),
		required(102, "partition", record("r102", partition...)),
		required(103, "record_count", "long"),
		required(104, "file_size_in_bytes", "long"),
		optional(108, "column_sizes", mapByColumn(117, "long")),
		optional(109, "value_counts", mapByColumn(119, "long")),
		optional(110, "null_value_counts", mapByColumn(121, "long")),
		optional(137, "nan_value_counts", mapByColumn(138, "long")),
		optional(125, "lower_bounds", mapByColumn(126, "bytes")),
		optional(128, "upper_bounds", mapByColumn(129, "bytes")),
		optional(135, "equality_ids", list(136, "int")),
		optional(143, "referenced_data_file", "string"),
	}
	if version >= 3 {
		file = append(file, optional(144, "content_offset", "long"), optional(145, "content_size_in_bytes", "long"))
	}
	return record("manifest_entry",
		required(0, "status", "int"),
		optional(1, "snapshot_id", "long"),
		optional(3, "sequence_number", "long"),
		optional(4, "file_sequence_number", "long"),
		required(2, "data_file", record("r2", file...)))
}

// partitionAvroType spells a partition field's type. A fixed takes its name from the field's id.
func partitionAvroType(t schema.Type, id int) any {
	fixed := object{"type": "fixed", "name": fmt.Sprintf("fixed_%d", id), "size": t.Length}
	switch t.Kind {
	case schema.Date:
		return object{"type": "int", "logicalType": "date"}
	case schema.Time:
		return object{"type": "long", "logicalType": "time-micros"}
	case schema.Timestamp, schema.TimestampTZ:
		return object{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": t.Kind.HasZone()}
	case schema.TimestampNanos, schema.TimestampTZNanos:
		return object{"type": "long", "logicalType": "timestamp-nanos", "adjust-to-utc": t.Kind.HasZone()}
	case schema.Binary:
		return "bytes"
	case schema.Decimal:
		fixed["logicalType"], fixed["precision"], fixed["scale"] = "decimal", t.Precision, t.Scale
		fixed["size"] = decimalBytes(t.Precision)
		return fixed
	case schema.UUID:
		fixed["logicalType"], fixed["size"] = "uuid", 16
		return fixed
	case schema.Fixed:
		return fixed
	default:
		return t.Kind.String()
	}
}

// decimalBytes is the fewest bytes that hold every decimal of a precision.
func decimalBytes(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

func fixedDecimal(t schema.Type, n schema.Int128) []byte {
	all := n.BigEndian()
	return all[len(all)-decimalBytes(t.Precision):]
}
