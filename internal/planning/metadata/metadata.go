// Package metadata reads a table's metadata file, in format versions 1 to 3.
package metadata

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

const (
	newestFormatVersion   = 3
	firstPartitionFieldID = 1000
)

// A Table is one state of a table. It is immutable.
type Table struct {
	FormatVersion int
	UUID          string // may be empty in version 1
	Location      string
	UpdatedMillis int64
	Properties    map[string]string

	Schema  *schema.Schema   // the current one
	Schemas []*schema.Schema // the current one, then the others from the last added
	Spec    *partition.Spec  // the one that writers use now
	Specs   map[int32]*partition.Spec

	Current   *Snapshot   // nil in an empty table
	Snapshots []*Snapshot // by commit time
	Log       []LogEntry
	Refs      map[string]Ref

	SortedBy []int32 // the columns of the sort order that writers use now

	snapshotByID map[int64]*Snapshot
	earliestFrom []int64 // the least time in Log from each entry on
	sequences    []int64 // of the snapshots, sorted and distinct
	retypings    func() *retypings
}

// document is the file as written, with the fields of every version.
type document struct {
	FormatVersion int            `json:"format-version"`
	UUID          string         `json:"table-uuid"`
	Location      string         `json:"location"`
	UpdatedMillis int64          `json:"last-updated-ms"`
	Properties    map[string]any `json:"properties"`

	Schema   *schema.Schema   `json:"schema"`
	Schemas  []*schema.Schema `json:"schemas"`
	SchemaID *int             `json:"current-schema-id"`

	Spec   []partition.Field `json:"partition-spec"`
	Specs  []*partition.Spec `json:"partition-specs"`
	SpecID int32             `json:"default-spec-id"`

	SortOrderID int `json:"default-sort-order-id"`
	SortOrders  []struct {
		ID     int `json:"order-id"`
		Fields []struct {
			SourceID int32 `json:"source-id"`
		} `json:"fields"`
	} `json:"sort-orders"`

	CurrentID *int64         `json:"current-snapshot-id"`
	Snapshots []*Snapshot    `json:"snapshots"`
	Log       []LogEntry     `json:"snapshot-log"`
	Refs      map[string]Ref `json:"refs"`
}

// Parse reads a metadata file. The name is for errors.
func Parse(name string, text []byte) (*Table, error) {
	var doc document
	err := json.Unmarshal(text, &doc)
	if err != nil {
		// A later version may fail to parse before its number is reached.
		_ = json.Unmarshal(text, &struct {
			Version *int `json:"format-version"`
		}{&doc.FormatVersion})
	}
	if doc.FormatVersion > newestFormatVersion {
		return nil, fault.Unsupported("%s: format version %d is not supported; versions 1 to %d are", name, doc.FormatVersion, newestFormatVersion)
	}
	t := &Table{FormatVersion: doc.FormatVersion, UUID: doc.UUID, Location: doc.Location, UpdatedMillis: doc.UpdatedMillis}
	if err == nil {
		err = t.fill(&doc)
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = explainMismatch(mismatch)
	}
	if err != nil {
		return nil, fault.Corrupt("%s is not valid table metadata: %v", name, err)
	}
	return t, nil
}

// explainMismatch says in the file's terms, and not Go's, why a value does not suit its field.
func explainMismatch(e *json.UnmarshalTypeError) error {
	if number, ok := strings.CutPrefix(e.Value, "number "); ok && e.Type.Kind() >= reflect.Int && e.Type.Kind() <= reflect.Int64 {
		return fmt.Errorf("its %s is %s, and Iceberg requires a whole number that fits a signed %d-bit integer: the table's writer is at fault",
			e.Field, number, e.Type.Bits())
	}
	return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(e.Field, "the whole"), e.Value)
}

func (t *Table) fill(doc *document) error {
	if doc.FormatVersion < 1 {
		return errors.New("it has no format-version")
	}
	if slices.Contains(doc.Schemas, nil) || slices.Contains(doc.Specs, nil) || slices.Contains(doc.Snapshots, nil) {
		return errors.New("it has null in a list of schemas, specs or snapshots")
	}
	t.Properties = textValues(doc.Properties)
	t.retypings = sync.OnceValue(t.findRetypings)
	t.fillSpecs(doc)
	for _, order := range doc.SortOrders {
		for _, f := range order.Fields {
			if order.ID == doc.SortOrderID {
				t.SortedBy = append(t.SortedBy, f.SourceID)
			}
		}
	}
	return cmp.Or(t.fillSchemas(doc), t.fillSnapshots(doc))
}

// textValues allows for writers that put numbers where the specification has strings.
func textValues(written map[string]any) map[string]string {
	values := make(map[string]string, len(written))
	for key, value := range written {
		if text, ok := value.(string); ok {
			values[key] = text
		} else if text, err := json.Marshal(value); err == nil {
			values[key] = string(text)
		}
	}
	return values
}

func (t *Table) fillSchemas(doc *document) error {
	t.Schemas = doc.Schemas
	slices.SortStableFunc(t.Schemas, func(a, b *schema.Schema) int { return cmp.Compare(a.ID, b.ID) })
	slices.Reverse(t.Schemas)
	if doc.SchemaID != nil {
		t.Schema = t.SchemaByID(*doc.SchemaID)
	}
	if t.Schema == nil && (doc.SchemaID == nil || len(t.Schemas) == 0) {
		t.Schema = doc.Schema
	}
	if t.Schema == nil {
		return errors.New("it does not hold its current schema")
	}
	others := slices.DeleteFunc(t.Schemas, func(s *schema.Schema) bool { return s.ID == t.Schema.ID })
	t.Schemas = append([]*schema.Schema{t.Schema}, others...)
	return nil
}

func (t *Table) fillSpecs(doc *document) {
	if len(doc.Specs) == 0 {
		doc.Specs = []*partition.Spec{{ID: doc.SpecID, Fields: doc.Spec}}
	}
	t.Specs = map[int32]*partition.Spec{}
	for _, spec := range doc.Specs {
		for i := range spec.Fields {
			spec.Fields[i].ID = cmp.Or(spec.Fields[i].ID, int32(firstPartitionFieldID+i))
		}
		t.Specs[spec.ID] = spec
	}
	t.Spec = cmp.Or(t.Specs[doc.SpecID], doc.Specs[len(doc.Specs)-1])
}

// SchemaByID returns the schema with that id, or nil.
func (t *Table) SchemaByID(id int) *schema.Schema {
	for _, s := range t.Schemas {
		if s.ID == id {
			return s
		}
	}
	return nil
}

// TypeOf returns a field's type in the preferred schema or else in the newest
// that has it. It is the zero Type if none does.
func (t *Table) TypeOf(id int32, preferred *schema.Schema) schema.Type {
	for _, s := range append([]*schema.Schema{preferred}, t.Schemas...) {
		if path := schema.Path(s.Fields, id); path != nil {
			return path[len(path)-1].Type
		}
	}
	return schema.Type{}
}

// NameMapping returns the ids for files that were written without any, or nil.
func (t *Table) NameMapping() (mapping []schema.MappedField, err error) {
	const property = "schema.name-mapping.default"
	if text, ok := t.Properties[property]; ok {
		if err := json.Unmarshal([]byte(text), &mapping); err != nil {
			return nil, fmt.Errorf("the property %s is malformed: %w", property, err)
		}
	}
	return mapping, nil
}

// Scope returns the names that a predicate may use under a schema of this table.
func (t *Table) Scope(s *schema.Schema) predicate.Scope {
	specs := []*partition.Spec{t.Spec}
	for _, spec := range t.Specs {
		specs = append(specs, spec)
	}
	slices.SortFunc(specs[1:], func(a, b *partition.Spec) int { return cmp.Compare(b.ID, a.ID) })
	scope := predicate.Scope{Fields: s.Fields, History: t.Schemas}
	for _, spec := range specs {
		for _, f := range spec.Fields {
			if f.Transform.Kind == partition.Period {
				scope.Periods = append(scope.Periods, predicate.Period{Name: f.Name, SourceID: f.SourceID, Unit: f.Transform.Unit})
			}
		}
	}
	return scope
}
