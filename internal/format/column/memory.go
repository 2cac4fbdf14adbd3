package column

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// RangesMemory returns the bytes that a list of ranges takes.
func RangesMemory(ranges []Range) int64 { return int64(cap(ranges)) * int64(unsafe.Sizeof(Range{})) }

// AppendImage appends a copy of the vector's memory. Only this process can load it.
func (v *Vector) AppendImage(image []byte) []byte {
	image = appendSlice(image, []int{v.Len, len(v.Children)})
	image = appendSlice(appendSlice(image, v.Nulls), v.Offsets)
	image = appendSlice(appendSlice(appendSlice(image, v.Ints), v.Floats), v.Decimals)
	image = appendSlice(appendSlice(image, v.Spans), v.Data)
	for _, child := range v.Children {
		image = child.AppendImage(image)
	}
	return image
}

// LoadImage makes the vector a copy of the one that an image begins with, and returns the rest. It reuses the vector's memory.
func (v *Vector) LoadImage(image []byte) (rest []byte) {
	var shape []int
	image = loadSlice(image, &shape)
	image = loadSlice(loadSlice(image, &v.Nulls), &v.Offsets)
	image = loadSlice(loadSlice(loadSlice(image, &v.Ints), &v.Floats), &v.Decimals)
	image = loadSlice(loadSlice(image, &v.Spans), &v.Data)
	if len(v.Nulls) == 0 {
		v.Nulls = nil
	}
	for len(v.Children) < shape[1] {
		v.Children = append(v.Children, &Vector{})
	}
	v.Len, v.Children = shape[0], v.Children[:shape[1]]
	for _, child := range v.Children {
		image = child.LoadImage(image)
	}
	return image
}

// bytesOf is for types that hold no pointer.
func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

func appendSlice[T any](image []byte, s []T) []byte {
	return append(binary.AppendUvarint(image, uint64(len(s))), bytesOf(s)...)
}

func loadSlice[T any](image []byte, s *[]T) []byte {
	length, size := binary.Uvarint(image)
	*s = slices.Grow((*s)[:0], int(length))[:length]
	return image[size+copy(bytesOf(*s), image[size:]):]
}
