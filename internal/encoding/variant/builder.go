package variant

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// A Builder writes variants one after another, and keeps its memory between
// them. A container's members are written first, and its header is put before
// them when it is closed, since the header's widths depend on their size.
type Builder struct {
	out     []byte
	members []member // of the containers that are open, outermost first
	header  []byte

	metadata []byte // as given to Start
	stored   int    // how many of the names it holds
	names    []string
	ids      map[string]int
}

// A member is a field of an object, or an element of an array.
type member struct {
	id    int
	start int // in out
}

// A Container is an object or an array that has been opened.
type Container struct{ start, firstMember int }

// Start begins a variant that has that metadata. Its value will be appended to dst.
func (b *Builder) Start(metadata, dst []byte) error {
	b.out, b.members = dst, b.members[:0]
	if len(metadata) > 0 && len(b.names) == b.stored && bytes.Equal(metadata, b.metadata) {
		return nil // as in most rows
	}
	b.metadata, b.names, b.ids = b.metadata[:0], b.names[:0], map[string]int{}
	names, err := ParseNames(metadata)
	if err != nil {
		return err
	}
	for id := range names.count {
		name, err := names.Name(id)
		if err != nil {
			return err
		}
		b.names = append(b.names, string(name))
		b.ids[b.names[id]] = id
	}
	b.metadata, b.stored = append(b.metadata, metadata...), names.count
	return nil
}

// Finish returns dst with the value appended, and the metadata, which is valid
// until Start. That is as it was given, unless it lacked the name of a field.
func (b *Builder) Finish() (metadata, dst []byte) {
	if len(b.names) == b.stored {
		return b.metadata, b.out
	}
	all := strings.Join(b.names, "")
	width := widthOf(max(len(all), len(b.names)))
	metadata = appendNumber([]byte{byte(width-1)<<6 | 1}, uint64(len(b.names)), width)
	offset := 0
	for _, name := range b.names {
		metadata, offset = appendNumber(metadata, uint64(offset), width), offset+len(name)
	}
	return append(appendNumber(metadata, uint64(offset), width), all...), b.out
}

// Len is the length of dst so far.
func (b *Builder) Len() int { return len(b.out) }

// Encoded writes a value that is already encoded under the same metadata.
func (b *Builder) Encoded(value []byte) error {
	var v Value
	if err := v.Parse(value); err != nil {
		return err
	}
	b.out = append(b.out, value[:v.size]...)
	return nil
}

// Open begins an object or an array.
func (b *Builder) Open() Container { return Container{len(b.out), len(b.members)} }

// Element says that the next value is an element of the innermost array.
func (b *Builder) Element() { b.members = append(b.members, member{start: len(b.out)}) }

// Field says that the next value is that field of the innermost object.
func (b *Builder) Field(name string) {
	id, known := b.ids[name]
	if !known {
		id = len(b.names)
		b.names, b.ids[name] = append(b.names, name), id
	}
	b.members = append(b.members, member{id, len(b.out)})
}

// FieldsOf gives the innermost object all the fields of an encoded one. It fails on one that is stored elsewhere too.
func (b *Builder) FieldsOf(object []byte, isShredded func(name string) bool) error {
	var v Value
	if err := v.Parse(object); err != nil {
		return err
	} else if v.Type != Object {
		return errors.New("a variant has shredded fields, and a value beside them that is no object")
	}
	for i := range v.Len() {
		id, offset := v.ID(i), v.offsets.at(i)
		if id >= b.stored || offset >= len(v.body) {
			return errShort
		} else if isShredded(b.names[id]) {
			return fmt.Errorf("a variant's field %q is shredded, and is in its value as well", b.names[id])
		}
		b.members = append(b.members, member{id, len(b.out) + offset})
	}
	b.out = append(b.out, v.body...)
	return nil
}

// CloseArray ends the innermost container.
func (b *Builder) CloseArray(c Container) { b.close(c, basicArray, 0) }

// CloseObject ends the innermost container. Its fields may have come in any order.
func (b *Builder) CloseObject(c Container) error {
	fields, highest := b.members[c.firstMember:], 0
	slices.SortFunc(fields, func(x, y member) int { return strings.Compare(b.names[x.id], b.names[y.id]) })
	for i, field := range fields {
		if i > 0 && b.names[field.id] == b.names[fields[i-1].id] {
			return fmt.Errorf("a variant has the field %q twice", b.names[field.id])
		}
		highest = max(highest, field.id)
	}
	b.close(c, basicObject, widthOf(highest))
	return nil
}

// close takes an idWidth of 0 for an array.
func (b *Builder) close(c Container, basic, idWidth int) {
	members, size := b.members[c.firstMember:], len(b.out)-c.start
	offsetWidth, countWidth, flags := widthOf(size), 1, 0
	if len(members) > math.MaxUint8 {
		countWidth, flags = 4, 1
	}
	if basic == basicObject {
		flags = flags<<2 | (idWidth - 1)
	}
	header := appendNumber(b.header[:0], uint64(flags<<4|(offsetWidth-1)<<2|basic), 1)
	header = appendNumber(header, uint64(len(members)), countWidth)
	for _, m := range members {
		header = appendNumber(header, uint64(m.id), idWidth)
	}
	for _, m := range members {
		header = appendNumber(header, uint64(m.start-c.start), offsetWidth)
	}
	b.header = appendNumber(header, uint64(size), offsetWidth)
	b.out, b.members = slices.Insert(b.out, c.start, b.header...), b.members[:c.firstMember]
}

func widthOf(n int) int { return max(1, (bits.Len(uint(n))+7)/8) }
