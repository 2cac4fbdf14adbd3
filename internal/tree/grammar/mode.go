package grammar

import (
	"slices"

	"icebergfs/internal/base/fault"
)

// Modes are a set of the things that a path has asked for so far.
type Modes uint16

// The modes. A name honours a mode or ignores it, and is otherwise refused under it.
const (
	Filter       Modes = 1 << iota // where
	Subset                         // a shard, or inside a Hive folder
	Select                         // select and except; in a directory of parts they count as Parts
	Sample                         // sample, outside a directory of parts; its test is a Filter
	Limit                          // limit
	Raw                            // raw/ and retained/
	Parts                          // csv/ and the like
	Folders                        // Hive folders, above or below
	AllSnapshots                   // retained/

	files   = Filter | Subset | AllSnapshots // decide which files there are
	layout  = Parts | Folders                // decide how a directory shows them
	anyMode = files | layout | Select | Sample | Limit | Raw
)

// Modes returns those that the query is under.
func (q Query) Modes() (m Modes) {
	add := func(mode Modes, applies bool) {
		if applies {
			m |= mode
		}
	}
	for _, step := range q.Steps {
		add(Filter, step.Filter != nil)
		add(Subset, step.Filter == nil)
	}
	add(Select, q.Columns != nil && q.Form.Parts == "")
	add(Sample, q.Form.Sampled && q.Form.Parts == "")
	add(Limit, q.Limit >= 0)
	add(Raw, q.Form.Raw)
	add(Parts, q.Form.Parts != "")
	add(Folders, len(q.Form.Levels)+len(q.Form.Hidden) > 0)
	add(AllSnapshots, q.Source.Kind == Retained)
	return m
}

// without takes modes out of the query. So a name's writer cannot see what the
// name ignores, and what it writes is cached once for all of them.
func (q Query) without(m Modes) Query {
	q.Steps = slices.DeleteFunc(slices.Clone(q.Steps), func(s Step) bool { return s.Filter != nil && m&Filter != 0 || s.Filter == nil && m&Subset != 0 })
	if len(q.Steps) == 0 {
		q.Steps = nil
	}
	if m&Select != 0 {
		q.Columns = nil
	}
	if m&Sample != 0 {
		q.Form.Sampled = false
	}
	if m&Limit != 0 {
		q.Limit = -1
	}
	if m&Raw != 0 {
		q.Form.Raw = false
	}
	if m&Parts != 0 {
		q.Form.Parts = ""
	}
	if m&Folders != 0 {
		q.Form.Levels, q.Form.Hidden = nil, nil
	}
	return q
}

// listable are the modes that a directory's own files can honour.
const listable = files | layout | Raw

// CheckListable fails for a query that whole files or parts cannot answer.
func (q Query) CheckListable() error {
	if q.Modes()&^listable != 0 {
		return errOnlyRows(q)
	}
	return nil
}

func errOnlyRows(q Query) error {
	if q.Form.Sampled {
		return fault.Unsupported("whole files hold rows from outside a sample; list its parquet/ or csv/, or read its rows.csv or export.parquet")
	}
	return fault.Unsupported("select=, except= and limit= shape only rows, such as rows.csv, export.parquet and count.txt; " +
		"read one of those here, or list the directory above. For files of some columns, list select.<columns>/parquet/, " +
		"or select.<columns>/parquet/partitions/ for Hive folders")
}

// errLimitIsLast refuses what would look as if it applied to the rows that a limit had picked.
func errLimitIsLast(Query) error {
	return fault.Invalid("limit= applies last, so write it after where=, shard= and any folder")
}

func errLimitedParts(Query) error {
	return fault.Invalid("limit= cannot be dealt out over parts; read export.csv or export.parquet under it")
}

func errNoParts(q Query) error {
	if q.Form.Parts != "" {
		return fault.Invalid("these are %s parts already; the other formats are beside this directory", q.Form.Parts)
	}
	return errLimitedParts(q)
}

// ErrPartialBackup refuses a backup of anything but a snapshot.
func ErrPartialBackup(q Query) error {
	return fault.Invalid("a backup is of a whole snapshot, as in current/backup or tags/audited/backup, and cannot be made of %s", q)
}

func always(err error) func(Query) error { return func(Query) error { return err } }
