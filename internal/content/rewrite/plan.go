package rewrite

import (
	"context"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/deletes"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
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
	changes []*splice.Change
	built   []*segment // by change; nil for a slot
	slots   []*splice.Change
	leaves  int

	splice     *splice.Splice
	matches    []evolve.Match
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
}

// plan returns the plan from the cache, or else makes it.
func (r request) plan(ctx context.Context, stored *sharedFile) (*plan, error) {
	table, file := r.table, r.file
	// Going by the reserve, and not by what a caller was promised, gives a path the same pages however it is opened.
	var room int64
	if r.padded {
		room = stored.Size() + Size(table, file) - file.Size
	}
	key := memo.KeyOf("served plan", table.Key, table.Reading, r.columns, table.NameMapping,
		file.Path, file.MovedFrom, file.Size, file.Rows, file.Dispute, file.Constants, file.Deletes, stored.Size(), room, predict(table, file).pages)
	return memo.Load(ctx, table.Cache, key, func(ctx context.Context) (*plan, int64, error) { return r.newPlan(ctx, stored, room) })
}

// newPlan reads the footer and the deletes, and builds what cannot wait.
func (r request) newPlan(ctx context.Context, stored *sharedFile, room int64) (_ *plan, size int64, _ error) {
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
	p, expectsEncoding := &plan{path: file.Path}, predict(table, file).pages
	// That a column is required where it could be optional is not worth outgrowing a size for.
	bound, err := r.match(p, data, !expectsEncoding)
	if err != nil {
		return nil, 0, err
	}
	draft, err := r.draft(ctx, bound)
	if err != nil {
		return nil, 0, err
	}
	// Only a name mapping warns stat that ids are missing, and they are not worth outgrowing a size for.
	if draft.Unchanged() && (!bound.AddsIDs() || len(table.NameMapping) == 0) {
		return unchangedPlan(file.Path, bound)
	}
	p.splice, p.leaves = bound.Over(nil), len(bound.Leaves)
	p.storedKey = memo.KeyOf("stored", table.Key, file.Path, stored.Size(), data.FooterDigest())
	around := memo.KeyOf("around a column", table.NameMapping, file.Constants, expectsEncoding)
	for _, field := range r.columns {
		p.columnKeys = append(p.columnKeys, memo.KeyOf("column", field, around))
	}
	a := arranger{&builder{p, stored, table.Cache, table.Metrics}, draft, bound}
	if err := a.arrange(ctx, room, expectsEncoding); err != nil {
		return nil, 0, err
	}
	return p, p.finish(bound), nil
}

// match holds the file's real footer against the view.
func (r request) match(p *plan, data *parquet.File, keepRequired bool) (_ *splice.Splice, err error) {
	source := evolve.SourceOf(r.table, r.file, data)
	source.Fields = withWholeVariants(source.Fields)
	if p.matches, err = source.Match(r.columns); err != nil {
		return nil, err
	}
	return splice.New(data, r.columns, origins(p.matches), keepRequired)
}

// draft finds the live rows, and so the chunks that change.
func (r request) draft(ctx context.Context, bound *splice.Splice) (*splice.Draft, error) {
	data := bound.File()
	deleted, err := deletes.Load(ctx, r.table, r.file, data)
	if err != nil {
		return nil, err
	}
	defer deleted.Close()
	return bound.NewDraft(ctx, func(ctx context.Context, group int) ([]column.Range, error) {
		return deleted.Live(ctx, data, group, column.AppendRange(nil, column.Range{End: data.Groups()[group].Rows}))
	})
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
			p.slots = append(p.slots, p.changes[piece.Offset])
		} else {
			size += int64(perChange + perPiece*len(built.Pieces))
		}
	}
	p.hints = bound.Hints(p.slots)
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
