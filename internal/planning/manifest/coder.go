package manifest

import (
	"encoding/binary"
	"unsafe"
)

// A coder writes values to a part or reads them from one, so that one list of
// calls does both and the two cannot drift apart. Every value takes whole words,
// which lets an array be used where it lies.
type coder struct {
	mode   mode
	data   []byte // written so far, or still to be read
	size   int    // that writing would take
	failed bool
}

type mode uint8

const (
	measuring mode = iota
	writing
	reading
)

const word = 8

// bytes writes b, or reads n bytes in its place.
func (c *coder) bytes(b []byte, n int) []byte {
	padded := (n + word - 1) &^ (word - 1)
	switch {
	case c.mode == measuring:
		c.size += padded
	case c.mode == writing:
		c.data = append(append(c.data, b...), make([]byte, padded-n)...)
	case c.failed || padded > len(c.data) || uintptr(unsafe.Pointer(unsafe.SliceData(c.data)))%word != 0 && n > 0:
		c.failed = true
	default:
		b, c.data = c.data[:n], c.data[padded:]
	}
	return b
}

func number[T int | int32 | int64](c *coder, n *T) {
	var written [word]byte
	binary.LittleEndian.PutUint64(written[:], uint64(*n))
	if read := c.bytes(written[:], word); c.mode == reading {
		*n = T(binary.LittleEndian.Uint64(read))
	}
}

func flag(c *coder, set *bool) {
	n := 0
	if *set {
		n = 1
	}
	if number(c, &n); c.mode == reading {
		*set = n != 0
	}
}

// count codes the length of a slice whose elements each take at least that many bytes.
func count(c *coder, n, each int) int {
	if number(c, &n); c.mode == reading && (n < 0 || n > len(c.data)/each) {
		c.failed = true
		return 0
	}
	return n
}

// length codes a slice's length, and leaves its elements to the caller.
func length[T any](c *coder, s *[]T) {
	if n := count(c, len(*s), 2*word); c.mode == reading {
		*s = make([]T, n)
	}
}

// array codes a slice of elements that hold no pointer. An empty one is read as nil.
func array[S ~[]T, T uint32 | byte | facts | traits | shared](c *coder, s *S) {
	each := int(unsafe.Sizeof(*new(T)))
	n := count(c, len(*s), each)
	data := c.bytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(*s))), len(*s)*each), n*each)
	if c.mode == reading && !c.failed && n > 0 {
		*s = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), n)
	}
}
