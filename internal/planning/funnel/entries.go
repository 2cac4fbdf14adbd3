package funnel

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// Entries are the files of one manifest, each on its own: for work on what is stored, and not on a view's rows.
type Entries struct {
	*manifest.Manifest
	source *source
	plan   *Plan
}

// ReadEntries reads a manifest of a revision, with the bounds of those columns. It leaves nothing in the cache.
func (t *Table) ReadEntries(ctx context.Context, r metadata.Revision, info *manifest.Info, columns []*predicate.Column) (*Entries, error) {
	var ids []int32
	for _, column := range columns {
		ids = append(ids, column.ID)
	}
	if info.IsDeletes {
		ids = append(ids, schema.DeleteFilePathID, schema.DeletePositionID)
	}
	slices.Sort(ids)
	m, err := t.readManifest(ctx, info, newColumnSet(slices.Compact(ids)))
	if err != nil {
		return nil, err
	}
	return &Entries{m, t.newSource(info, m), t.Attach(&Selection{Revision: r, deletes: new(deleteIndex)})}, nil
}

// File returns the ith file, of data or of deletes. No filter and no deletes apply to it.
func (e *Entries) File(i int) File {
	chunk, entry := e.Entry(i)
	return File{plan: e.plan, source: e.source, dispute: disputeOver(e.Manifest, &e.source.info), chunk: chunk, entry: entry, Residual: predicate.True}
}

// Delete returns the ith file of a manifest of deletes, with the path that it is read from.
func (e *Entries) Delete(i int) (*scan.Delete, error) {
	d, err := newDelete(e.Manifest, i, &e.source.info)
	if err != nil {
		return nil, fault.Corrupt("the manifest %s is not valid: %v", e.plan.Table.Locate(e.source.info.Path), err)
	}
	d.Path = e.plan.Table.Locate(d.Path)
	return &d.Delete, nil
}

// Below returns a URI's path below a directory, however each spells its scheme. It reports false for
// one that lies elsewhere, or that has an element such as "" or "..", which stores read in different ways.
func Below(dir, uri string) (string, bool) {
	rest, ok := strings.CutPrefix(canonical(uri), strings.TrimSuffix(canonical(dir), "/")+"/")
	return rest, ok && dir != "" && rest != "." && fs.ValidPath(rest)
}
