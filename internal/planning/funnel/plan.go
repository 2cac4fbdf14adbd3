package funnel

import (
	"context"
	"iter"
	"slices"
	"unsafe"

	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
)

// A Plan is a Selection, with the state of the table through which its files are read.
type Plan struct {
	*Selection
	Table *Table
	Scan  *scan.Table
}

// A Selection is the files that survived the funnel, the oldest data first. It
// holds only their places in the manifests, which stay the cache's to keep or drop.
//
// It is immutable plain data, and is what a cache keeps of a plan. The store, the
// credentials and the name mapping are those of whoever attaches it to a table.
type Selection struct {
	Revision metadata.Revision
	Filter   *predicate.Expr
	Report   Report

	since     *metadata.Snapshot // the other end of a range
	refs      []ref
	sources   []*source
	residuals []*predicate.Expr
	columns   columnSet
	deletes   *deleteIndex
}

type ref struct {
	source, entry, residual uint32
}

// Attach makes a plan of a selection, which any state of the table may have made.
func (t *Table) Attach(s *Selection) *Plan { return &Plan{s, t, t.ScanRange(s.Revision, s.since)} }

// Len is the number of files.
func (p *Selection) Len() int { return len(p.refs) }

// Footprint is the memory that the plan keeps from being freed.
func (p *Selection) Footprint() int64 {
	const perTest = 512
	size := int64(cap(p.refs))*int64(unsafe.Sizeof(ref{})) + int64(len(p.sources))*sourceSize + p.deletes.footprint
	for _, test := range p.Report.Tests {
		size += perTest + int64(len(test.Test.Values))*int64(unsafe.Sizeof(test.Test.Values[0])) + 8*int64(len(p.residuals))
	}
	if len(p.Report.Narrowings) == 0 { // a narrower plan shares them
		size += int64(len(p.Report.Manifests)) * sourceSize
	}
	return size + int64(unsafe.Sizeof(*p))
}

// File returns the ith file. It reads a manifest again if the cache has dropped it.
func (p *Plan) File(ctx context.Context, i int) (File, error) {
	r := p.refs[i]
	m, err := p.manifest(ctx, r)
	if err != nil {
		return File{}, err
	}
	return p.fileIn(m, r), nil
}

func (p *Plan) manifest(ctx context.Context, r ref) (*manifest.Manifest, error) {
	m, err := p.sources[r.source].manifest(ctx, p.Table, p.columns)
	if err != nil {
		return nil, p.explainMissing(ctx, err)
	}
	return m, nil
}

func (p *Plan) explainMissing(ctx context.Context, err error) error {
	return p.Table.explainMissing(ctx, err, p.Revision.Snapshot, p.since)
}

func (p *Plan) fileIn(m *manifest.Manifest, r ref) File {
	chunk, entry := m.Entry(int(r.entry))
	s := p.sources[r.source]
	return File{plan: p, source: s, dispute: disputeOver(m, &s.info), chunk: chunk, entry: entry, Residual: p.residuals[r.residual]}
}

// Files yields every file in order, and stops after an error.
func (p *Plan) Files(ctx context.Context) iter.Seq2[File, error] { return p.filesFrom(ctx, 0) }

func (p *Plan) filesFrom(ctx context.Context, first int) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		var m *manifest.Manifest
		refs := p.refs[first:]
		for i, r := range refs {
			if i == 0 || r.source != refs[i-1].source {
				err := ctx.Err()
				if err == nil {
					m, err = p.manifest(ctx, r)
				}
				if err != nil {
					yield(File{}, err)
					return
				}
			}
			if !yield(p.fileIn(m, r), nil) {
				return
			}
		}
	}
}

// Scans yields the files from that index on, ready for reading, and stops after an error.
func (p *Plan) Scans(ctx context.Context, first int) iter.Seq2[*scan.File, error] {
	return func(yield func(*scan.File, error) bool) {
		for f, err := range p.filesFrom(ctx, first) {
			var file *scan.File
			if err == nil {
				file, err = f.Scan(ctx)
			}
			if !yield(file, err) || err != nil {
				return
			}
		}
	}
}

// narrow returns the plan of those files that keep accepts. It is given each with its index.
func (p *Plan) narrow(ctx context.Context, name string, keep func(i int, f File) (bool, error)) (*Plan, error) {
	var kept Subset
	i := 0
	for f, err := range p.Files(ctx) {
		accepted := false
		if err == nil {
			accepted, err = keep(i, f)
		}
		if err != nil {
			return nil, err
		}
		if accepted {
			kept.add(i, f)
		}
		i++
	}
	return p.Only(name, kept), nil
}

// A Subset is some of a plan's files.
type Subset struct {
	Counts
	Indexes []int32 // in the plan, rising
}

func (s *Subset) add(index int, f File) {
	s.addEntry(f.chunk, f.entry)
	s.Indexes = append(s.Indexes, int32(index))
}

// Only returns the plan of a subset, in the time of its own files. The name is the step's, in plan.txt.
func (p *Plan) Only(name string, files Subset) *Plan {
	narrowed := *p.Selection
	narrowed.refs, narrowed.sources = make([]ref, len(files.Indexes)), nil
	renumbered := map[uint32]uint32{}
	for i, index := range files.Indexes {
		r := p.refs[index]
		source, known := renumbered[r.source]
		if !known {
			source, narrowed.sources = uint32(len(narrowed.sources)), append(narrowed.sources, p.sources[r.source])
			renumbered[r.source] = source
		}
		narrowed.refs[i] = ref{source, r.entry, r.residual}
	}
	files.Manifests = int64(len(narrowed.sources))
	narrowed.Report.Narrowings = append(slices.Clip(p.Report.Narrowings), Narrowing{name, files.Counts})
	return p.Table.Attach(&narrowed)
}

// Caveats are what a reader should know before trusting the plan: that the
// table's state was a guess, and where its metadata contradicts itself.
func (p *Plan) Caveats() []string {
	if guess := p.Table.CaveatOn(p.Revision); guess != "" {
		return append([]string{guess}, p.Report.Caveats...)
	}
	return p.Report.Caveats
}
