package backup

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/schema"
)

// An object is JSON whose fields stay as they were written, known here or not.
type object map[string]json.RawMessage

func (o object) set(key string, value any) {
	o[key], _ = json.Marshal(value) // all are plain data
}

// number is -1 if the field is absent.
func (o object) number(key string) int64 {
	n := int64(-1)
	_ = json.Unmarshal(o[key], &n)
	return n
}

func (o object) list(key string) (items []object) {
	_ = json.Unmarshal(o[key], &items) // the file has been parsed, so it is a list or is absent
	return items
}

// keep leaves in a list those of its items that pass, and returns them.
func (o object) keep(key string, passes func(object) bool) []object {
	items := slices.DeleteFunc(o.list(key), func(item object) bool { return !passes(item) })
	if len(items) > 0 || o[key] != nil {
		o.set(key, append([]object{}, items...))
	}
	return items
}

// WriteMetadata writes the table's metadata file as if the revision were its current one, and all else had expired.
// The counters stay, so that what is written after a restore reuses no id or sequence number.
func WriteMetadata(ctx context.Context, w io.Writer, t *funnel.Table, r metadata.Revision) error {
	var doc object
	if err := json.Unmarshal(t.Source.Metadata, &doc); err != nil {
		return fault.Corrupt("the metadata of %s: %v", t.Location, err)
	}
	manifests, err := t.Manifests(ctx, r.Snapshot)
	if err != nil {
		return err
	}
	var specsInUse []int64
	for _, info := range slices.Backward(manifests) {
		specsInUse = append(specsInUse, int64(info.SpecID))
	}
	if r.Snapshot != nil && t.Snapshot(r.Snapshot.ID) == nil {
		return fault.Stale("snapshot %d has expired", r.Snapshot.ID)
	}
	doc.keepSnapshot(r.Snapshot)
	if r.Schema.ID != t.Schema.ID {
		doc.goBackTo(r.Schema, specsInUse)
	}
	return json.NewEncoder(w).Encode(doc)
}

func (o object) keepSnapshot(s *metadata.Snapshot) {
	for _, key := range []string{"snapshots", "statistics", "partition-statistics"} {
		o.keep(key, func(item object) bool { return s != nil && item.number("snapshot-id") == s.ID })
	}
	o.set("metadata-log", []object{})
	if s == nil {
		delete(o, "current-snapshot-id")
		delete(o, "snapshot-log")
		delete(o, "refs")
		return
	}
	o.set("current-snapshot-id", s.ID)
	o.set("snapshot-log", []metadata.LogEntry{{SnapshotID: s.ID, Millis: s.Millis}})
	o.set("refs", map[string]metadata.Ref{metadata.MainBranch: {SnapshotID: s.ID, Type: "branch"}})
}

// goBackTo makes an earlier schema the current one. Engines refuse a table that is partitioned
// or sorted by a column that it lacks, so what came with later columns goes.
func (o object) goBackTo(s *schema.Schema, specsInUse []int64) {
	fits := func(specOrOrder object) bool {
		return !slices.ContainsFunc(specOrOrder.list("fields"), func(field object) bool {
			return schema.Path(s.Fields, int32(field.number("source-id"))) == nil
		})
	}
	o.set("current-schema-id", s.ID)
	for _, written := range o.list("schemas") {
		if written.number("schema-id") == int64(s.ID) && o["schema"] != nil { // version 1 repeats it
			o.set("schema", written)
		}
	}

	unused := int64(0) // as the id of a spec
	for _, spec := range o.list("partition-specs") {
		unused = max(unused, spec.number("spec-id")+1)
	}
	specs := o.keep("partition-specs", func(spec object) bool { return fits(spec) || slices.Contains(specsInUse, spec.number("spec-id")) })
	specs = append(specs, withoutFields("spec-id", unused))
	for _, id := range slices.Concat([]int64{o.number("default-spec-id")}, specsInUse, []int64{unused}) {
		i := slices.IndexFunc(specs, func(spec object) bool { return spec.number("spec-id") == id && fits(spec) })
		if i < 0 {
			continue
		}
		o.set("default-spec-id", id)
		if o["partition-spec"] != nil {
			o["partition-spec"] = specs[i]["fields"]
		}
		if id == unused {
			o.set("partition-specs", specs)
		}
		break
	}

	const unsorted = 0
	orders := o.keep("sort-orders", fits)
	has := func(id int64) bool {
		return slices.ContainsFunc(orders, func(order object) bool { return order.number("order-id") == id })
	}
	if !has(o.number("default-sort-order-id")) {
		o.set("default-sort-order-id", unsorted)
		if !has(unsorted) {
			o.set("sort-orders", append(orders, withoutFields("order-id", unsorted)))
		}
	}
}

// withoutFields is a partition spec or a sort order that does nothing.
func withoutFields(idKey string, id int64) object {
	o := object{"fields": json.RawMessage("[]")}
	o.set(idKey, id)
	return o
}
