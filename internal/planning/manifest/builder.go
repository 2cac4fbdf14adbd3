package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"icebergfs/internal/encoding/avro"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

const (
	statusAdded   = 1
	statusDeleted = 2

	contentEqualityDeletes = 2
)

// A builder decodes entries into growing columns. It is reused, so that once
// its buffers have grown an entry costs no allocation.
type builder struct {
	*job
	chunk Chunk
	block []byte

	// The entry that is being read.
	fields      scalars
	columns     columnReader
	values      []partition.Value
	tuple       partition.Tuple
	equalityIDs []int32

	previous [][]byte // by stretch, the bytes from which those fields were decoded
}

// start begins a chunk, which lacks the details of its entries if it skims.
func (b *builder) start(j *job, skims bool) {
	b.job, b.fields, b.equalityIDs = j, newScalars(), nil
	b.columns.start(j.Columns, skims)
	b.values = slices.Repeat([]partition.Value{{}}, len(j.Spec.Fields))
	for i, f := range j.Spec.Fields {
		if !slices.Contains(j.positions, i) && f.Transform.Kind != partition.Void {
			b.values[i].Class = partition.ClassMissing
		}
	}
	b.encodePartition() // for a manifest that has none

	c := &b.chunk
	c.Len, c.firstPath, c.deletes = 0, nil, nil
	c.traits, c.sharedPath = c.traits[:0], c.sharedPath[:0]
	c.tupleIndex, c.columnSetIndex = c.tupleIndex[:0], c.columnSetIndex[:0]
	for n := range c.numbers {
		c.numbers[n].reset()
	}
	c.pathMiddles.reset()
	c.tuples.reset()
	c.columnSets.reset()
	c.stats = slices.Grow(c.stats[:0], len(j.Columns))[:len(j.Columns)]
	for i, id := range j.Columns {
		s := &c.stats[i]
		s.id, s.facts, s.counts = id, s.facts[:0], nil
		s.lower.reset()
		s.upper.reset()
	}
}

// finish copies the columns out at their exact size.
func (b *builder) finish() *Chunk {
	c := &b.chunk
	packed := &Chunk{
		Len: c.Len, traits: c.traits.pack(), deletes: c.deletes,
		firstPath: c.firstPath, sharedPath: c.sharedPath.pack(), pathMiddles: c.pathMiddles.pack(),
		tuples: c.tuples.pack(), tupleIndex: c.tupleIndex.pack(),
		columnSets: c.columnSets.pack(), columnSetIndex: c.columnSetIndex.pack(),
		stats: make([]Stats, len(c.stats)),
	}
	for n := range c.numbers {
		packed.numbers[n] = c.numbers[n].pack()
	}
	for i := range c.stats {
		s := &c.stats[i]
		packed.stats[i] = Stats{id: s.id, facts: s.facts.pack(), lower: s.lower.pack(), upper: s.upper.pack(), counts: s.counts}
	}
	packed.addUp()
	packed.measure(b.Typed)
	return packed
}

// readBlock adds the entries of one block to the chunk.
func (b *builder) readBlock(block []byte, count int) error {
	b.previous = slices.Grow(b.previous[:0], len(b.plan.stretches))[:len(b.plan.stretches)]
	clear(b.previous) // the fields refer to the block before
	return eachRecord(block, count, b.readEntry)
}

func (b *builder) readEntry(d *avro.Decoder) error {
	b.columns.nextEntry()
	for i, s := range b.plan.stretches {
		rest, previous := d.Rest(), b.previous[i]
		if previous != nil && bytes.HasPrefix(rest, previous) {
			d.Fixed(len(previous))
			continue
		}
		if err := b.readFields(d, s.steps); err != nil {
			return err
		}
		if s.repeats {
			b.previous[i] = rest[:len(rest)-d.Remaining()]
		}
	}
	if b.fields.numbers[status] == statusDeleted || d.Err() != nil {
		return d.Err()
	}
	return b.appendEntry()
}

func (b *builder) readFields(d *avro.Decoder, steps []step) error {
	for _, s := range steps {
		if s.role == skipped {
			d.Skip(s.typ)
			continue
		}
		t := d.Branch(s.typ)
		switch {
		case s.role == equalityIDs:
			b.readEqualityIDs(d, t)
		case t.Kind == avro.Array:
			b.columns.read(d, s.role)
		case t.Kind == avro.Null && (s.role == dataFile || s.role == partitionTuple && len(b.values) > 0):
			return errors.New("an entry has no file or no partition")
		case !b.fields.read(d, s.role, t) && s.role == partitionTuple:
			if err := b.readPartition(d); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) readEqualityIDs(d *avro.Decoder, list *avro.Type) {
	if b.equalityIDs = nil; list.Kind == avro.Null {
		return
	}
	for n := d.Count(); n > 0; n = d.Count() {
		for range n {
			if d.Branch(list.Items).Kind != avro.Null {
				b.equalityIDs = append(b.equalityIDs, int32(d.Long()))
			}
		}
	}
}

func (b *builder) readPartition(d *avro.Decoder) error {
	for i, f := range b.plan.partition {
		if b.positions[i] < 0 {
			d.Skip(f.Type)
		} else if !readPartitionValue(d, d.Branch(f.Type), &b.values[b.positions[i]]) && d.Err() == nil {
			return fmt.Errorf("the partition field %q has a value of a type that no partition can have", f.Name)
		}
	}
	b.encodePartition()
	return nil
}

func (b *builder) encodePartition() {
	b.tuple = b.tuple[:0]
	for i := range b.values {
		b.tuple = b.tuple.Append(&b.values[i])
	}
}

func (b *builder) appendEntry() error {
	n, path := &b.fields.numbers, b.fields.bytes[filePath]
	format := formatIndex(b.fields.bytes[fileFormat])
	if n[sequence] < 0 && n[status] != statusAdded && b.Info.Sequence != 0 {
		return fmt.Errorf("the existing file %s has no sequence number", path)
	}
	switch {
	case n[status] < 0 || n[status] > statusDeleted:
		return fmt.Errorf("%s has the unknown status %d", path, n[status])
	case len(path) == 0:
		return errors.New("a file has no path")
	case format < 0:
		return fmt.Errorf("%s has the unknown format %q", path, b.fields.bytes[fileFormat])
	case n[content] > contentEqualityDeletes || n[content] > 0 != b.Info.IsDeletes:
		return fmt.Errorf("%s has content %d, which does not belong in this manifest", path, n[content])
	}

	c := &b.chunk
	c.Len++
	c.numbers[Rows].append(max(n[recordCount], Unknown))
	c.numbers[Size].append(max(n[fileSize], Unknown))
	c.numbers[Sequence].append(inherit(n[sequence], b.Info.Sequence))
	c.numbers[FirstRowID].append(max(n[firstRowID], Unknown))
	if !b.columns.skims {
		b.appendDetails(format)
	}
	c.tupleIndex = append(c.tupleIndex, c.tuples.intern(b.tuple))
	for i := range c.stats {
		m := &b.columns.measures[i]
		if c.stats[i].append(m, n[recordCount]); b.Counts {
			c.stats[i].counts = append(c.stats[i].counts, Counts{m.bytes, m.values, m.nulls})
		}
	}
	if b.Info.IsDeletes {
		c.deletes = append(c.deletes, DeleteDetails{
			IsEquality: n[content] == contentEqualityDeletes, EqualityIDs: b.equalityIDs,
			ReferencedFile: string(b.fields.bytes[referencedFile]), Offset: n[contentOffset], Length: n[contentSize],
		})
	}
	return nil
}

// appendDetails adds what only a file that survives planning needs.
func (b *builder) appendDetails(format int) {
	c, n := &b.chunk, &b.fields.numbers
	c.traits = append(c.traits, traits{uint8(format), n[status] == statusAdded, len(b.fields.bytes[keyMetadata]) > 0})
	values, pageBytes, growth := b.columns.totals(n[recordCount])
	c.numbers[SnapshotID].append(inherit(n[snapshotID], b.Info.SnapshotID))
	c.numbers[Values].append(values)
	c.numbers[PageBytes].append(pageBytes)
	c.numbers[Growth].append(growth)
	c.appendPath(b.fields.bytes[filePath])
	c.columnSetIndex = append(c.columnSetIndex, c.columnSets.intern(b.columns.sizedIDs))
}

func formatIndex(name []byte) int {
	if string(name) == "PARQUET" { // nearly always, and folding case is slow
		return 0
	}
	return slices.IndexFunc(formats, func(f scan.Format) bool { return bytes.EqualFold([]byte(f), name) })
}

func inherit(own, manifests int64) int64 {
	if own == Unknown {
		return manifests
	}
	return own
}

func (c *Chunk) appendPath(path []byte) {
	if c.firstPath == nil {
		c.firstPath = slices.Clone(path[:min(len(path), math.MaxUint16)])
	}
	first := c.firstPath
	start, end, most := 0, 0, min(len(path), len(first))
	for start+8 <= most && [8]byte(path[start:]) == [8]byte(first[start:]) {
		start += 8
	}
	for start+end+8 <= most && [8]byte(path[len(path)-end-8:]) == [8]byte(first[len(first)-end-8:]) {
		end += 8
	}
	c.sharedPath = append(c.sharedPath, shared{uint16(start), uint16(end)})
	c.pathMiddles.append(path[start : len(path)-end])
}

func readPartitionValue(d *avro.Decoder, t *avro.Type, v *partition.Value) (ok bool) {
	switch t.Kind {
	case avro.Null:
		v.Class = schema.ClassNone
	case avro.Boolean:
		if v.Class, v.Int = schema.ClassInt, 0; d.Bool() {
			v.Int = 1
		}
	case avro.Int, avro.Long:
		v.Class, v.Int = schema.ClassInt, d.Long()
		if t.Logical == "timestamp-millis" || t.Logical == "local-timestamp-millis" || t.Logical == "time-millis" {
			v.Int *= 1000
		}
	case avro.Float:
		v.Class, v.Float = schema.ClassFloat, float64(d.Float())
	case avro.Double:
		v.Class, v.Float = schema.ClassFloat, d.Double()
	case avro.Fixed:
		return setBytes(v, t, d.Fixed(t.Size))
	case avro.Bytes, avro.String:
		return setBytes(v, t, d.Bytes())
	default:
		return false
	}
	return true
}

func setBytes(v *partition.Value, t *avro.Type, b []byte) (ok bool) {
	v.Class, v.Bytes, ok = schema.ClassBytes, b, true
	switch {
	case t.Logical == "decimal":
		v.Class = schema.ClassDecimal
		v.Decimal, ok = schema.Int128FromBytes(b)
	case t.Logical == "uuid" && len(b) != 16: // Avro's own form is text
		var err error
		v.Value, err = schema.ValueFromJSON(schema.Type{Kind: schema.UUID}, b)
		ok = err == nil
	}
	return ok
}
