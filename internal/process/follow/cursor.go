package follow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/filelock"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/tree/grammar"
)

const cursorFormat = 1

// A cursor is how far a consumer has come.
type cursor struct {
	Format   int      `json:"format"`
	Source   string   `json:"source"`
	UUID     string   `json:"table_uuid"`
	Location string   `json:"location"`
	At       *mark    `json:"at"`
	Pending  *mark    `json:"pending"` // the end of a batch that may have been given, and is not known to have been taken
	Columns  []column `json:"columns"`
}

// A mark is a place in a table's history. The zero mark is the start.
type mark struct {
	Name     string `json:"name"`     // under snapshots/, which also fixes the schema
	Snapshot string `json:"snapshot"` // empty for the empty table
	Millis   int64  `json:"time_ms"`  // tells two snapshots apart, where a writer uses an id again
}

func markOf(r metadata.Revision) *mark {
	m := &mark{Name: grammar.Pinned(r), Snapshot: report.SnapshotID(r.Snapshot)}
	if r.Snapshot != nil {
		m.Millis = r.Snapshot.Millis
	}
	return m
}

func (m *mark) is(s *metadata.Snapshot) bool {
	return m.Snapshot == report.SnapshotID(s) && (s == nil || s.Millis == m.Millis)
}

// in returns the mark's revision. If only its schema has gone, that is nil.
func (m *mark) in(state *funnel.Table) (_ metadata.Revision, exists bool) {
	var s *metadata.Snapshot
	if id, isID := grammar.Integer(m.Snapshot); isID {
		s = state.Snapshot(id)
	}
	r := metadata.Revision{Snapshot: s, Schema: state.SchemaOf(s)}
	if _, text, hasSchema := strings.Cut(m.Name, "@"); hasSchema {
		id, _ := grammar.Integer(text)
		r.Schema = state.SchemaByID(int(id))
	}
	return r, m.is(s)
}

func (m *mark) isValid() bool {
	id, _, _ := strings.Cut(m.Name, "@")
	return *m == mark{} || grammar.IsPinned(m.Name) && (id == m.Snapshot || m.Snapshot == "" && m.Millis == 0)
}

// A cursorFile is replaced at each save, so its lock is on a file beside it.
type cursorFile struct {
	path string
	lock *os.File
}

// openCursor returns a nil cursor if there is none yet.
func openCursor(path string) (*cursorFile, *cursor, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	lock, err := os.OpenFile(path+".lock", os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, nil, fmt.Errorf("the cursor cannot be locked: %w", err)
	}
	f := &cursorFile{path, lock}
	c, err := f.lockAndRead()
	if err != nil {
		f.close()
		return nil, nil, err
	}
	return f, c, nil
}

func (f *cursorFile) close() { f.lock.Close() }

func (f *cursorFile) lockAndRead() (*cursor, error) {
	if err := filelock.Try(f.lock); errors.Is(err, filelock.ErrHeld) {
		return nil, fault.Transient("the cursor %s is in use by another follower, or by a command that one started", f.path)
	} else if err != nil {
		return nil, fmt.Errorf("the cursor %s cannot be locked: %w", f.path, err)
	}
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c := new(cursor)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(c)
	switch {
	case c.Format > cursorFormat:
		return nil, fmt.Errorf("the cursor %s has format %d, so a later icebergfs wrote it; use that one", f.path, c.Format)
	case err != nil, !json.Valid(text), c.Format < 1, len(c.Columns) == 0, c.At == nil || !c.At.isValid(), c.Pending != nil && !c.Pending.isValid():
		return nil, fmt.Errorf("the cursor %s is damaged, or is some other file. Remove it, and give --from with the last ICEBERGFS_TO "+
			"that the consumer took; with no --from, all rows come again", f.path)
	}
	return c, nil
}

// save has lasted through a power cut once it returns. If it fails, the last cursor is still there.
func (f *cursorFile) save(c *cursor) error {
	text, _ := json.MarshalIndent(c, "", "  ") // it is plain data
	temporary := f.path + ".new"
	err := writeDurably(temporary, append(text, '\n'))
	if err == nil {
		err = os.Rename(temporary, f.path)
	}
	if err == nil {
		err = syncDirectory(filepath.Dir(f.path))
	}
	if err != nil {
		_ = os.Remove(temporary)                        // it may never have been made
		return fmt.Errorf("saving the cursor: %v", err) //nolint:errorlint // no outage of the table's, whatever its errno
	}
	return nil
}

func writeDurably(path string, text []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return cmp.Or(err, file.Sync(), file.Close())
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" { // which has no way to
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}
