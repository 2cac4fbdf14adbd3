package hive

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// This file is as much of Thrift's binary protocol as the metastore's calls need.

const (
	typeStop   = 0
	typeBool   = 2
	typeByte   = 3
	typeDouble = 4
	typeI16    = 6
	typeI32    = 8
	typeI64    = 10
	typeString = 11
	typeStruct = 12
	typeMap    = 13
	typeSet    = 14
	typeList   = 15

	messageCall      = 0x80010001
	messageReply     = 0x80010002
	messageException = 0x80010003

	maxReplySize = 64 << 20
	maxValues    = 4 << 20
	maxDepth     = 32
)

var errProtocol = errors.New("the reply is not a metastore's")

// A record is a Thrift struct by field id. A reply's values are int64, string,
// record, []any, or map[string]any without its other kinds of key.
type record map[int16]any

// field returns the zero T for a field that is absent or of another type.
func field[T any](r record, id int16) T {
	value, _ := r[id].(T)
	return value
}

// args is a struct to send, with field ids counting from 1. Its values are
// string, []string, []int32 or args.
type args []any

func appendCall(b []byte, method string, a args) []byte {
	b = appendString(binary.BigEndian.AppendUint32(b, messageCall), method)
	return a.appendTo(binary.BigEndian.AppendUint32(b, 0)) // one call is in flight, so its number is of no use
}

func (a args) appendTo(b []byte) []byte {
	for i, value := range a {
		id := byte(i + 1)
		switch value := value.(type) {
		case string:
			b = appendString(append(b, typeString, 0, id), value)
		case args:
			b = value.appendTo(append(b, typeStruct, 0, id))
		case []string:
			b = binary.BigEndian.AppendUint32(append(b, typeList, 0, id, typeString), uint32(len(value)))
			for _, item := range value {
				b = appendString(b, item)
			}
		case []int32:
			b = binary.BigEndian.AppendUint32(append(b, typeList, 0, id, typeI32), uint32(len(value)))
			for _, item := range value {
				b = binary.BigEndian.AppendUint32(b, uint32(item))
			}
		}
	}
	return append(b, typeStop)
}

func appendString(b []byte, s string) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(s))), s...)
}

// readReply returns a call's result, or else the server's own exception.
func readReply(r *bufio.Reader) (body record, isException bool, err error) {
	d := decoder{r: r, bytesLeft: maxReplySize, valuesLeft: maxValues}
	kind := uint32(d.integer(4))
	if d.err == nil && kind != messageReply && kind != messageException {
		return nil, false, errProtocol
	}
	d.text()
	d.integer(4)
	body = d.record(0)
	return body, kind == messageException, d.err
}

// A decoder keeps its first error, and reads nothing after it.
type decoder struct {
	r                     *bufio.Reader
	bytesLeft, valuesLeft int64
	err                   error
}

func (d *decoder) fail(format string, a ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%w: %s", errProtocol, fmt.Sprintf(format, a...))
	}
}

func (d *decoder) bytes(n int64) []byte {
	if n < 0 || n > d.bytesLeft {
		d.fail("a length of %d, with a limit of %d bytes for the whole", n, maxReplySize)
	}
	if d.err != nil {
		return nil
	}
	d.bytesLeft -= n
	b := make([]byte, n)
	_, d.err = io.ReadFull(d.r, b)
	return b
}

func (d *decoder) integer(size int64) (n int64) {
	for i, b := range d.bytes(size) {
		if n = n<<8 | int64(b); i == 0 {
			n = int64(int8(b))
		}
	}
	return n
}

func (d *decoder) text() string { return string(d.bytes(d.integer(4))) }

func (d *decoder) count() int64 {
	n := d.integer(4)
	if n < 0 {
		d.fail("a count of %d", n)
	}
	return n
}

func (d *decoder) record(depth int) record {
	r := record{}
	for kind := d.integer(1); kind != typeStop && d.err == nil; kind = d.integer(1) {
		id := int16(d.integer(2))
		r[id] = d.value(kind, depth+1)
	}
	return r
}

func (d *decoder) value(kind int64, depth int) any {
	if d.valuesLeft--; d.valuesLeft < 0 || depth > maxDepth {
		d.fail("more than %d values or %d levels", maxValues, maxDepth)
		return nil
	}
	switch kind {
	case typeBool, typeByte:
		return d.integer(1)
	case typeI16:
		return d.integer(2)
	case typeI32:
		return d.integer(4)
	case typeI64, typeDouble:
		return d.integer(8)
	case typeString:
		return d.text()
	case typeStruct:
		return d.record(depth)
	case typeList, typeSet:
		var items []any
		for kind, n := d.integer(1), d.count(); n > 0 && d.err == nil; n-- {
			items = append(items, d.value(kind, depth+1))
		}
		return items
	case typeMap:
		items := map[string]any{}
		for keyKind, kind, n := d.integer(1), d.integer(1), d.count(); n > 0 && d.err == nil; n-- {
			key, value := d.value(keyKind, depth+1), d.value(kind, depth+1)
			if key, ok := key.(string); ok {
				items[key] = value
			}
		}
		return items
	}
	d.fail("the unknown type %d", kind)
	return nil
}
