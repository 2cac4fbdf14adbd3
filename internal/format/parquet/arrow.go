package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// Arrow's writers keep their own schema in the footer, and Arrow's readers go
// by it. It may say that a string was categorical or had 64-bit offsets, or that
// an instant was in Paris. Iceberg knows none of that, so one file of a table may
// differ from the next, and readers then refuse to take them as one dataset.
// Such a file is served without its properties. One whose embedded schema adds
// nothing is left as stored, since that lets the kernel read it by itself.

// KeyValue.
const propertyKey, propertyValue = 1, 2

// HasOwnTypes reports whether the footer's properties give a column a type or a role that its Parquet type does not.
func (f *File) HasOwnTypes() bool {
	for _, property := range f.Footer[spec.FileProperties].Elements() {
		switch string(property.Field(propertyKey).Bytes()) {
		case "pandas":
			return true
		case "ARROW:schema":
			if !isPlainArrowSchema(property.Field(propertyValue).Bytes()) {
				return true
			}
		}
	}
	return false
}

// The places of fields in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	arrowMessageHeader                                                           = 2
	arrowSchemaFields, arrowSchemaMetadata                                       = 1, 2
	arrowTypeKind, arrowType, arrowDictionary, arrowChildren, arrowFieldMetadata = 2, 3, 4, 5, 6
)

// The members of Arrow's union Type that a reader would choose for a Parquet type by itself.
const (
	arrowNull = iota + 1
	arrowInt
	arrowFloat
	arrowBinary
	arrowString
	arrowBool
	arrowDecimal
	arrowDate
	arrowTime
	arrowTimestamp
	_
	arrowList
	arrowStruct
	_
	arrowFixedBinary
	_
	arrowMap
)

func isPlainArrowSchema(encoded []byte) bool {
	message, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(message) < 8 {
		return false
	}
	if binary.LittleEndian.Uint32(message) == 0xffffffff { // which old writers leave out
		message = message[4:]
	}
	b := &flatBuffer{data: message[4:], budget: len(message)}
	root := b.follow(b.field(b.pointee(0), arrowMessageHeader))
	return root != 0 && b.property(root, arrowSchemaMetadata, "pandas") == "" && b.arePlain(b.tables(root, arrowSchemaFields), 0) && !b.malformed
}

func (b *flatBuffer) arePlain(fields []int, depth int) bool {
	return depth <= 2*schema.MaxDepth && !slices.ContainsFunc(fields, func(field int) bool {
		extension := b.property(field, arrowFieldMetadata, "ARROW:extension:name")
		return b.field(field, arrowDictionary) != 0 || extension != "" && extension != "arrow.uuid" ||
			!b.isPlainType(b.scalar(field, arrowTypeKind, 1, 0), b.follow(b.field(field, arrowType))) || !b.arePlain(b.tables(field, arrowChildren), depth+1)
	})
}

func (b *flatBuffer) isPlainType(kind, details int) bool {
	switch kind {
	case arrowNull, arrowInt, arrowFloat, arrowBinary, arrowString, arrowBool, arrowTime, arrowList, arrowStruct, arrowFixedBinary, arrowMap:
		return true
	case arrowDecimal:
		return b.scalar(details, 2, 4, 128) == 128 // bits
	case arrowDate:
		return b.scalar(details, 0, 2, 1) == 0 // days, and not milliseconds
	case arrowTimestamp:
		zone := b.text(details, 1)
		return zone == "" || zone == "UTC"
	}
	return false
}

// A flatBuffer reads tables by their offsets, and checks each, which the FlatBuffers library for Go does not.
// An absent field or table has the offset 0.
type flatBuffer struct {
	data      []byte
	budget    int // of tables to visit, since offsets may lead to one many times
	malformed bool
}

func (b *flatBuffer) number(at, width int) int {
	var bytes [4]byte
	if at < 0 || at+width > len(b.data) {
		b.malformed = true
		return 0
	}
	copy(bytes[:], b.data[at:at+width])
	return int(int32(binary.LittleEndian.Uint32(bytes[:])))
}

func (b *flatBuffer) pointee(at int) int { return at + b.number(at, 4) }

func (b *flatBuffer) follow(field int) int {
	if field == 0 {
		return 0
	}
	return b.pointee(field)
}

func (b *flatBuffer) field(table, place int) int {
	if table == 0 {
		return 0
	}
	directory := table - b.number(table, 4)
	if entry := 4 + 2*place; entry < b.number(directory, 2) && b.number(directory+entry, 2) != 0 {
		return table + b.number(directory+entry, 2)
	}
	return 0
}

func (b *flatBuffer) scalar(table, place, width, fallback int) int {
	if at := b.field(table, place); at != 0 {
		return b.number(at, width)
	}
	return fallback
}

// vector returns where the elements of a vector or a string begin, and their number.
func (b *flatBuffer) vector(table, place int) (start, length int) {
	at := b.follow(b.field(table, place))
	if at == 0 {
		return 0, 0
	}
	if length = b.number(at, 4); b.malformed || length < 0 || length > len(b.data)-at-4 {
		b.malformed = true
		return 0, 0
	}
	return at + 4, length
}

func (b *flatBuffer) text(table, place int) string {
	const longest = 64 // longer than any that is compared
	start, length := b.vector(table, place)
	return string(b.data[start:][:min(length, longest)])
}

func (b *flatBuffer) tables(table, place int) (found []int) {
	const leastSize = 8
	start, length := b.vector(table, place)
	if b.budget -= leastSize * length; b.budget < 0 {
		b.malformed = true
		return nil
	}
	for i := range length {
		found = append(found, b.pointee(start+4*i))
	}
	return found
}

func (b *flatBuffer) property(table, place int, key string) string {
	for _, pair := range b.tables(table, place) {
		if b.text(pair, 0) == key {
			return b.text(pair, 1)
		}
	}
	return ""
}
