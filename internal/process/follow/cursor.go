package follow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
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
	Format   int    `json:"format"`
	Source   string `json:"source"`
	UUID     string `json:"table_uuid"`
	Location string `json:"location"`
	At       *mark  `json:"at"`
	Pending  *mark  `json:"pending"` // the end of a batch that may have been given, and is not known to have been taken
	shape
}

// A mark is a place in a table's history. The zero mark is the start.
type mark struct {
	Name     string `json:"name"`     // under snapshots/, which also fixes the schema
	Snapshot string `json:"snapshot"` // empty for the empty table

	// These tell two snapshots apart, where a writer uses an id again.
	Millis int64  `json:"time_ms"`
	List   string `json:"manifest_list"` // with no folder, since a table may move
}

func markOf(r metadata.Revision) *mark {
	m := &mark{Name: grammar.Pinned(r), Snapshot: report.SnapshotID(r.Snapshot)}
	if s := r.Snapshot; s != nil {
		m.Millis, m.List = s.Millis, path.Base(s.ManifestList)
	}
	return m
}

func (m *mark) is(s *metadata.Snapshot) bool {
	return m.Snapshot == report.SnapshotID(s) && (s == nil || s.Millis == m.Millis && path.Base(s.ManifestList) == m.List)
}

// fate says why a state does not have the mark's revision.
func (m *mark) fate(state *funnel.Table) string {
	switch r, exists := m.in(state); {
	case exists:
		return "has lost its schema"
	case r.Snapshot != nil:
		return "has expired, and its id now names another"
	}
	return "has expired"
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
	if _, isID := grammar.Integer(id); isID {
		return id == m.Snapshot && m.List != ""
	}
	return *m == mark{Name: m.Name} && (m.Name == "" || grammar.IsPinned(m.Name))
}

// A cursorFile is replaced at each save, so its lock is on a file beside it.
type cursorFile struct {
	path string
	lock *os.File
}

// openCursor returns a nil cursor if there is none yet.
func openCursor(name string) (*cursorFile, *cursor, error) {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fault.Invalid("--cursor needs a plain file, and %s is not one", name)
	}
	lock, err := os.OpenFile(name+".lock", os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, nil, fmt.Errorf("the cursor cannot be locked: %w", err)
	}
	f := &cursorFile{name, lock}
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
	c, err := parseCursor(text)
	if err != nil {
		return nil, fmt.Errorf("the cursor %s %w", f.path, err)
	}
	return c, nil
}

func parseCursor(text []byte) (*cursor, error) {
	c := new(cursor)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(c); {
	case c.Format > cursorFormat:
		return nil, fmt.Errorf("has format %d, so a later icebergfs wrote it; use that one", c.Format)
	case err != nil, !json.Valid(text), c.Format < 1, len(c.Columns) == 0, c.At == nil || !c.At.isValid(), c.Pending != nil && !c.Pending.isValid():
		return nil, errors.New("is damaged, or is some other file. Remove it, and give --from with the last ICEBERGFS_TO " +
			"that the consumer took; with no --from, all rows come again")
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

func writeDurably(name string, text []byte) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return cmp.Or(err, file.Sync(), file.Close())
}

func syncDirectory(name string) error {
	if runtime.GOOS == "windows" { // which has no way to
		return nil
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}
