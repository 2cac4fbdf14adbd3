// Package parquet reads Parquet files, column by column or page by page.
// Package writer makes new ones, and splice those that reuse the pages of a stored one.
package parquet

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
)

// The limits on what a file may ask us to hold. docs/reference/served-files.md states them.
const (
	MaxFooterSize = 256 << 20 // also of a page index
	MaxPageSize   = 256 << 20 // stored or decompressed, where no budget sets the limit
	maxPageValues = 1 << 25
	maxPageHeader = 16 << 20
	MaxRows       = 1 << 36
	maxFields     = 1 << 18
	maxBatchSize  = 1 << 30 // the bytes of one column in one call of Next
	maxBatchItems = 1 << 26 // and its list elements
)

const (
	trailerSize    = 8        // the footer's length, and the magic
	tailSize       = 64 << 10 // holds most footers, and the whole of a small file
	encryptedMagic = "PARE"
)

// A File is an open Parquet file. It is a column.File.
type File struct {
	*Tree
	Name   string
	Source storage.File
	tail   []byte

	Footer [spec.FileEncryption + 1]thrift.Value
	fields []schema.Field
	groups []column.Group
	Chunks [][]Chunk // by group and leaf
	rows   int64

	cache memo.Cache // for large pages; may be nil
	key   memo.Key

	pagesRead atomic.Int64
}

// A Chunk is the pages of one leaf in one row group.
type Chunk struct {
	Span
	Values, PlainSize        int64
	Codec                    codec.Codec
	Metadata                 thrift.Value
	offsetIndex, ColumnIndex Span
}

// A Span is a range of bytes in a file.
type Span struct{ Offset, Length int64 }

// End is the offset after the last byte.
func (s Span) End() int64 { return s.Offset + s.Length }

// Holds reports whether all of inner lies in s.
func (s Span) Holds(inner Span) bool {
	return inner.Offset >= s.Offset && inner.Length >= 0 && inner.Offset <= s.End() && inner.Length <= s.End()-inner.Offset
}

// Open reads the footer of source, which errors call name. The caller closes
// Source when it is done with the File.
func Open(ctx context.Context, source storage.File, name string) (*File, error) {
	f := &File{Name: name, Source: source}
	footer, err := f.readFooter(ctx)
	if err != nil {
		return nil, err
	}
	parsed, _, err := thrift.Parse(footer)
	if err != nil {
		return nil, f.corrupt("its footer is malformed: %v", err)
	}
	parsed.Unpack(f.Footer[:])
	if f.Footer[spec.FileEncryption].Exists() {
		return nil, f.encrypted()
	}
	if f.Tree, err = ParseSchema(f.Footer[spec.FileSchema]); err == nil {
		err = f.parseGroups()
	}
	if err != nil {
		return nil, f.corrupt("%v", err)
	}
	if orders := f.Footer[spec.FileColumnOrders]; orders.Len() == len(f.Leaves) {
		for i, order := range orders.Elements() {
			f.Leaves[i].TypeOrdered = order.Field(spec.OrderByType).Exists()
		}
	}
	f.fields = fieldsOf(f.Columns)
	storage.Hint(source, f.ChunkOffsets())
	return f, nil
}

// ChunkOffsets returns where each column chunk starts, and where the last ends.
func (f *File) ChunkOffsets() []int64 {
	bounds, end := make([]int64, 0, len(f.Chunks)*len(f.Leaves)+1), int64(0)
	for _, group := range f.Chunks {
		for i := range group {
			bounds, end = append(bounds, group[i].Offset), max(end, group[i].End())
		}
	}
	return append(bounds, end)
}

func (f *File) readFooter(ctx context.Context) ([]byte, error) {
	size := f.Source.Size()
	if size < int64(len(spec.Magic)+trailerSize) {
		return nil, f.corrupt("it is not a Parquet file: it has only %d bytes", size)
	}
	tail := make([]byte, min(size, tailSize))
	if err := f.readAt(ctx, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	f.tail = tail
	trailer := tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch magic := string(trailer[4:]); {
	case magic == encryptedMagic:
		return nil, f.encrypted()
	case magic != spec.Magic:
		return nil, f.corrupt("it is not a Parquet file, or is cut short: it does not end with %s", spec.Magic)
	}
	return f.readMetadata(ctx, Span{size - trailerSize - length, length}, "footer")
}

func (f *File) parseGroups() error {
	if !f.Footer[spec.FileGroups].Exists() {
		return errors.New("its footer has no list of row groups")
	}
	room := f.Source.Size()
	for i, raw := range f.Footer[spec.FileGroups].Elements() {
		var fields [spec.GroupRows + 1]thrift.Value
		raw.Unpack(fields[:])
		group := column.Group{FirstRow: f.rows, Rows: fields[spec.GroupRows].IntOr(-1)}
		if group.Rows < 0 || group.Rows > MaxRows-f.rows || fields[spec.GroupChunks].Len() != len(f.Leaves) {
			return fmt.Errorf("row group %d states %d rows and %d of the %d columns", i, group.Rows, fields[spec.GroupChunks].Len(), len(f.Leaves))
		}
		chunks := make([]Chunk, len(f.Leaves))
		for j, raw := range fields[spec.GroupChunks].Elements() {
			if err := f.parseChunk(&chunks[j], raw, f.Leaves[j], group.Rows); err != nil {
				return fmt.Errorf("row group %d, column %q: %w", i, f.Leaves[j].Name(), err)
			}
			if room -= chunks[j].Length; room < 0 {
				return errors.New("its columns overlap")
			}
			group.Bytes += chunks[j].PlainSize
			group.PageBytes = max(group.PageBytes, chunks[j].UnleasedPageBytes())
		}
		f.groups, f.Chunks, f.rows = append(f.groups, group), append(f.Chunks, chunks), f.rows+group.Rows
	}
	// Some writers leave the total at 0. Any other disagreement may be a lost row group.
	if stated := f.Footer[spec.FileRows].Int(); stated != f.rows && stated != 0 {
		return fmt.Errorf("its footer states %d rows, but its row groups hold %d", stated, f.rows)
	}
	return nil
}

func (f *File) parseChunk(c *Chunk, raw thrift.Value, l *Leaf, rows int64) error {
	var outer [spec.ChunkColumnIndexLength + 1]thrift.Value
	var meta [spec.MetaDictionaryOffset + 1]thrift.Value
	raw.Unpack(outer[:])
	outer[spec.ChunkMetadata].Unpack(meta[:])
	*c = Chunk{
		Span:        Span{meta[spec.MetaDataOffset].Int(), meta[spec.MetaStoredSize].Int()},
		Values:      meta[spec.MetaValues].Int(),
		PlainSize:   min(max(meta[spec.MetaPlainSize].Int(), 0), 1<<40),
		Codec:       codec.Codec(meta[spec.MetaCodec].Int()),
		Metadata:    outer[spec.ChunkMetadata],
		offsetIndex: Span{outer[spec.ChunkOffsetIndex].Int(), outer[spec.ChunkOffsetIndexLength].Int()},
		ColumnIndex: Span{outer[spec.ChunkColumnIndex].Int(), outer[spec.ChunkColumnIndexLength].Int()},
	}
	if dictionary := meta[spec.MetaDictionaryOffset].Int(); dictionary > 0 && dictionary < c.Offset {
		c.Offset = dictionary
	}
	switch {
	case len(outer[spec.ChunkFilePath].Bytes()) > 0:
		return errors.New("its pages lie in another file")
	case meta[spec.MetaType].IntOr(-1) != int64(l.Physical):
		return errors.New("its type is not that of the schema")
	case rows == 0:
		c.Span = Span{}
	case !f.Body().Holds(c.Span):
		return errors.New("its pages lie outside the file")
	case c.Values < rows || l.Repetition == 0 && c.Values != rows:
		return fmt.Errorf("it states %d values for %d rows", c.Values, rows)
	}
	return nil
}

// Fields implements column.File. A variant's type lists its parts as fields.
func (f *File) Fields() []schema.Field { return f.fields }

// Groups implements column.File.
func (f *File) Groups() []column.Group { return f.groups }

// Rows is the number of rows in the file.
func (f *File) Rows() int64 { return f.rows }

// PagesRead is the number of data pages that cursors have decoded.
func (f *File) PagesRead() int64 { return f.pagesRead.Load() }

// Body is the part of the file in which a footer may point.
func (f *File) Body() Span {
	return Span{int64(len(spec.Magic)), f.Source.Size() - int64(len(spec.Magic)) - trailerSize}
}

func (f *File) readAt(ctx context.Context, p []byte, offset int64) error {
	if tailStart := f.Source.Size() - int64(len(f.tail)); offset+int64(len(p)) > tailStart {
		before := max(tailStart-offset, 0)
		copy(p[before:], f.tail[offset+before-tailStart:])
		if p = p[:before]; before == 0 {
			return nil
		}
	}
	n, err := f.Source.ReadAt(ctx, p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return f.corrupt("it is cut short at byte %d", offset+int64(n))
	}
	return err
}

// readMetadata returns a footer, an index or a bloom filter.
func (f *File) readMetadata(ctx context.Context, at Span, what string) ([]byte, error) {
	if !f.Body().Holds(at) {
		return nil, f.corrupt("its %s lies outside the file", what)
	}
	if at.Length > MaxFooterSize {
		return nil, f.corrupt("its %s has %d bytes, and the limit is %d", what, at.Length, MaxFooterSize)
	}
	data := make([]byte, at.Length)
	return data, f.readAt(ctx, data, at.Offset)
}

func (f *File) corrupt(format string, args ...any) error {
	return fault.Corrupt("%s: %s", f.Name, fmt.Sprintf(format, args...))
}

func (f *File) encrypted() error {
	return fault.Unsupported("%s: it is encrypted, which is not supported", f.Name)
}

// Blame names the file and the column in an error from decoding.
func (f *File) Blame(l *Leaf, err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return fault.Unsupported("%s: column %q: %v", f.Name, l.Name(), err)
	}
	return f.corrupt("column %q: %v", l.Name(), err)
}

// Name is the leaf's path, for errors.
func (l *Leaf) Name() string { return strings.Join(l.Path, ".") }

// CountPages returns the data pages that the footer states, and how many of them use the dictionary.
// Both are 0 if it does not say.
func (c *Chunk) CountPages() (pages, indexed int64) {
	for _, usage := range c.Metadata.Field(spec.MetaEncodingStats).Elements() {
		if n := max(int64(int32(usage.Field(spec.UsagePages).Int())), 0); usage.Field(spec.UsagePageType).Int() != spec.PageDictionary {
			if pages += n; spec.Encoding(usage.Field(spec.UsageEncoding).Int()).UsesDictionary() {
				indexed += n
			}
		}
	}
	return pages, indexed
}

// Encodings returns those that the footer lists, of values and of levels.
func (c *Chunk) Encodings() (listed []spec.Encoding) {
	for _, how := range c.Metadata.Field(spec.MetaEncodings).Elements() {
		listed = append(listed, spec.Encoding(how.Int()))
	}
	return listed
}

// Over returns the same file on another handle. With nil it refers to none, and can be kept.
func (f *File) Over(source storage.File) *File {
	return &File{Tree: f.Tree, Name: f.Name, Source: source, Footer: f.Footer, fields: f.fields, groups: f.groups, Chunks: f.Chunks, rows: f.rows, cache: f.cache, key: f.key}
}

// FooterSpan is where the footer lies, with the trailer after it.
func (f *File) FooterSpan() Span {
	length := trailerSize + int64(binary.LittleEndian.Uint32(f.tail[len(f.tail)-trailerSize:]))
	return Span{f.Source.Size() - length, length}
}

// FooterDigest tells the stored file from another that took its name.
func (f *File) FooterDigest() [sha256.Size]byte {
	return sha256.Sum256(f.Footer[spec.FileGroups].Append(f.Footer[spec.FileSchema].Append(nil)))
}

// HasV2Pages reports whether the footer states any pages of version 2.
func (c *Chunk) HasV2Pages() bool {
	for _, usage := range c.Metadata.Field(spec.MetaEncodingStats).Elements() {
		if usage.Field(spec.UsagePageType).Int() == spec.PageDataV2 {
			return true
		}
	}
	return false
}
