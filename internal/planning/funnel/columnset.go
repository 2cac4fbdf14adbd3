package funnel

import (
	"maps"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

const (
	// A mount keeps the statistics of every column for tables up to this wide,
	// if they would fill no more than the cache at about this many bytes each.
	maxKeptColumns    = 64
	bytesPerStatistic = 24
)

// A columnSet names the columns whose statistics a decoded manifest holds.
type columnSet struct {
	ids    []int32
	key    memo.Key
	counts bool // see manifest.Request

	skimFor *pruner // if set, the files that it drops may lack their details
}

// skimmedFor is for manifests that no other filter will use.
func (c columnSet) skimmedFor(p *pruner) columnSet {
	return columnSet{ids: c.ids, key: memo.KeyOf("skimmed", c.key, p.filter), skimFor: p}
}

func newColumnSet(ids []int32) columnSet { return columnSet{ids: ids, key: memo.KeyOf("columns", ids)} }

// columnsFor keeps every column where that is affordable, so that the next predicate reads nothing.
func (t *Table) columnsFor(needed []*predicate.Column, files int64) columnSet {
	if !t.env.OneShot && len(t.leaves) <= maxKeptColumns && files*int64(len(t.leaves))*bytesPerStatistic <= t.env.Cache.Capacity() {
		return t.everyColumn
	}
	var ids []int32
	for _, column := range needed {
		ids = append(ids, column.ID)
	}
	slices.Sort(ids)
	return newColumnSet(slices.Compact(ids))
}

func prunable(schemas []*schema.Schema) []int32 {
	ids := map[int32]bool{}
	for _, s := range schemas {
		for _, column := range predicate.Columns(s.Fields) {
			ids[column.ID] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}
