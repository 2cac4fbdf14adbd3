// Package demo writes the sample table: 25 days of a shop's sales, with a tag,
// a branch, deleted rows and a renamed column in its history.
package demo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

// The table's shape. Days are those of August 2026.
const (
	lastDay      = 25
	rowsPerDay   = 200_000
	filesPerDay  = 4
	lastDayFiles = 3
	rowGroupRows = 20_000

	auditDay  = 14 // the tag "audited" keeps this day's commit
	deleteDay = 17 // on this day the orders from firstCancelled to lastCancelled are deleted
	renameDay = 18 // from this day on, "qty" is "quantity"
	branchDay = 24 // the branch "staging" leaves main here, and drops the first day

	firstCancelled, lastCancelled = 2_200_001, 2_200_100 // sales of 2026-08-12
)

// marker is the table's comment, by which Write knows its own work.
const marker = "Sample sales, written by icebergfs demo"

// Write makes dir the sample table. It leaves one that is already there as it
// is, and refuses a directory that holds anything else.
func Write(dir string) error {
	switch entries, err := os.ReadDir(dir); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case len(entries) > 0 && isDemo(dir):
		return nil
	case len(entries) > 0:
		return fault.Invalid("%s already holds something else (%s): name a new or empty directory", dir, entries[0].Name())
	}
	err := write(dir)
	if err != nil { // so that a second try finds the directory empty
		_ = os.RemoveAll(filepath.Join(dir, "data"))
		_ = os.RemoveAll(filepath.Join(dir, "metadata"))
	}
	return err
}

// isDemo looks at the second metadata file, which holds the whole history and is written last.
func isDemo(dir string) bool {
	text, err := os.ReadFile(filepath.Join(dir, "metadata", "v2.metadata.json"))
	return err == nil && bytes.Contains(text, []byte(marker))
}

func write(dir string) error {
	table, err := tablegen.Create(dir, tablegen.Config{
		Fields:       columns("qty"),
		Spec:         []tablegen.PartitionField{{SourceID: dateID, Name: "date", Transform: "identity"}},
		Properties:   map[string]string{"comment": marker},
		Time:         midnight(1),
		RowGroupRows: rowGroupRows,
	})
	if err != nil {
		return err
	}
	h := history{table: table}
	return table.Batch(func() error {
		for day := 1; day <= lastDay; day++ {
			if err := h.live(day); err != nil {
				return err
			}
		}
		return nil
	})
}

type history struct {
	table *tablegen.Table
	files [lastDay + 1][]tablegen.File // by day
}

// live does all that happens to the table on one day.
func (h *history) live(day int) (err error) {
	switch day {
	case deleteDay:
		err = h.cancelOrders(midnight(day).Add(9*time.Hour + 15*time.Minute))
	case renameDay:
		err = h.table.SetSchema(columns("quantity"))
	}
	if err != nil {
		return err
	}
	if err := h.writeFiles(day); err != nil {
		return err
	}
	closing := midnight(day).Add(23 * time.Hour)
	snapshot, err := h.table.Commit(tablegen.Commit{Time: closing, Add: h.files[day], Summary: job("daily-load")})
	if err != nil {
		return err
	}
	switch day {
	case auditDay:
		return h.table.Tag("audited", snapshot)
	case branchDay:
		if err := h.table.Branch("staging", snapshot); err != nil {
			return err
		}
		_, err = h.table.Commit(tablegen.Commit{Branch: "staging", Remove: h.files[1], Summary: job("retention")})
	}
	return err
}

func (h *history) writeFiles(day int) error {
	count := int64(filesPerDay)
	if day == lastDay {
		count = lastDayFiles
	}
	h.files[day] = make([]tablegen.File, count)
	partition := []schema.Value{{Int: midnight(day).Unix() / schema.SecondsPerDay}}
	var group errgroup.Group
	group.SetLimit(parallel.Cores)
	for i := range count {
		group.Go(func() (err error) {
			h.files[day][i], err = h.table.WriteData(partition, sales(day, rowsPerDay*i/count, rowsPerDay*(i+1)/count))
			return err
		})
	}
	return group.Wait()
}

func (h *history) cancelOrders(at time.Time) error {
	var positions []int64
	for id := int64(firstCancelled); id <= lastCancelled; id++ {
		positions = append(positions, (id-1)%rowsPerDay) // they lie in their day's first file
	}
	deletes, err := h.table.WritePositionDeletes(h.files[firstCancelled/rowsPerDay+1][0], positions...)
	if err != nil {
		return err
	}
	_, err = h.table.Commit(tablegen.Commit{Time: at, Add: []tablegen.File{deletes}, Summary: job("cancel-orders")})
	return err
}

func job(name string) map[string]string { return map[string]string{"job": name} }

func midnight(day int) time.Time { return time.Date(2026, time.August, day, 0, 0, 0, 0, time.UTC) }
