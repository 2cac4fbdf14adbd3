package snapshotview

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/tamper"
)

// backUp returns the directory of a copy of a view's backup/.
func (f testFS) backUp(view string) string {
	f.t.Helper()
	dir := f.t.TempDir()
	check(f.t, os.CopyFS(dir, must(fs.Sub(f, view+"/backup"))))
	return dir
}

func TestABackupOfEachSnapshotOpensWithItsRows(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"empty", "equality_deletes", "deletion_vectors", "schema_evolution", "spec_evolution", "imported", "odd_names", "version_1"} {
		f := open(t, filepath.Join(sparkTables, "db", name))
		views := []string{"current"}
		for _, id := range f.names("snapshots") {
			views = append(views, "snapshots/"+id)
		}
		for _, view := range views {
			backup := open(t, f.backUp(view))
			backup.expect("rows.jsonl", f.text(view+"/rows.jsonl"))
			backup.expect("snapshot.txt", f.text(view+"/snapshot.txt"))
			if got := backup.names("snapshots"); len(got) > 1 {
				t.Errorf("the backup of %s/%s has the snapshots %v", name, view, got)
			}
			if strays := backup.lines("unreferenced.tsv")[1:]; len(strays) > 0 {
				t.Errorf("the backup of %s/%s does not need %q", name, view, strays)
			}
		}
	}
}

func TestABackupKeepsTheCountersAndItsOwnStatistics(t *testing.T) {
	t.Parallel()
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Version: 3, Fields: orderFields}))
	var statistics []tamper.Record
	for i, name := range []string{"first", "second"} {
		id := must(table.Append(must(table.WriteData(nil, slices.Values([]tablegen.Row{{{Int: int64(i)}, {Null: true}}})))))
		check(t, table.Tag(name, id))
		path := filepath.Join(table.Dir(), "metadata", name+".stats")
		check(t, os.WriteFile(path, []byte("PFA1"+name+"PFA1"), 0o600))
		statistics = append(statistics, tamper.Record{"snapshot-id": id, "statistics-path": path, "file-size-in-bytes": len(name) + 8})
	}
	check(t, table.SetSchema(append(slices.Clone(orderFields), tablegen.Column(3, "later", "long"))))
	check(t, table.SetSpec(tablegen.PartitionField{SourceID: 3, Name: "later", Transform: "identity"}))
	check(t, os.WriteFile(table.MetadataPath(), tamper.Metadata(t, table.MetadataPath(), func(m tamper.Record) {
		m["statistics"], m["of-a-later-version"] = statistics, json.Number("9007199254740993")
	}), 0o600))

	f := open(t, table.Dir())
	var stored, kept map[string]json.RawMessage
	check(t, json.Unmarshal([]byte(f.text("metadata.json")), &stored))
	check(t, json.Unmarshal([]byte(f.text("tags/first/backup/metadata/v1.metadata.json")), &kept))
	for _, key := range []string{"table-uuid", "location", "last-sequence-number", "last-column-id", "last-partition-id", "next-row-id", "of-a-later-version"} {
		if len(kept[key]) == 0 || string(kept[key]) != string(stored[key]) {
			t.Errorf("%s is %s, and the table's is %s", key, kept[key], stored[key])
		}
	}
	if got := string(kept["statistics"]) + string(kept["refs"]) + string(kept["partition-specs"]); strings.Contains(got, "second") || strings.Contains(got, "later") {
		t.Errorf("the backup has what came after its snapshot: %s", got)
	}
	f.expect("tags/first/backup/metadata/first.stats", "PFA1firstPFA1")
	f.expectFailure("tags/first/backup/metadata/second.stats", fs.ErrNotExist, "second.stats")
}

func TestABackupIsWholeOrItFails(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	cut, lost := writeOrders(table, "eu", 1, 2), writeOrders(table, "us", 3)
	check(t, table.Tag("whole", must(table.Append(cut, lost))))
	must(table.Append(writeOrders(newOrders(t.TempDir()), "eu", 4)))
	f := open(t, table.Dir())
	f.expect("count.txt", "4\n")
	f.expectFailure("current/backup", errors.ErrUnsupported, "lies outside the table's location")
	for _, narrowed := range []string{"where.id.gt.1", "where.id.gt.0", "sample.id.0-100", "shard.0-of-1", "select.id", "limit.9", "raw", "csv", "partitions/region=eu"} {
		f.expectFailure("tags/whole/"+narrowed+"/backup", fs.ErrInvalid, "a backup is of a whole snapshot")
	}
	for _, view := range []string{"retained", "diff/latest/added", "appended/..whole"} {
		f.expectFailure(view+"/backup", fs.ErrInvalid, "a backup is of a whole snapshot")
	}

	check(t, errors.Join(os.Truncate(cut.Path, cut.Size-1), os.Remove(lost.Path)))
	inBackup := func(file tablegen.File) string {
		return "tags/whole/backup/" + must(filepath.Rel(table.Dir(), file.Path))
	}
	f.expectFailure(inBackup(cut), fault.ErrCorrupt, "cut short or replaced")
	// Copying tools pass over a file that is not there.
	f.expectFailure(inBackup(lost), syscall.ESTALE, filepath.Base(lost.Path))
}
