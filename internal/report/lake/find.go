// Package lake finds every table below a namespace, and writes a line about each.
package lake

import (
	"context"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/catalog"
)

const (
	// requestsAtOnce hides the latency of a catalog, and is within what catalogs allow one client.
	requestsAtOnce = 32

	// maxDepth ends a walk through links that lead in a circle.
	maxDepth = 16
)

// A Member is a table or a view, or else a namespace that could not be listed.
type Member struct {
	Name   catalog.Name
	IsView bool

	// ListingError is set for such a namespace.
	ListingError error
}

// Find returns the members below a namespace, at any depth and by name. It fails only if that namespace itself cannot be listed.
func Find(ctx context.Context, list func(context.Context, catalog.Name) ([]catalog.Entry, error), top catalog.Name) ([]Member, error) {
	type listing struct {
		entries []catalog.Entry
		err     error
	}
	var members []Member
	for depth, level := 0, []catalog.Name{top}; len(level) > 0; depth++ {
		listings, err := parallel.Map(ctx, len(level), requestsAtOnce, func(ctx context.Context, i int) (listing, error) {
			if depth > maxDepth {
				return listing{err: fault.Unsupported("it lies more than %d namespaces deep; a link may lead in a circle", maxDepth)}, nil
			}
			entries, err := list(ctx, level[i])
			if depth == 0 {
				return listing{entries: entries}, err
			}
			return listing{entries, err}, ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		var next []catalog.Name
		for i, l := range listings {
			if l.err != nil {
				members = append(members, Member{Name: level[i], ListingError: l.err})
			}
			for _, entry := range catalog.Distinct(l.entries) {
				if name := append(slices.Clip(level[i]), entry.Name); entry.IsTable {
					members = append(members, Member{Name: name, IsView: entry.IsView})
				} else {
					next = append(next, name)
				}
			}
		}
		level = next
	}
	slices.SortFunc(members, func(a, b Member) int { return slices.Compare(a.Name, b.Name) })
	return members, nil
}
