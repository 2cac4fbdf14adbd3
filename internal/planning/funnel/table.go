// Package funnel plans a scan: from a snapshot and a predicate to the files that
// can hold a match, each with its residual and its deletes.
//
// Step 1 picks the snapshot's manifest list, step 2 drops manifests by their
// partition summaries, step 3 drops files by their partition values and step 4
// by their column bounds. A file is dropped only on proof.
package funnel

import (
	"cmp"
	"context"
	"crypto/sha256"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// Env is what all the tables of one mount or command share.
type Env struct {
	Cache   memo.Cache
	Index   memo.Blocks // where decoded manifests are kept from one run to the next; may be nil
	Metrics *metrics.Set
	Rights  memo.Key     // of the source
	Logger  *slog.Logger // for warnings; may be nil

	// OneShot says that no other predicate will follow, so the statistics that
	// this one does not read need not be kept.
	OneShot bool
}

// A Table is one committed state of a table, ready for planning. It is immutable.
type Table struct {
	*metadata.Table
	Source *catalog.Table

	// Version names the whole of this state, for results that read any part of it.
	Version func() memo.Key

	// Settings names this state less its snapshots and refs, so most commits leave it as it is.
	Settings func() memo.Key

	// Poll, if set, asks the catalog for the table's latest state. Set it before the first plan.
	Poll func(context.Context) (*Table, error)

	env      Env
	store    *tableStore
	inFlight *semaphore.Weighted // the bytes of manifests being fetched
	template scan.Table          // all but the view's schema
	scans    sync.Map            // from a revisionID to its *scan.Table
	leaves   []int32             // the primitive columns outside lists and maps, in any schema
	typed    []*predicate.Column // those of the current schema

	everyColumn columnSet // the leaves
	typedKey    memo.Key
}

// NewTable reads a table's metadata. The name is for errors where the catalog gives no file.
func NewTable(env Env, name string, source *catalog.Table) (*Table, error) {
	name = cmp.Or(source.MetadataLocation, name)
	meta, err := metadata.Parse(name, source.Metadata)
	if err != nil {
		return nil, err
	}
	mapping, err := meta.NameMapping()
	if err != nil {
		return nil, fault.Corrupt("%s: %v", name, err)
	}
	t := &Table{Table: meta, Source: source, env: env, store: newTableStore(source, meta), leaves: prunable(meta.Schemas)}
	t.typed = predicate.Columns(meta.Schema.Fields)
	t.everyColumn, t.typedKey = newColumnSet(t.leaves), manifest.KeyOfTypes(t.typed)
	t.inFlight = semaphore.NewWeighted(t.inFlightLimit())
	key := memo.KeyOf("table", env.Rights, meta.UUID, cmp.Or(source.Dir, meta.Location), t.store.from)
	if source.Planner != nil { // nothing that was made before the catalog took over may be found again
		key = memo.KeyOf("delegated table", key)
	}
	t.template = scan.Table{
		Key: key, Reading: memo.KeyOf("reading", key, meta.Schemas, meta.Specs, mapping),
		Store: t.store, Cache: env.Cache, Metrics: env.Metrics, Warn: warnOnce(env.Logger, name),
		Schemas: meta.Schemas, NameMapping: mapping,
	}
	for _, spec := range meta.Specs {
		for _, f := range spec.Fields {
			t.template.HasIdentityPartition = t.template.HasIdentityPartition || f.Transform.Kind == partition.Identity
		}
	}
	t.Version = sync.OnceValue(func() memo.Key {
		return memo.KeyOf("version", key, sha256.Sum256(source.Metadata), source.MetadataLocation, source.Caveat)
	})
	t.Settings = sync.OnceValue(func() memo.Key {
		return memo.KeyOf("settings", t.template.Reading, meta.Spec, meta.SortedBy, meta.Properties)
	})
	return t, nil
}

// warnOnce logs each message once for a state of a table, however many of its files give rise to it.
func warnOnce(logger *slog.Logger, table string) func(message string) {
	const most = 100 // a file chooses the names in them
	var said sync.Map
	var count atomic.Int64
	return func(message string) {
		if logger == nil || count.Load() >= most {
			return
		}
		if _, repeated := said.LoadOrStore(message, nil); !repeated {
			count.Add(1)
			logger.Warn(message, "table", table)
		}
	}
}

// Key tells this table from every other in a cache.
func (t *Table) Key() memo.Key { return t.template.Key }

// Cache is where results that come from this table are kept, and their memory is counted.
func (t *Table) Cache() memo.Cache { return t.env.Cache }

type revisionID struct {
	snapshot *metadata.Snapshot
	schema   int
	columns  uint64 // a hash of their ids, which tells the files of a Hive folder from the view's own
}

// ScanTable returns what is needed to read the files of a revision, with this
// state's store and name mapping. The revision may come from an earlier state.
func (t *Table) ScanTable(r metadata.Revision) *scan.Table {
	id := revisionID{snapshot: r.Snapshot, schema: r.Schema.ID}
	for i := range r.Schema.Fields {
		id.columns = 31*id.columns + uint64(r.Schema.Fields[i].ID)
	}
	if known, ok := t.scans.Load(id); ok {
		// An id is used again once its schema has been removed.
		if table := known.(*scan.Table); table.Schema == r.Schema || reflect.DeepEqual(table.Schema, r.Schema) {
			return table
		}
	}
	table := t.template
	table.Schema, table.Written, table.Store = r.Schema, t.SchemasUpTo(r), t.storeFor(r.Snapshot)
	var written []int
	for _, s := range table.Written {
		written = append(written, s.ID)
	}
	table.Reading = memo.KeyOf("reading", table.Reading, r.Schema, written)
	t.scans.Store(id, &table)
	return &table
}

// ScanRange is ScanTable for files that may belong to another snapshot instead. That one may be nil.
func (t *Table) ScanRange(r metadata.Revision, other *metadata.Snapshot) *scan.Table {
	table := t.ScanTable(r)
	if other != nil {
		table = new(*table)
		table.Store = t.storeFor(r.Snapshot, other)
	}
	return table
}

// Locate returns the URI from which a path in a manifest is read.
func (t *Table) Locate(path string) string { return t.store.locate(path) }

// IsRetypedIn reports whether a manifest's bounds and partition values for a field may be of
// another type than this one. The snapshot that holds the manifest is nil if any may.
func (t *Table) IsRetypedIn(info *manifest.Info, holder *metadata.Snapshot, id int32, typ *schema.Type) bool {
	return t.HasRetypedFields() && t.IsRetyped(cmp.Or(t.Snapshot(info.SnapshotID), holder), id, typ)
}

// CaveatOn says why a revision may not be the committed one, if this state was a guess and the revision is its newest.
func (t *Table) CaveatOn(r metadata.Revision) string {
	if r.Snapshot == nil || t.Current != nil && r.Snapshot.ID == t.Current.ID {
		return t.Source.Caveat
	}
	return ""
}
