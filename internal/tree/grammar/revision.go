package grammar

import (
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
)

// noSnapshot stands in for the snapshot id of the empty table.
const noSnapshot = "empty"

// Pinned returns a revision's name under snapshots/, which never changes meaning.
// A snapshot that records no schema follows the current one, so its id alone would not do.
func Pinned(r metadata.Revision) string {
	s := r.Snapshot
	switch {
	case s == nil:
		return noSnapshot + "@" + strconv.Itoa(r.Schema.ID)
	case s.SchemaID != nil && *s.SchemaID == r.Schema.ID:
		return strconv.FormatInt(s.ID, 10)
	}
	return strconv.FormatInt(s.ID, 10) + "@" + strconv.Itoa(r.Schema.ID)
}

// IsPinned reports whether a name has the form of those that Pinned returns.
func IsPinned(name string) bool {
	id, _, hasSchema := strings.Cut(name, "@")
	_, isNumber := Integer(id)
	return isNumber || id == noSnapshot && hasSchema
}

// String returns the range's name by snapshot ids.
func (r Range) String() string { return report.SnapshotID(r.From) + ".." + Pinned(r.To) }

// Integer reads a whole number that has only this spelling.
func Integer(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}

// A History is a state of a table, in which names of revisions are read.
type History struct {
	*metadata.Table
	HasExpired func(snapshotID int64) bool // as far as earlier states tell
}

// ParsePinned reads a name for which IsPinned holds.
func (h History) ParsePinned(name string) (r metadata.Revision, err error) {
	idText, schemaText, hasSchema := strings.Cut(name, "@")
	if id, isNumber := Integer(idText); isNumber {
		r, err = h.RevisionByID(id)
		if err != nil && h.HasExpired(id) {
			err = fault.Stale("snapshot %d has expired", id)
		}
	}
	if hasSchema && err == nil {
		id, isNumber := Integer(schemaText)
		r.Schema = h.SchemaByID(int(id))
		if !isNumber || r.Schema == nil {
			err = fault.NotFound("the table has no schema %q", schemaText)
		}
	}
	return r, err
}

// ParseRange reads <a>..<b>.
func (h History) ParseRange(name string) (Range, error) {
	a, b, _ := strings.Cut(name, "..")
	if b == "" {
		return Range{}, fault.Invalid("the range %q has no end; write %scurrent", name, name)
	} else if a == "" {
		to, err := h.ParseEnd(b)
		return Range{To: to}, err
	}
	from, err := h.ParseEnd(a)
	if err != nil {
		return Range{}, err
	}
	to, err := h.ParseEnd(b)
	return Range{from.Snapshot, to}, err
}

// ParseEnd reads one end of a range: a ref, a pinned name or a time, and a ^ for each step back.
func (h History) ParseEnd(spelled string) (metadata.Revision, error) {
	text := escape.Decode(spelled)
	name := strings.TrimRight(text, "^")
	_, isRef := h.Refs[name]
	if _, isWholeRef := h.Refs[text]; isRef || isWholeRef || name == "current" {
		return h.Revision(text)
	}
	parse := h.parseTime
	if IsPinned(name) {
		parse = h.ParsePinned
	}
	r, err := parse(name)
	if err != nil || name == text {
		return r, err
	}
	return h.Revision(report.SnapshotID(r.Snapshot) + text[len(name):])
}

func (h History) parseTime(name string) (metadata.Revision, error) {
	at, notATime := instant.ParseMoment(name, time.Now())
	if notATime == nil {
		s, err := h.AsOf(at)
		return metadata.Revision{Snapshot: s, Schema: h.SchemaOf(s)}, err
	}
	r, err := h.Revision(name)
	if err != nil && strings.IndexAny(name, "0123456789") == 0 {
		err = fault.NotFound("%v; nor is it a time: %v", err, notATime)
	}
	return r, err
}
