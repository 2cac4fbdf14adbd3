package manifest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"unsafe"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/encoding/avro"
	"icebergfs/internal/planning/partition"
)

// An Info is what a manifest list says of one manifest. Any count may be Unknown.
type Info struct {
	Path      string
	Length    int64
	SpecID    int32
	IsDeletes bool
	Encrypted bool

	Sequence    int64 // inherited by the entries that have none
	MinSequence int64
	SnapshotID  int64 // of the commit that added it
	FirstRowID  int64 // where its files with none of their own start counting; Unknown before version 3

	Files      int64 // added or existing
	AddedFiles int64
	Entries    int64 // deleted ones too
	Rows       int64
	Summaries  []partition.Summary `memo:"-"`

	// What the snapshot's summary says against this list. Whoever reads the list sets them.
	FilesOverstated bool
	RowsDisputed    bool `memo:"-"`
}

// A List is a snapshot's manifests, in reverse of the file's order, which has the newest first.
type List struct {
	Manifests []Info

	// LooksWhole is set if the last block is one that a writer makes only at the
	// end. A file that was cut between two blocks is still valid Avro, but ends in a full one.
	LooksWhole bool
}

// leaseStep spares the budget's lock a visit for each record.
const leaseStep = 16 << 10

// ReadList decodes a manifest list.
func ReadList(ctx context.Context, file []byte, memory memo.Lease) (*List, error) {
	header, err := avro.ReadHeader(file)
	if err != nil {
		return nil, err
	}
	decoder, err := listDecoderOf(header.SchemaText())
	if err != nil {
		return nil, err
	}
	blocks, err := header.Blocks(file)
	if err != nil {
		return nil, err
	}
	list, blocksRead := new(List), expander{header: header, memory: memory}
	var sizes []blockSize
	var unleased int64
	for _, block := range blocks {
		if err := blocksRead.expand(ctx, block); err != nil {
			return nil, err
		}
		sizes = append(sizes, blockSize{block.Records, len(blocksRead.records)})
		err := eachRecord(blocksRead.records, block.Records, func(d *avro.Decoder) error {
			info, err := decoder.read(d)
			list.Manifests = append(list.Manifests, info)
			unleased += 2 * info.footprint() // twice, as the slice grows by copying
			if err == nil && unleased >= leaseStep {
				err, unleased = memory.Add(ctx, unleased), 0
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Reverse(list.Manifests)
	list.LooksWhole = endsInShortBlock(sizes)
	return list, nil
}

type blockSize struct{ records, bytes int }

// endsInShortBlock reports whether the last block is clearly smaller than a full one.
// Writers close a block at 16,000 bytes or more, or at 100 records, or after each record.
func endsInShortBlock(blocks []blockSize) bool {
	const surelyShortBytes, fullRecords = 12_000, 100
	if len(blocks) == 0 {
		return false
	}
	last, earlier := blocks[len(blocks)-1], blocks[:len(blocks)-1]
	if len(earlier) == 0 {
		return last.records > 1 && last.records < fullRecords && last.bytes < surelyShortBytes
	}
	return !slices.ContainsFunc(earlier, func(full blockSize) bool {
		return 4*last.records > 3*full.records || 4*last.bytes > 3*full.bytes
	})
}

// A listDecoder is immutable.
type listDecoder struct {
	schemaText          string
	steps, summarySteps []step
}

// lastListDecoder serves nearly every list, and to parse a schema takes longer than to decode a short list.
var lastListDecoder atomic.Pointer[listDecoder]

func listDecoderOf(schemaText []byte) (*listDecoder, error) {
	if last := lastListDecoder.Load(); last != nil && last.schemaText == string(schemaText) {
		return last, nil
	}
	l, err := newListDecoder(schemaText)
	if err == nil {
		lastListDecoder.Store(l)
	}
	return l, err
}

func newListDecoder(schemaText []byte) (*listDecoder, error) {
	record, err := avro.ParseSchema(schemaText)
	if err != nil {
		return nil, err
	}
	l := listDecoder{schemaText: string(schemaText)}
	if l.steps, err = compile(record, listFields); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(l.steps, func(s step) bool { return s.role == summaries }); i >= 0 {
		items := l.steps[i].typ.NonNull().Items
		if items.Kind != avro.Record || len(items.Fields) == 0 {
			l.steps[i].role = skipped
		}
		l.summarySteps, err = compile(items, summaryFields)
	}
	return &l, err
}

func (l *listDecoder) read(d *avro.Decoder) (Info, error) {
	var info Info
	fields := l.readRecord(d, l.steps, &info)
	n := &fields.numbers
	info.Path, info.Length, info.SpecID = string(fields.bytes[filePath]), n[fileSize], int32(n[specID])
	info.IsDeletes, info.Encrypted = n[content] == 1, len(fields.bytes[keyMetadata]) > 0
	info.Sequence, info.MinSequence, info.SnapshotID = max(n[sequence], 0), max(n[minSequence], 0), n[snapshotID]
	info.FirstRowID = max(n[firstRowID], Unknown)
	info.Files, info.Rows = sum(n[addedFiles], n[existingFiles]), sum(n[addedRows], n[existingRows])
	info.AddedFiles, info.Entries = n[addedFiles], sum(info.Files, n[deletedFiles])
	if n[content] > 1 || n[content] < Unknown {
		return info, fmt.Errorf("it gives %s the unknown content %d", info.Path, n[content])
	}
	return info, nil
}

func (l *listDecoder) readRecord(d *avro.Decoder, steps []step, info *Info) scalars {
	fields := newScalars()
	for _, s := range steps {
		if s.role == skipped {
			d.Skip(s.typ)
		} else if !fields.read(d, s.role, d.Branch(s.typ)) {
			l.readSummaries(d, info)
		}
	}
	return fields
}

func (l *listDecoder) readSummaries(d *avro.Decoder, info *Info) {
	for n := d.Count(); n > 0; n = d.Count() {
		for ; n > 0 && d.Err() == nil; n-- {
			fields := l.readRecord(d, l.summarySteps, nil)
			if len(info.Summaries) == maxPartitionFields {
				continue
			}
			info.Summaries = append(info.Summaries, partition.Summary{
				Lower: slices.Clone(fields.bytes[lowerBounds]), Upper: slices.Clone(fields.bytes[upperBounds]),
				NoNulls: fields.numbers[containsNull] == 0, NoNaNs: fields.numbers[containsNaN] == 0,
			})
		}
	}
}

// maxPartitionFields bounds the summaries kept for a manifest. Fields beyond it only prune less.
const maxPartitionFields = 1000

func sum(a, b int64) int64 {
	if a < 0 || b < 0 {
		return Unknown
	}
	return a + b
}

// Unlisted describes a manifest that a version 1 snapshot names with no list, from the file itself.
func Unlisted(path string, file []byte) (Info, error) {
	header, err := avro.ReadHeader(file)
	if err != nil {
		return Info{}, err
	}
	spec, _ := strconv.ParseInt(string(header.Metadata["partition-spec-id"]), 10, 32) // absent means the first
	return Info{Path: path, Length: int64(len(file)), SpecID: int32(spec), SnapshotID: Unknown, FirstRowID: Unknown, Files: Unknown, Rows: Unknown, AddedFiles: Unknown, Entries: Unknown}, nil
}

// Footprint is the memory that the list takes.
func (l *List) Footprint() (size int64) {
	for i := range l.Manifests {
		size += l.Manifests[i].footprint()
	}
	return size
}

func (info *Info) footprint() int64 {
	size := int64(unsafe.Sizeof(*info)) + int64(len(info.Path)) + footprint(info.Summaries)
	for _, s := range info.Summaries {
		size += footprint(s.Lower) + footprint(s.Upper)
	}
	return size
}

func footprint[T any](s []T) int64 {
	var element T
	return int64(cap(s)) * int64(unsafe.Sizeof(element))
}
