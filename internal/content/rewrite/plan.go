package rewrite

import (
	"context"
	"errors"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/splice"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// A plan is a Parquet file as one view serves it: its new footer, and where each
// byte before that comes from. It is cached, so it is immutable and holds no open file.
type plan struct {
	path   string
	layout splice.Layout
	own    []byte  // the layout's stashed pieces: the footer, page indexes and constant columns
	hints  []int64 // for storage

	// asStored is set if the layout is the stored file's own.
	asStored bool

	// The rest is set only if there are changes.
	changes  []*splice.Change
	built    []*segment // by change; nil for a slot
	hasSlots bool
	leaves   int

	splice     *splice.Splice
	matches    []evolve.Match
	fileKey    memo.Key // in overflowed
	storedKey  memo.Key
	columnKeys []memo.Key // by top-level column: what decides its values, beside the stored file
}

func (p *plan) stash(data []byte) (int64, error) {
	p.own = append(p.own, data...)
	return int64(len(p.own) - len(data)), nil
}

// A request says how a file is to be served.
type request struct {
	table   *scan.Table
	file    *scan.File
	columns []schema.Field // some or all of the view's
	padded  bool

	// Set by plan.
	room     int64 // the length to fit, if padded
	hasSlots bool
}

// plan returns the plan from the cache, or else makes it.
func (r request) plan(ctx context.Context, stored *sharedFile) (*plan, error) {
	table, file := r.table, r.file
	// Going by the reserve, and not by what a caller was promised, gives a path the same pages however it is opened.
	if r.padded {
		r.room = stored.Size() + Size(table, file) - file.Size
		r.hasSlots = (stored.Size() > smallFile || slotsAlways) && !Overflowed(table, file)
	}
	key := memo.KeyOf("served plan", table.Key, table.Reading, r.columns, table.NameMapping,
		file.Path, file.MovedFrom, file.Size, file.Rows, file.Dispute, file.Constants, file.Deletes, stored.Size(), r.room, r.hasSlots, predict(table, file).footer)
	return memo.Load(ctx, table.Cache, key, func(ctx context.Context) (*plan, int64, error) { return r.newPlan(ctx, stored) })
}

// newPlan reads the footer and the deletes, and builds what cannot wait.
func (r request) newPlan(ctx context.Context, stored *sharedFile) (_ *plan, size int64, _ error) {
	table, file := r.table, r.file
	opened, release, err := stored.borrow(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer release()
	data, err := parquet.Open(ctx, opened, file.Path)
	if err != nil {
		return nil, 0, err
	}
	if err := file.CheckRows(data.Rows(), opened.Size()); err != nil {
		return nil, 0, err
	}
	datafile.UseCache(data, table, file.Path)
	source := evolve.SourceOf(table, file, data)
	source.Fields = withWholeVariants(source.Fields)
	matches, err := source.Match(r.columns)
	if err != nil {
		return nil, 0, err
	}
	live, err := r.liveRows(ctx, data)
	if err != nil {
		return nil, 0, err
	}
	p, size, err := r.arranged(ctx, stored, data, matches, live, false)
	if errors.Is(err, errNullsCostTooMuch) {
		return r.arranged(ctx, stored, data, matches, live, true)
	}
	return p, size, err
}

// errNullsCostTooMuch means that a file cannot have the view's nullability and also keep the size
// that stat promised. It then keeps the size, since Spark and Polars fail on a file that does not.
var errNullsCostTooMuch = errors.New("the view's nullability does not fit")

func (r request) arranged(ctx context.Context, stored *sharedFile, data *parquet.File, matches []evolve.Match, live []*splice.LiveRows, nullsAsStored bool) (*plan, int64, error) {
	table, file := r.table, r.file
	bound, err := splice.New(data, r.columns, origins(matches), nullsAsStored)
	if err != nil {
		return nil, 0, err
	}
	draft, mayYield := bound.NewDraft(live), r.padded && !nullsAsStored && bound.ChangesNulls()
	// Only a name mapping warns stat that ids are missing, and they are not worth outgrowing a size for.
	if draft.Unchanged() && (!bound.AddsIDs() || len(table.NameMapping) == 0) {
		return unchangedPlan(file.Path, bound)
	}
	// A file with no reserve costs nothing as stored, so it is not worth much work at open.
	if mayYield && !predict(table, file).footer && draft.Compresses() > smallFile {
		return nil, 0, errNullsCostTooMuch
	}
	p := &plan{path: file.Path, matches: matches, splice: bound.Over(nil), leaves: len(bound.Leaves), fileKey: fileKey(table, file)}
	p.storedKey = memo.KeyOf("stored", table.Key, file.Path, stored.Size(), data.FooterDigest())
	around := memo.KeyOf("around a column", table.NameMapping, file.Constants, nullsAsStored)
	for _, field := range r.columns {
		p.columnKeys = append(p.columnKeys, memo.KeyOf("column", field, around))
	}
	a := arranger{&builder{p, stored, table.Cache, table.Metrics}, draft, bound}
	if err := a.arrange(ctx, r.room, r.hasSlots); err != nil {
		return nil, 0, err
	} else if mayYield && p.layout.Length() > r.room {
		return nil, 0, errNullsCostTooMuch
	}
	return p, p.finish(bound), nil
}

func unchangedPlan(path string, bound *splice.Splice) (_ *plan, size int64, err error) {
	data := bound.File()
	p := &plan{path: path, layout: splice.AsStored(data), asStored: !data.HasOwnTypes()}
	if !p.asStored {
		p.layout, err = splice.WithoutProperties(data, p.stash)
		if err != nil {
			return nil, 0, err
		}
	}
	return p, p.finish(bound), nil
}

// finish drops what reading will not need, and returns the plan's size in memory.
func (p *plan) finish(bound *splice.Splice) int64 {
	const perPlan, perPiece, perChange = 512, 24, 256
	size := int64(perPlan + cap(p.own) + perPiece*len(p.layout.Body) + perChange*len(p.changes))
	for _, piece := range p.layout.Body {
		if piece.From != writer.Changed {
			continue
		}
		if built := p.built[piece.Offset]; built == nil {
			p.hasSlots = true
		} else {
			size += int64(perChange + perPiece*len(built.Pieces))
		}
	}
	p.hints = bound.File().ChunkOffsets()
	if len(p.changes) == 0 {
		p.splice, p.matches, p.columnKeys = nil, nil, nil
	} else {
		size += bound.Size(p.changes)
	}
	return size + 8*int64(len(p.hints))
}

// withWholeVariants hides the parts of variants, so that they pass as stored, shredded or not.
func withWholeVariants(fields []schema.Field) []schema.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		if t := &fields[i].Type; t.Kind == schema.Variant {
			t.Fields = nil
		} else {
			t.Fields = withWholeVariants(t.Fields)
		}
	}
	return fields
}

func origins(matches []evolve.Match) []*writer.Origin {
	found := make([]*writer.Origin, len(matches))
	for i, m := range matches {
		if m.Stored != nil {
			found[i] = &writer.Origin{Index: m.Index, Children: origins(m.Children)}
		}
	}
	return found
}
