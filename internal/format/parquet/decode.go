package parquet

import (
	"errors"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
)

// ErrShortPage is for values that end too soon.
var ErrShortPage = errors.New("a page holds fewer values than it states")

// A Run is consecutive entries of a leaf: the levels of each, and the values of those that have one.
type Run struct {
	Entries     int
	Repetitions []uint8 // empty if the leaf is in no list
	Definitions []uint8 // empty if it is never null
	Values      column.Vector
}

// A pageDecoder decodes the pages of one chunk, each into the buffers of the last.
type pageDecoder struct {
	leaf  *Leaf
	codec codec.Codec

	page           Run
	fromDictionary bool // the page's Data is the dictionary's, and so outlives it
	dictionary     ValueDecoder
	hasDictionary  bool
	direct         ValueDecoder

	open, openDictionary OpenPage
	indexes              []int32
}

func (d *pageDecoder) decodeDictionary(p *Page) error {
	if isPlain := p.Encoding == spec.EncodingPlain || p.Encoding == spec.EncodingPlainDictionary; d.hasDictionary || !isPlain {
		return errors.New("it has a second dictionary, or one that is not plain")
	}
	o := &d.openDictionary
	if err := o.Open(p, d.leaf, d.codec); err != nil {
		return err
	}
	d.hasDictionary = true
	if o.spilled != nil {
		return d.dictionary.locate(o.spilled, 0, o.Count)
	} else if d.codec == codec.None { // the next page takes the body's place
		o.plain = append(o.plain[:0], o.Data...)
		o.Data = o.plain
	}
	return d.dictionary.Decode(&d.leaf.StoredType, spec.EncodingPlain, o.Data, o.Count)
}

func (d *pageDecoder) decodeData(p *Page) (err error) {
	o := &d.open
	if err := o.Open(p, d.leaf, d.codec); err != nil {
		return err
	}
	d.fromDictionary = p.Encoding.UsesDictionary() && o.Count > 0
	switch {
	case d.fromDictionary:
		err = d.lookUp()
	case o.spilled != nil:
		err = d.direct.locate(o.spilled, int64(len(o.plain)-len(o.Data)), o.Count)
	default:
		err = d.direct.Decode(&d.leaf.StoredType, p.Encoding, o.Data, o.Count)
	}
	if err == nil {
		d.page = Run{p.Entries, o.Repetitions, o.Definitions, d.direct.Vector}
	}
	return err
}

// lookUp decodes indexes into the dictionary.
func (d *pageDecoder) lookUp() (err error) {
	if !d.hasDictionary {
		return errors.New("a page lacks its dictionary")
	}
	d.indexes, err = d.open.Indexes(d.indexes)
	if err != nil {
		return err
	}
	from, to, ok := &d.dictionary.Vector, &d.direct.Vector, false
	d.direct.reset(d.open.Count)
	switch {
	case len(from.Decimals) > 0:
		to.Decimals, ok = packed.Gather(to.Decimals, from.Decimals, d.indexes)
	case len(from.Ints) > 0:
		to.Ints, ok = packed.Gather(to.Ints, from.Ints, d.indexes)
	case len(from.Floats) > 0:
		to.Floats, ok = packed.Gather(to.Floats, from.Floats, d.indexes)
	default:
		to.Spans, ok = packed.Gather(to.Spans, from.Spans, d.indexes)
		to.Data = from.Data
	}
	if !ok {
		return errors.New("a page points past the end of its dictionary")
	}
	return nil
}
