package deletes

import (
	"context"
	"math/bits"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// An equalityTest is those equality deletes of one data file that have one key.
type equalityTest struct {
	key     *key
	source  evolve.Source
	matches []evolve.Match // of the key's columns, in the data file
	sets    []*keySet
}

func (s *Set) loadEquality(ctx context.Context, table *scan.Table, file *scan.File, data column.File, files []*scan.Delete) ([]*equalityTest, error) {
	var tests []*equalityTest
	for _, files := range groupByKey(files) {
		key, err := findKey(table, files[0])
		if err != nil {
			return nil, err
		}
		test := &equalityTest{key: key, source: evolve.SourceOf(table, file, data)}
		test.matches, err = test.source.Match(key.fields)
		if err != nil {
			return nil, err
		}
		most := int64(maxBundleKeys)
		if parallel.IsSerial(ctx) {
			most = fewBundleKeys
		}
		bundles := bundle(files, most)
		test.sets, err = parallel.Map(ctx, len(bundles), parallelLoads, func(ctx context.Context, i int) (*keySet, error) {
			return s.loadKeys(ctx, table, key, bundles[i])
		})
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return tests, nil
}

func keyIDs(d *scan.Delete) []int32 {
	return slices.Compact(slices.Sorted(slices.Values(d.EqualityIDs)))
}

func groupByKey(files []*scan.Delete) (groups [][]*scan.Delete) {
	var keys [][]int32
	for _, d := range files {
		ids := keyIDs(d)
		i := slices.IndexFunc(keys, func(key []int32) bool { return slices.Equal(key, ids) })
		if i < 0 {
			i, keys, groups = len(keys), append(keys, ids), append(groups, nil)
		}
		groups[i] = append(groups[i], d)
	}
	return groups
}

// maxBundleKeys keeps large files out of bundles, which copy their keys. A job that is short of memory copies fewer.
const maxBundleKeys, fewBundleKeys = 1 << 20, 1 << 13

// bundle cuts a list of delete files into runs that are each merged into one
// set, so that a row is looked up in a few sets and not in one for each file.
//
// In a table of upserts every data file has its own list: the delete files newer
// than itself. Runs whose lengths are powers of two, counted from the newest
// file, recur from list to list, so the cache shares them too.
func bundle(files []*scan.Delete, mostKeys int64) (bundles [][]*scan.Delete) {
	for len(files) > 0 {
		oldest := 1 << bits.TrailingZeros(uint(len(files)))
		bundles, files = appendBundles(bundles, files[:oldest], mostKeys), files[oldest:]
	}
	return bundles
}

func appendBundles(bundles [][]*scan.Delete, files []*scan.Delete, mostKeys int64) [][]*scan.Delete {
	var keys int64
	for _, d := range files {
		keys += min(max(d.Rows, 0), mostKeys)
	}
	if half := len(files) / 2; half > 0 && keys > mostKeys {
		return appendBundles(appendBundles(bundles, files[:half], mostKeys), files[half:], mostKeys)
	}
	return append(bundles, files)
}

func (t *equalityTest) live(ctx context.Context, data column.File, group int, rows []column.Range, room memo.Lease) ([]column.Range, error) {
	var deleted []column.Range
	fixed := cursorMemory(data.Groups()[group], len(t.matches)) + column.RangesMemory(rows)
	if err := room.Resize(ctx, fixed); err != nil {
		return nil, err
	}
	err := t.source.Scan(ctx, data, group, t.matches, rows, func(batch column.Range, vectors []*column.Vector) error {
		t.key.each(vectors, func(row int, key []byte) {
			hash := hashKey(key)
			for _, set := range t.sets {
				if set.contains(key, hash) {
					deleted = column.AppendRange(deleted, column.Range{Start: batch.Start + int64(row), End: batch.Start + int64(row) + 1})
					break
				}
			}
		})
		return room.Resize(ctx, fixed+2*column.RangesMemory(deleted)) // and what is left of the rows
	})
	return column.Subtract(rows, deleted), err
}

// A key is the columns that equality deletes compare, in the order of their ids.
type key struct {
	fields  []schema.Field // top-level columns, each holding only one part of the key
	classes []schema.Class
}

func findKey(table *scan.Table, d *scan.Delete) (*key, error) {
	if len(d.EqualityIDs) == 0 {
		return nil, fault.Corrupt("%s holds equality deletes, and its manifest names no key column", d.Path)
	}
	k := &key{}
	for _, id := range keyIDs(d) {
		path := schema.Path(table.Schema.Fields, id)
		for i := 0; path == nil && i < len(table.Schemas); i++ { // a dropped column still applies
			path = schema.Path(table.Schemas[i].Fields, id)
		}
		if path == nil {
			return nil, fault.Corrupt("%s deletes by field id %d, which no schema of the table has", d.Path, id)
		}
		for i := range path {
			path[i].Required = false // a data file older than the column holds nulls
		}
		parents, leaf := path[:len(path)-1], path[len(path)-1]
		if leaf.Type.Kind.Class() == schema.ClassNone || slices.ContainsFunc(parents, func(f schema.Field) bool { return f.Type.Kind != schema.Struct }) {
			return nil, fault.Unsupported("%s deletes by %q, which is not a primitive column or is inside a list or a map", d.Path, leaf.Name)
		}
		k.fields = append(k.fields, evolve.Only(parents, leaf))
		k.classes = append(k.classes, leaf.Type.Kind.Class())
	}
	return k, nil
}

// each calls visit with the key of each row, given the vectors of k.fields.
func (k *key) each(vectors []*column.Vector, visit func(row int, key []byte)) {
	leaves := slices.Clone(vectors)
	for i := range leaves {
		for len(leaves[i].Children) > 0 {
			leaves[i] = leaves[i].Children[0]
		}
	}
	var encoded []byte
	for row := range leaves[0].Len {
		encoded = appendKey(encoded[:0], leaves, k.classes, row)
		visit(row, encoded)
	}
}

// loadKeys returns the keys of a bundle of files as one set.
func (s *Set) loadKeys(ctx context.Context, table *scan.Table, k *key, files []*scan.Delete) (*keySet, error) {
	name := memo.KeyOf("equality deletes", table.Key, k.fields, files)
	return hold(ctx, s, table, name, files[0].Path, func(ctx context.Context, room memo.Lease) (set *keySet, err error) {
		if len(files) == 1 {
			set, err = k.read(ctx, table, files[0], room)
		} else {
			set, err = k.merge(ctx, table, files, room)
		}
		if err == nil {
			set.index()
		}
		return set, err
	})
}

func (k *key) merge(ctx context.Context, table *scan.Table, files []*scan.Delete, room memo.Lease) (*keySet, error) {
	var apart Set
	defer apart.Close()
	sets, err := parallel.Map(ctx, len(files), parallelLoads, func(ctx context.Context, i int) (*keySet, error) {
		return apart.loadKeys(ctx, table, k, files[i:i+1])
	})
	if err != nil {
		return nil, err
	}
	var bytes, count int
	for _, set := range sets {
		bytes, count = bytes+len(set.keys), count+set.count
	}
	merged := &keySet{}
	if err := merged.grow(ctx, room, bytes, count); err != nil {
		return nil, err
	}
	for _, set := range sets {
		merged.addAll(set)
	}
	return merged, nil
}

func (k *key) read(ctx context.Context, table *scan.Table, d *scan.Delete, room memo.Lease) (*keySet, error) {
	file, err := datafile.OpenDeletes(ctx, table, d)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source := evolve.Source{Name: d.Path, Fields: file.Fields()}
	matches, err := source.Match(k.fields)
	if err != nil {
		return nil, err
	}
	// To take a missing key column for null would delete the wrong rows.
	for _, m := range matches {
		for len(m.Children) > 0 {
			m = m.Children[0]
		}
		if m.Stored == nil {
			return nil, fault.Corrupt("%s lacks its key column %q (id %d)", d.Path, m.Field.Name, m.Field.ID)
		}
	}
	set, batch, rows := &keySet{}, &keySet{}, int(file.Rows())
	err = scanAll(ctx, table, &source, file, matches, func(_ column.Range, vectors []*column.Vector) error {
		batch.keys, batch.count = batch.keys[:0], 0
		k.each(vectors, func(_ int, key []byte) { batch.add(key) })
		if bytes := len(set.keys) + len(batch.keys); bytes > cap(set.keys) {
			// The keys so far tell the size of all, so the set is seldom copied.
			perKey := float64(bytes) / float64(set.count+batch.count)
			if err := set.grow(ctx, room, bytes+int(1.1*perKey*float64(rows-set.count-batch.count)), rows); err != nil {
				return err
			}
		}
		set.addAll(batch)
		return nil
	})
	return set, err
}
