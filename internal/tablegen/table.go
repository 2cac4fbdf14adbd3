// Package tablegen writes real Iceberg tables on local disk, for the demo, the
// tests and the benchmarks. It shares no code with the readers but the types of
// package schema, so that a mistake in one does not hide the same in the other.
package tablegen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"icebergfs/internal/schema"
)

// A Config describes a new table.
type Config struct {
	Version    int // the format version: 2, which is the default, or 3
	Fields     []schema.Field
	Spec       []PartitionField
	Properties map[string]string
	Time       time.Time // of creation; by default, the start of 2026

	// Location is what metadata calls the table's directory, if it is to be copied elsewhere, as to S3.
	Location string

	// RowGroupRows cuts Parquet files into row groups. By default a file has one.
	RowGroupRows int64
}

// A Table is a table being written. Each change writes a new metadata file and
// then moves the version hint. The Write methods may run concurrently with each
// other; nothing else may.
type Table struct {
	dir          string
	meta         metadataJSON
	version      int
	batching     bool
	rowGroupRows int64

	fields    []schema.Field
	specs     []*spec
	manifests map[int64][]*manifest // by snapshot id
}

// Create writes an empty table in dir.
func Create(dir string, config Config) (*Table, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	version := cmp.Or(config.Version, 2)
	if version != 2 && version != 3 {
		return nil, fmt.Errorf("format version %d cannot be written", version)
	}
	t := &Table{dir: dir, rowGroupRows: config.RowGroupRows, manifests: map[int64][]*manifest{}}
	t.meta = newMetadata(version, cmp.Or(config.Location, dir), cmp.Or(config.Time, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)))
	maps.Copy(t.meta.Properties, config.Properties)
	if err := os.MkdirAll(filepath.Join(dir, "metadata"), 0o755); err != nil {
		return nil, err
	}
	return t, t.Batch(func() error {
		if err := t.SetSchema(config.Fields); err != nil {
			return err
		}
		return t.SetSpec(config.Spec...)
	})
}

// Column returns an optional field of a primitive type, such as "decimal(9, 2)".
// It panics if there is no such type.
func Column(id int32, name, typeName string) schema.Field {
	t, err := schema.ParsePrimitive(typeName)
	if err != nil {
		panic(err)
	}
	return schema.Field{ID: id, Name: name, Type: t}
}

// Dir returns the table's directory, which is also its location.
func (t *Table) Dir() string { return t.dir }

// recorded returns a path as metadata spells it.
func (t *Table) recorded(path string) string {
	if t.meta.Location == t.dir || !strings.HasPrefix(path, t.dir+"/") {
		return path
	}
	return t.meta.Location + path[len(t.dir):]
}

// MetadataPath returns the path of the newest metadata file.
func (t *Table) MetadataPath() string {
	return filepath.Join(t.dir, "metadata", fmt.Sprintf("v%d.metadata.json", t.version))
}

// Batch runs changes and writes one metadata file for all of them.
func (t *Table) Batch(changes func() error) error {
	outer := t.batching
	t.batching = true
	err := changes()
	t.batching = outer
	if err != nil {
		return err
	}
	return t.publish()
}

// SetSchema makes fields the current schema. It does not check that the change is legal.
func (t *Table) SetSchema(fields []schema.Field) error {
	t.fields = slices.Clone(fields)
	t.meta.CurrentSchemaID = len(t.meta.Schemas)
	t.meta.Schemas = append(t.meta.Schemas, schemaJSON(t.meta.CurrentSchemaID, fields))
	t.meta.LastColumnID = max(t.meta.LastColumnID, highestID(fields))
	return t.publish()
}

// SetSpec makes fields the partition spec of the files written from now on.
func (t *Table) SetSpec(fields ...PartitionField) error {
	s := &spec{ID: len(t.specs), Fields: []specField{}}
	for _, f := range fields {
		field, err := newSpecField(f, t.fields)
		if err != nil {
			return err
		}
		field.FieldID = t.partitionFieldID(f)
		s.Fields = append(s.Fields, field)
	}
	t.specs = append(t.specs, s)
	t.meta.Specs, t.meta.DefaultSpecID = t.specs, s.ID
	return t.publish()
}

// partitionFieldID reuses the id that an earlier spec gave the same field.
func (t *Table) partitionFieldID(f PartitionField) int {
	for _, s := range t.specs {
		for _, earlier := range s.Fields {
			if earlier.PartitionField == f {
				return earlier.FieldID
			}
		}
	}
	t.meta.LastPartitionID++
	return t.meta.LastPartitionID
}

// Tag points a tag at a snapshot.
func (t *Table) Tag(name string, snapshot int64) error { return t.setRef(name, "tag", snapshot) }

// Branch points a branch at a snapshot. On "main", that is a rollback.
func (t *Table) Branch(name string, snapshot int64) error { return t.setRef(name, "branch", snapshot) }

func (t *Table) setRef(name, kind string, snapshot int64) error {
	if _, ok := t.manifests[snapshot]; !ok {
		return fmt.Errorf("there is no snapshot %d", snapshot)
	}
	t.meta.Refs[name] = refJSON{snapshot, kind}
	if name == mainBranch {
		t.meta.CurrentSnapshotID = snapshot
		t.meta.SnapshotLog = append(t.meta.SnapshotLog, logJSON{snapshot, t.meta.LastUpdated})
	}
	return t.publish()
}

// Expire drops snapshots that no ref points at, and removes their manifest
// lists and the manifests and files that only they used.
func (t *Table) Expire(snapshots ...int64) error {
	for name, ref := range t.meta.Refs {
		if slices.Contains(snapshots, ref.SnapshotID) {
			return fmt.Errorf("snapshot %d cannot expire: %s points at it", ref.SnapshotID, name)
		}
	}
	unused := t.pathsInUse()
	for _, id := range snapshots {
		delete(t.manifests, id)
	}
	t.meta.dropSnapshots(snapshots)
	for path := range t.pathsInUse() {
		delete(unused, path)
	}
	if err := t.publish(); err != nil {
		return err
	}
	for path := range unused {
		// A described file may never have existed, and one outside the table is not ours.
		if inside, err := filepath.Rel(t.dir, path); err != nil || !filepath.IsLocal(inside) {
			continue
		}
		if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}

func (t *Table) pathsInUse() map[string]bool {
	paths := map[string]bool{}
	for _, snapshot := range t.meta.Snapshots {
		paths[snapshot.ManifestList] = true
		for _, m := range t.manifests[snapshot.ID] {
			paths[m.Path] = true
			for _, e := range m.live {
				paths[e.file.Path] = true
			}
		}
	}
	return paths
}

func (t *Table) publish() error {
	if t.batching {
		return nil
	}
	text, err := json.Marshal(t.meta)
	if err != nil {
		return err
	}
	t.version++
	if err := writeAtomically(t.MetadataPath(), text); err != nil {
		return err
	}
	t.meta.logFile(t.recorded(t.MetadataPath()))
	return writeAtomically(filepath.Join(t.dir, "metadata", "version-hint.text"), []byte(strconv.Itoa(t.version)))
}

func writeAtomically(path string, content []byte) error {
	temporary := filepath.Join(filepath.Dir(path), "."+uuid.NewString())
	if err := os.WriteFile(temporary, content, 0o644); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
