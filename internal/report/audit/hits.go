// Package audit finds the stored files that still hold a row. It is apart from
// report because it reads data files, and the planner must link no reader of them.
package audit

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/planning/stored"
	"icebergfs/internal/report"
	"icebergfs/internal/schema"
)

const searchesInFlight = 8

// A hit is a line of hits.tsv. A file with no content has no line.
type hit struct {
	uri, content string
	stored, live int64
}

// Hits writes hits.tsv for a plan of the files that a state of a table retains, and for the others that a survey found.
func Hits(ctx context.Context, w io.Writer, p *funnel.Plan, state *funnel.Table, survey *stored.Survey) error {
	inventory, err := stored.TakeInventory(ctx, state, p.Filter)
	if err != nil {
		return err
	}
	current, err := state.Plan(ctx, metadata.Revision{Snapshot: state.Current, Schema: p.Revision.Schema}, p.Filter)
	if err != nil {
		return err
	}
	findCurrent, lease, err := current.ByURI(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	strays, gaps := findStrays(state, survey)
	named := p.Len() + len(inventory.Suspects)
	search := func(ctx context.Context, i int) (h hit, err error) {
		switch {
		case i >= named+len(strays):
			return gaps[i-named-len(strays)], nil
		case i >= named:
			return strays[i-named].search(ctx, p)
		case i >= p.Len():
			return searchDeletes(ctx, p, &inventory.Suspects[i-p.Len()])
		}
		h.uri, h.stored, err = countIn(ctx, p, i, p.Scan)
		if err != nil || h.stored == 0 {
			return hit{}, err
		}
		h.content = "data"
		if i, isCurrent := findCurrent(h.uri); isCurrent {
			_, h.live, err = countIn(ctx, current, i, p.Scan)
		}
		return h, err
	}

	out, refs := bufio.NewWriter(w), slices.Sorted(maps.Keys(state.Refs))
	_, _ = out.WriteString("uri\tcontent\trows_stored\trows_current\tsnapshots\trefs\n") // Flush returns the first error
	searches := parallel.InOrder(parallel.Indexes(named+len(strays)+len(gaps)), searchesInFlight, 1, func(ctx context.Context, i int, emit func(hit) error) error {
		h, err := search(ctx, i)
		if err != nil || h.content == "" {
			return err
		}
		return emit(h)
	})
	err = searches(ctx, func(h hit) error {
		ids, keepers := []string{}, map[int64]bool{}
		for _, s := range inventory.KeepersOf(state, h.uri) {
			ids, keepers[s.ID] = append(ids, report.SnapshotID(s)), true
		}
		names := slices.DeleteFunc(slices.Clone(refs), func(name string) bool { return !keepers[state.Refs[name].SnapshotID] })
		_, err := fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\n", report.TextCell(h.uri), report.TextCell(h.content), report.Cell(h.stored), report.Cell(h.live),
			strings.Join(ids, ","), report.TextCell(strings.Join(names, ",")))
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// countIn counts the matching rows of one file, less its deletes in that plan.
func countIn(ctx context.Context, p *funnel.Plan, i int, table *scan.Table) (uri string, n int64, _ error) {
	f, err := p.File(ctx, i)
	if err != nil {
		return "", 0, err
	}
	file, err := f.Scan(ctx)
	if err != nil {
		return "", 0, err
	}
	n, err = count(ctx, table, file)
	return file.Path, n, err
}

func count(ctx context.Context, table *scan.Table, file *scan.File) (int64, error) {
	return rows.Count(ctx, rows.Query{Table: table, Files: rows.These(file), Limit: -1})
}

// searchDeletes asks the file itself whether it has a column of the filter, since a manifest need not list them all.
// Its rows are not counted: they may have only some of the columns that the filter tests.
func searchDeletes(ctx context.Context, p *funnel.Plan, d *scan.Delete) (hit, error) {
	file, err := datafile.OpenData(ctx, p.Scan, &scan.File{Path: d.Path, Format: d.Format, Size: d.Size, Rows: manifest.Unknown, Encrypted: d.Encrypted})
	if err != nil {
		return hit{}, err
	}
	defer file.Close()
	if !mayStore(file.Fields(), p.Filter.Columns()) {
		return hit{}, nil
	}
	return hit{d.Path, string(d.Kind) + " deletes", manifest.Unknown, manifest.Unknown}, nil
}

// mayStore reports whether the fields of a delete file may include one that is tested, or with no tests any of the table's.
func mayStore(fields []schema.Field, tested []*predicate.Column) bool {
	for leaf := range schema.Leaves(fields) {
		isPosition := leaf.ID == schema.DeleteFilePathID || leaf.ID == schema.DeletePositionID
		isTested := len(tested) == 0 || leaf.ID == schema.NoID || slices.ContainsFunc(tested, func(c *predicate.Column) bool {
			return c.ID == leaf.ID || schema.Path(c.Type.Fields, leaf.ID) != nil
		})
		if isTested && !isPosition {
			return true
		}
	}
	return false
}
