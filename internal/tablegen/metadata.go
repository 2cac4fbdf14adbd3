package tablegen

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"icebergfs/internal/schema"
)

const (
	mainBranch       = "main"
	firstPartitionID = 1000
	maxMetadataLog   = 100 // the default of write.metadata.previous-versions-max
)

// An object is a piece of JSON that is only ever written.
type object = map[string]any

type metadataJSON struct {
	FormatVersion      int                `json:"format-version"`
	UUID               string             `json:"table-uuid"`
	Location           string             `json:"location"`
	LastSequence       int64              `json:"last-sequence-number"`
	LastUpdated        int64              `json:"last-updated-ms"`
	LastColumnID       int32              `json:"last-column-id"`
	CurrentSchemaID    int                `json:"current-schema-id"`
	Schemas            []object           `json:"schemas"`
	DefaultSpecID      int                `json:"default-spec-id"`
	Specs              []*spec            `json:"partition-specs"`
	LastPartitionID    int                `json:"last-partition-id"`
	DefaultSortOrderID int                `json:"default-sort-order-id"`
	SortOrders         []object           `json:"sort-orders"`
	Properties         map[string]string  `json:"properties"`
	CurrentSnapshotID  int64              `json:"current-snapshot-id,omitempty"`
	NextRowID          *int64             `json:"next-row-id,omitempty"`
	Refs               map[string]refJSON `json:"refs"`
	Snapshots          []snapshotJSON     `json:"snapshots"`
	SnapshotLog        []logJSON          `json:"snapshot-log"`
	MetadataLog        []metadataLogJSON  `json:"metadata-log,omitempty"`
}

type refJSON struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

type snapshotJSON struct {
	Sequence     int64             `json:"sequence-number"`
	ID           int64             `json:"snapshot-id"`
	Parent       int64             `json:"parent-snapshot-id,omitempty"`
	Time         int64             `json:"timestamp-ms"`
	Summary      map[string]string `json:"summary"`
	ManifestList string            `json:"manifest-list"`
	SchemaID     int               `json:"schema-id"`
	FirstRowID   *int64            `json:"first-row-id,omitempty"`
	AddedRows    *int64            `json:"added-rows,omitempty"`
}

type logJSON struct {
	SnapshotID int64 `json:"snapshot-id"`
	Time       int64 `json:"timestamp-ms"`
}

type metadataLogJSON struct {
	File string `json:"metadata-file"`
	Time int64  `json:"timestamp-ms"`
}

// logFile records the file that m was written to, for the files that follow it.
func (m *metadataJSON) logFile(path string) {
	m.MetadataLog = append(m.MetadataLog, metadataLogJSON{path, m.LastUpdated})
	m.MetadataLog = m.MetadataLog[max(0, len(m.MetadataLog)-maxMetadataLog):]
}

func newMetadata(version int, location string, created time.Time) metadataJSON {
	m := metadataJSON{
		FormatVersion:   version,
		UUID:            uuid.NewString(),
		Location:        location,
		LastUpdated:     created.UnixMilli(),
		LastPartitionID: firstPartitionID - 1,
		SortOrders:      []object{{"order-id": 0, "fields": []object{}}},
		Properties:      map[string]string{},
		Refs:            map[string]refJSON{},
		Snapshots:       []snapshotJSON{},
		SnapshotLog:     []logJSON{},
	}
	if version >= 3 {
		m.NextRowID = new(int64)
	}
	return m
}

// dropSnapshots also cuts the log up to the last of them, as the specification
// asks: a gap in it would give a wrong snapshot for the times inside the gap.
func (m *metadataJSON) dropSnapshots(ids []int64) {
	m.Snapshots = slices.DeleteFunc(m.Snapshots, func(s snapshotJSON) bool { return slices.Contains(ids, s.ID) })
	for i, entry := range slices.Backward(m.SnapshotLog) {
		if slices.Contains(ids, entry.SnapshotID) {
			m.SnapshotLog = m.SnapshotLog[i+1:]
			break
		}
	}
}

func schemaJSON(id int, fields []schema.Field) object {
	root := structJSON(fields)
	root["schema-id"] = id
	return root
}

func structJSON(fields []schema.Field) object {
	written := make([]object, len(fields))
	for i, f := range fields {
		written[i] = object{"id": f.ID, "name": f.Name, "required": f.Required, "type": typeJSON(f.Type)}
		if f.Doc != "" {
			written[i]["doc"] = f.Doc
		}
		if f.InitialDefault != nil {
			written[i]["initial-default"] = f.InitialDefault
		}
	}
	return object{"type": "struct", "fields": written}
}

func typeJSON(t schema.Type) any {
	switch t.Kind {
	case schema.Struct:
		return structJSON(t.Fields)
	case schema.List:
		element := t.Fields[0]
		return object{"type": "list", "element-id": element.ID, "element": typeJSON(element.Type), "element-required": element.Required}
	case schema.Map:
		key, value := t.Fields[0], t.Fields[1]
		return object{
			"type": "map", "key-id": key.ID, "key": typeJSON(key.Type),
			"value-id": value.ID, "value": typeJSON(value.Type), "value-required": value.Required,
		}
	default:
		return t.String()
	}
}

func highestID(fields []schema.Field) (id int32) {
	for _, f := range fields {
		id = max(id, f.ID, highestID(f.Type.Fields))
	}
	return id
}
