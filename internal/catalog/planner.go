package catalog

import (
	"context"
	"encoding/json"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
)

// A Planner is a catalog's own planning of scans of one table. It is how a catalog
// applies a policy, so its answer may differ from one user or moment to the next.
type Planner interface {
	// Plan visits every page of the scan's tasks, one at a time, and returns the Store
	// that reads their files. If it fails, the pages so far are not the whole.
	Plan(ctx context.Context, scan Scan, visit func(*Tasks) error) (storage.Store, error)
}

// A Scan is what a Planner is asked, as the REST protocol spells it.
type Scan struct {
	SnapshotID        *int64   `json:"snapshot-id,omitempty"` // nil for the current one
	UseSnapshotSchema bool     `json:"use-snapshot-schema"`
	Select            []string `json:"select,omitempty"`
	Filter            any      `json:"filter,omitempty"`
}

// Tasks are a page of a plan.
type Tasks struct {
	Files   []FileTask    `json:"file-scan-tasks"`
	Deletes []ContentFile `json:"delete-files"`
}

// A FileTask is a data file, and what to do to its rows.
type FileTask struct {
	File     ContentFile     `json:"data-file"`
	Deletes  []int           `json:"delete-file-references"` // indexes into the page's
	Residual json.RawMessage `json:"residual-filter"`
}

// A ContentFile is a data file or a delete file.
type ContentFile struct {
	Content     string
	Path        string          `json:"file-path"`
	Format      string          `json:"file-format"`
	Size        int64           `json:"file-size-in-bytes"`
	Rows        *int64          `json:"record-count"`
	SpecID      int32           `json:"spec-id"`
	Partition   json.RawMessage `json:"partition"`
	KeyMetadata string          `json:"key-metadata"`

	EqualityIDs []int32 `json:"equality-ids"`
	DataFile    string  `json:"referenced-data-file"`
	Offset      *int64  `json:"content-offset"`
	Length      *int64  `json:"content-size-in-bytes"`
}

// PlannedStore is the Store of a table that has a Planner. To read its manifests
// would be to go round the catalog's policy, even where the user's keys allow it.
func PlannedStore(table Name) storage.Store {
	return refusing{fault.Unsupported("the catalog plans the table %q itself (scan-planning-mode=server), so its stored files are not for reading: "+
		"read rows.csv, export.parquet or parquet/", table)}
}

type refusing struct{ reason error }

func (r refusing) Describe(context.Context, string) (string, error) { return "", r.reason }

func (r refusing) Open(context.Context, string) (storage.File, error) { return nil, r.reason }

func (r refusing) ReadFile(context.Context, string, []byte, int64) ([]byte, error) {
	return nil, r.reason
}

func (r refusing) ReadFresh(context.Context, string, int64) ([]byte, error) { return nil, r.reason }

func (r refusing) Stat(context.Context, string) (storage.Entry, error) {
	return storage.Entry{}, r.reason
}

func (r refusing) List(context.Context, string) ([]storage.Entry, error) { return nil, r.reason }
