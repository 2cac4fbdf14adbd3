package funnel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"unsafe"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
)

// Plan runs steps 1 to 4 on a snapshot. The filter is bound to the revision's schema.
// The files will have bounds on its columns, and on any others that are given.
func (t *Table) Plan(ctx context.Context, r metadata.Revision, filter *predicate.Expr, columns ...*predicate.Column) (*Plan, error) {
	list, err := t.list(ctx, r.Snapshot)
	if err != nil {
		return nil, err
	}
	p, err := t.run(ctx, input{revision: r, filter: filter, columns: columns, listing: list})
	if err != nil {
		return nil, err
	}
	if all := &p.Report.Snapshot; all.Bytes == manifest.Unknown {
		// Only for show: the manifests that would give this were never opened.
		if bytes, err := strconv.ParseInt(r.Snapshot.Summary()["total-files-size"], 10, 64); err == nil && bytes >= p.Report.Summaries.Bytes {
			all.Bytes = bytes
		}
	}
	return p, nil
}

// An input is what steps 2 to 4 work on.
type input struct {
	revision metadata.Revision
	since    *metadata.Snapshot // the other end of a range
	filter   *predicate.Expr
	columns  []*predicate.Column
	listing
	admits func(info *manifest.Info, chunk *manifest.Chunk, entry int) bool // nil admits every entry

	// prepare, if set, sees each data manifest before admits does. They then take turns, in order.
	prepare func(*manifest.Manifest) error
}

// run is one job of the memory budget, unless it is part of another.
func (t *Table) run(ctx context.Context, in input) (*Plan, error) {
	return memo.Run(ctx, t.env.Cache, func(ctx context.Context) (*Plan, error) { return t.runSteps(ctx, in) })
}

func (t *Table) runSteps(ctx context.Context, in input) (*Plan, error) {
	pruner := t.newPruner(in.filter, in.revision.Snapshot)
	p := t.Attach(&Selection{Revision: in.revision, Filter: in.filter, since: in.since, Report: Report{Snapshot: total(in.manifests)}})
	p.columns = t.columnsFor(append(in.filter.Columns(), in.columns...), p.Report.Snapshot.Files)
	if t.needsOnlySurvivors(in) && len(pruner.tests) > 0 && t.env.Index == nil { // an index keeps whole manifests
		p.columns = p.columns.skimmedFor(pruner)
	}

	var data, deletes []*manifest.Info
	skippedFiles := false
	for i := range in.manifests {
		info := &in.manifests[i]
		keep, err := pruner.mayMatch(info)
		switch {
		case err != nil:
			return nil, err
		case info.IsDeletes:
			// Deletes are never pruned. Writers file them under a wrong spec or summary, and
			// a filter must not bring back a row that the whole table shows as deleted.
			if p.Report.DeleteManifests++; info.Files != 0 {
				deletes = append(deletes, info)
			}
		case keep:
			data = append(data, info)
		default:
			skippedFiles = skippedFiles || info.Files != 0
		}
	}

	memory, err := t.env.Cache.Reserve(ctx, "the plan of "+t.Location, 0)
	if err != nil {
		return nil, err
	}
	defer memory.Release()
	sieves, err := t.siftAll(ctx, in, pruner, data, p.columns, memory)
	if err != nil {
		return nil, p.explainMissing(ctx, err)
	}
	p.Report.Caveats = slices.Clip(in.caveats)
	p.addUp(pruner, sieves)
	if !skippedFiles {
		counted := p.Report.Summaries
		counted.Manifests = p.Report.Snapshot.Manifests
		p.Report.Snapshot = counted
	}
	p.gather(sieves)
	if p.Len() == 0 {
		deletes = nil
	}
	p.Report.DeleteManifestsOpened = len(deletes)
	p.Report.Manifests = markOpened(in.manifests, data, deletes)
	p.deletes, err = t.loadDeletes(ctx, deletes)
	if err != nil {
		return nil, p.explainMissing(ctx, err)
	}
	return p, nil
}

// needsOnlySurvivors is false on a mount, which does better with whole manifests in memory, for its next predicate.
func (t *Table) needsOnlySurvivors(in input) bool {
	return t.env.OneShot && in.admits == nil && in.prepare == nil && !t.HasRetypedFields()
}

// siftAll runs steps 3 and 4 on each manifest.
func (t *Table) siftAll(ctx context.Context, in input, pruner *pruner, data []*manifest.Info, columns columnSet, memory memo.Lease) ([]*sieve, error) {
	sieves := make([]*sieve, len(data))
	keep := func(i int, s *sieve, m *manifest.Manifest) error {
		sieves[i], s.caveat, s.verdicts = s, t.caveatOn(m, data[i]), nil
		if s.dropPuffinFiles(m) {
			s.caveat = fmt.Sprintf("the manifest %s lists Puffin files as data, which hold no rows and are passed over", t.Locate(data[i].Path))
		}
		if len(s.survivors) == 0 {
			return nil
		}
		s.source = t.newSource(data[i], m)
		return memory.Add(ctx, int64(cap(s.survivors))*int64(unsafe.Sizeof(survivor{})+unsafe.Sizeof(ref{})))
	}
	sift := func(i int, m *manifest.Manifest) error {
		if in.prepare != nil {
			if err := in.prepare(m); err != nil {
				return err
			}
		}
		s := pruner.newSieve(data[i])
		if in.admits != nil {
			s.admits = func(chunk *manifest.Chunk, entry int) bool { return in.admits(data[i], chunk, entry) }
		}
		s.sift(m)
		return keep(i, s, m)
	}
	if t.env.Index == nil || !t.needsOnlySurvivors(in) {
		return sieves, t.eachManifest(ctx, data, columns, in.prepare != nil, sift)
	}
	return sieves, forEach(ctx, len(data), func(ctx context.Context, i int) error {
		s, m, err := t.siftIndexed(ctx, pruner, data[i], columns)
		if err != nil {
			return err
		}
		return keep(i, s, m)
	})
}

// markOpened takes the opened manifests in the order of all.
func markOpened(all []manifest.Info, data, deletes []*manifest.Info) []ListedManifest {
	listed := make([]ListedManifest, len(all))
	for i := range all {
		opened := &data
		if all[i].IsDeletes {
			opened = &deletes
		}
		listed[i] = ListedManifest{&all[i], len(*opened) > 0 && (*opened)[0] == &all[i]}
		if listed[i].Opened {
			*opened = (*opened)[1:]
		}
	}
	return listed
}

// maxCaveats keeps a writer that slips in every manifest from filling the report.
const maxCaveats = 3

func (p *Plan) addUp(pruner *pruner, sieves []*sieve) {
	r := &p.Report
	for _, test := range pruner.tests {
		r.Tests = append(r.Tests, Outcome{Test: test})
	}
	for _, s := range sieves {
		r.Summaries.Add(s.opened)
		r.Partitions.Add(s.partitions)
		r.Bounds.Add(s.bounds)
		if s.partitions.Files > 0 && !s.judgedFiles {
			r.DroppedWhole++
		}
		if s.caveat != "" && len(r.Caveats) < maxCaveats {
			r.Caveats = append(r.Caveats, s.caveat)
		}
		for i, report := range s.outcomes {
			r.Tests[i].add(report)
		}
	}
}

// gather lists the survivors, the oldest data first.
func (p *Plan) gather(sieves []*sieve) {
	type run struct {
		source    uint32
		survivors []survivor
	}
	var runs []run
	for _, s := range sieves {
		if len(s.survivors) > 0 {
			p.sources = append(p.sources, s.source)
		}
		for start, end := 0, 0; start < len(s.survivors); start = end {
			for end < len(s.survivors) && s.survivors[end].sequence == s.survivors[start].sequence {
				end++
			}
			runs = append(runs, run{uint32(len(p.sources) - 1), s.survivors[start:end]})
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.survivors[0].sequence, b.survivors[0].sequence) })

	p.refs = make([]ref, 0, p.Report.Bounds.Files)
	var residuals residualTable
	for _, run := range runs {
		for _, s := range run.survivors {
			p.refs = append(p.refs, ref{run.source, s.entry, residuals.index(s.residual)})
		}
	}
	p.residuals = residuals.list
}

// A residualTable numbers the distinct residuals of a plan.
type residualTable struct {
	list      []*predicate.Expr
	byValue   map[memo.Key]uint32
	byPointer map[*predicate.Expr]uint32
}

func (t *residualTable) index(residual *predicate.Expr) uint32 {
	if len(t.list) > 0 && t.list[0] == residual {
		return 0
	}
	i, known := t.byPointer[residual]
	if known {
		return i
	}
	if t.list == nil {
		t.byValue, t.byPointer = map[memo.Key]uint32{}, map[*predicate.Expr]uint32{}
	}
	key := memo.KeyOf("residual", residual)
	i, known = t.byValue[key]
	if !known {
		i, t.list = uint32(len(t.list)), append(t.list, residual)
	}
	t.byValue[key], t.byPointer[residual] = i, i
	return i
}
