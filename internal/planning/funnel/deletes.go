package funnel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// A Delete is a delete file, with what decides the data files that it reaches.
type Delete struct {
	scan.Delete
	SnapshotID int64 // of the commit that added it

	sequence            int64
	firstPath, lastPath string // enclose the data files that position deletes name
	furthest            string // the greatest lastPath up to this one in its group
}

func (d *Delete) isVector() bool { return d.Kind == scan.DeletionVector }

// A deleteIndex finds a data file's deletes without looking at those of other files. It is immutable.
type deleteIndex struct {
	// A table may have a delete file for every data file. So those that name one
	// file are kept only as places in their manifests, in order of that path's hash.
	byFile  []deleteRef
	sources []*source

	byPartition map[partitionKey]*deleteGroup
	global      deleteGroup
	footprint   int64
}

type deleteRef struct {
	pathHash      uint64
	source, entry uint32
}

func (x *deleteIndex) isEmpty() bool { return len(x.sources) == 0 }

type partitionKey struct {
	specID int32
	tuple  string
}

type deleteGroup struct {
	position []*Delete // by firstPath
	equality []*Delete // by sequence
}

// afterAllPaths is above any path, which is UTF-8.
const afterAllPaths = "\xff"

var (
	pathColumn    = &predicate.Column{Field: schema.Field{ID: schema.DeleteFilePathID, Type: schema.Type{Kind: schema.String}}}
	deleteColumns = newColumnSet([]int32{schema.DeleteFilePathID})
)

func (t *Table) loadDeletes(ctx context.Context, manifests []*manifest.Info) (*deleteIndex, error) {
	if len(manifests) == 0 {
		return new(deleteIndex), nil
	}
	key := memo.KeyOf("delete index", t.Key(), manifests)
	return memo.Load(ctx, t.env.Cache, key, func(ctx context.Context) (*deleteIndex, int64, error) {
		x, err := t.indexDeletes(ctx, manifests)
		return x, x.footprint, err
	})
}

func (t *Table) indexDeletes(ctx context.Context, manifests []*manifest.Info) (*deleteIndex, error) {
	x := &deleteIndex{sources: make([]*source, len(manifests)), byPartition: map[partitionKey]*deleteGroup{}}
	memory, err := t.env.Cache.Reserve(ctx, "the index of the delete files of "+t.Location, 0)
	if err != nil {
		return x, err
	}
	defer memory.Release()
	var adding sync.Mutex
	add := func(m *manifest.Manifest, source int) (int64, error) {
		adding.Lock()
		defer adding.Unlock()
		size, err := x.addAll(m, source)
		x.footprint += size
		return size, err
	}
	err = forEach(ctx, len(manifests), func(ctx context.Context, i int) error {
		m, err := t.loadManifest(ctx, manifests[i], deleteColumns)
		if err != nil {
			return err
		}
		x.sources[i] = t.newSource(manifests[i], m)
		size, err := add(m, i)
		if err != nil {
			return fault.Corrupt("the manifest %s is not valid: %v", t.Locate(manifests[i].Path), err)
		}
		return memory.Add(ctx, size)
	})
	slices.SortFunc(x.byFile, func(a, b deleteRef) int { return cmp.Compare(a.pathHash, b.pathHash) })
	x.global.sort()
	for _, group := range x.byPartition {
		group.sort()
	}
	return x, err
}

// addAll indexes the manifest of one source, and returns the memory that this takes.
func (x *deleteIndex) addAll(m *manifest.Manifest, source int) (size int64, _ error) {
	s := x.sources[source]
	for entry := range m.Len() {
		d, err := newDelete(m, entry, &s.info)
		if err != nil {
			return size, err
		}
		isEquality := d.Kind == scan.EqualityDeletes
		if !isEquality && d.firstPath == d.lastPath {
			x.byFile = append(x.byFile, deleteRef{xxhash.Sum64String(d.firstPath), uint32(source), uint32(entry)})
			size += int64(unsafe.Sizeof(deleteRef{}))
			continue
		}
		size += int64(unsafe.Sizeof(*d)) + int64(len(d.Path)+len(d.firstPath)+len(d.lastPath))
		group := &x.global
		if !isEquality || !s.spec.IsUnpartitioned() {
			chunk, i := m.Entry(entry)
			group = x.group(partitionKey{s.spec.ID, string(chunk.Partition(i))})
		}
		if isEquality {
			group.equality = append(group.equality, d)
		} else {
			group.position = append(group.position, d)
		}
	}
	return size + sourceSize, nil
}

func (x *deleteIndex) group(key partitionKey) *deleteGroup {
	if x.byPartition[key] == nil {
		x.byPartition[key] = new(deleteGroup)
	}
	return x.byPartition[key]
}

func newDelete(m *manifest.Manifest, entry int, info *manifest.Info) (*Delete, error) {
	chunk, i := m.Entry(entry)
	details := chunk.Delete(i)
	d := &Delete{
		Delete: scan.Delete{
			Kind: scan.PositionDeletes, Path: string(chunk.AppendPath(nil, i)), Format: chunk.Format(i),
			Size: chunk.Number(manifest.Size, i), Rows: chunk.Number(manifest.Rows, i), Encrypted: chunk.Encrypted(i),
			Dispute: disputeOver(m, info),
		},
		SnapshotID: chunk.Number(manifest.SnapshotID, i), sequence: chunk.Number(manifest.Sequence, i),
		firstPath: details.ReferencedFile, lastPath: cmp.Or(details.ReferencedFile, afterAllPaths),
	}
	switch {
	case details.IsEquality:
		d.Kind, d.EqualityIDs = scan.EqualityDeletes, details.EqualityIDs
		if len(d.EqualityIDs) == 0 {
			return nil, fmt.Errorf("the equality delete file %s has no equality_ids", d.Path)
		}
	case d.Format == scan.Puffin:
		d.Kind, d.Offset, d.Length = scan.DeletionVector, details.Offset, details.Length
		if details.ReferencedFile == "" || d.Offset < 0 || d.Length < 0 {
			return nil, fmt.Errorf("the deletion vector in %s lacks its data file, offset or size", d.Path)
		}
	case details.ReferencedFile == "":
		if first, last, ok := pathBounds(chunk, i); ok {
			d.firstPath, d.lastPath = first, last
		}
	}
	return d, nil
}

// pathBounds returns the bounds on the data files that a file of position deletes names, if they can be believed.
func pathBounds(chunk *manifest.Chunk, i int) (first, last string, ok bool) {
	var b predicate.Bounds
	chunk.Stats(pathColumn.ID).Bounds(i, pathColumn, &b)
	first, last = string(b.Lower.Bytes), string(b.Upper.Bytes)
	return first, last, b.HasLower && b.HasUpper && first != "" && first <= last
}

func (g *deleteGroup) sort() {
	slices.SortFunc(g.equality, compareDeletes)
	slices.SortFunc(g.position, func(a, b *Delete) int { return cmp.Compare(a.firstPath, b.firstPath) })
	furthest := ""
	for _, d := range g.position {
		furthest = max(furthest, d.lastPath)
		d.furthest = furthest
	}
}

func compareDeletes(a, b *Delete) int {
	if a.sequence != b.sequence {
		return cmp.Compare(a.sequence, b.sequence)
	}
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Offset, b.Offset))
}

// equalityAfter returns the equality deletes that are newer than the data.
func (g *deleteGroup) equalityAfter(sequence int64) []*Delete {
	return g.equality[sort.Search(len(g.equality), func(i int) bool { return g.equality[i].sequence > sequence }):]
}

func (g *deleteGroup) appendPosition(found []*Delete, path string) []*Delete {
	end := sort.Search(len(g.position), func(i int) bool { return g.position[i].firstPath > path })
	for i := end - 1; i >= 0 && g.position[i].furthest >= path; i-- {
		if g.position[i].lastPath >= path {
			found = append(found, g.position[i])
		}
	}
	return found
}

// naming returns the deletes that name that data file and no other.
func (x *deleteIndex) naming(ctx context.Context, t *Table, path string) (found []*Delete, _ error) {
	hash := xxhash.Sum64String(path)
	first, _ := slices.BinarySearchFunc(x.byFile, hash, func(r deleteRef, hash uint64) int { return cmp.Compare(r.pathHash, hash) })
	for _, r := range x.byFile[first:] {
		if r.pathHash != hash {
			break
		}
		s := x.sources[r.source]
		m, err := s.manifest(ctx, t, deleteColumns)
		if err != nil {
			return nil, err
		}
		d, err := newDelete(m, int(r.entry), &s.info)
		if err != nil {
			return nil, err
		}
		if d.firstPath == path {
			found = append(found, d)
		}
	}
	return found, nil
}

func (x *deleteIndex) bind(ctx context.Context, f File) ([]*Delete, error) {
	if x.isEmpty() {
		return nil, nil
	}
	path, sequence := f.Path(), f.chunk.Number(manifest.Sequence, f.entry)
	if err := x.checkPartition(f); err != nil {
		return nil, err
	}
	group := cmp.Or(x.byPartition[partitionKey{f.source.spec.ID, string(f.chunk.Partition(f.entry))}], &deleteGroup{})

	found, err := x.naming(ctx, f.plan.Table, path)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(group.appendPosition(found, path), func(d *Delete) bool { return d.sequence < sequence })
	if slices.ContainsFunc(found, (*Delete).isVector) {
		// A vector stands in for all of the file's position deletes.
		found = slices.DeleteFunc(found, func(d *Delete) bool { return !d.isVector() })
		if len(found) > 1 {
			at := f.plan.Table.Locate
			return nil, fault.Corrupt("%s has two deletion vectors, in %s and %s", at(path), at(found[0].Path), at(found[1].Path))
		}
	}
	slices.SortFunc(found, compareDeletes)
	return slices.Concat(found, group.equalityAfter(sequence), x.global.equalityAfter(sequence)), nil
}

// checkPartition fails for a file whose partition is not known, if deletes go by partition in its spec.
func (x *deleteIndex) checkPartition(f File) error {
	if len(x.byPartition) == 0 || !f.chunk.Partition(f.entry).IsIncomplete() {
		return nil
	}
	for key := range x.byPartition {
		if key.specID == f.source.spec.ID {
			return fault.Corrupt("the manifest leaves out a partition value of %s, so it cannot be told which deletes apply to it", f.Path())
		}
	}
	return nil
}
