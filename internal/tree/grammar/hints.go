package grammar

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
)

// This file says what to type for a name that is not there. The error stays ENOENT.
//
// One of the tree's own names in the wrong place is a person's mistake, and is logged. Any other
// name may be a program's probe, such as schema.ini: it stays a NoSuchName, which is not logged,
// and its advice shows only in a command such as `icebergfs explain`.

// A NoSuchName is a plain miss. Programs probe for names all the time, so it is not logged.
type NoSuchName string

func (n NoSuchName) Error() string { return fmt.Sprintf("no file or directory is named %q", string(n)) }
func (NoSuchName) Unwrap() error   { return fs.ErrNotExist }

// IsMiss reports whether an error is a NoSuchName.
func IsMiss(err error) bool {
	_, ok := errors.AsType[NoSuchName](err)
	return ok
}

// IsProbe reports whether a name is of the kind that programs keep beside data, such as _SUCCESS or .hidden.
func IsProbe(name string) bool { return strings.IndexAny(name, "._") == 0 }

const seeReadme = "README.txt in the table's directory lists the names that work"

var placeWords = map[Places]string{
	InTable:    "in the table's directory",
	InRaw:      "under raw/",
	InRetained: "under retained/",
	InChanges:  "under a range of changes",
	InRanges:   "under changes/, diff/ and appended/",
	InDiff:     "under a range of diff/",
	InAbout:    "in the table's about/",
	InStatus:   "at the top of the mount",
}

// misnomers are names that people expect, and that the tree does not have.
var misnomers = map[string]string{
	"rows.parquet": "Parquet is no stream; read export.parquet",
	"rows.json":    "read rows.jsonl",
	"export.json":  "read export.jsonl",
	"json":         "read rows.jsonl, or a view's parts in jsonl/",
	"rows.csv.gz":  "read export.csv.gz",
	"tsv":          "parts are in parquet/, csv/, csv.gz/ and jsonl/; or read rows.tsv",
}

// stemOf returns a name up to its first "=" or ".".
func stemOf(name string) string { return name[:strings.IndexAny(name+".", "=.")] }

func mistaken(name, advice string) error {
	return fault.NotFound("there is no %s here: %s", name, advice)
}

// whereToType says where or how to type a name that belongs to the tree. It is empty for any other.
func whereToType(name string) string {
	if m := Find(name, ^InView); m.Name != nil && m.Example != "" && m.In&InView == 0 {
		advice := fmt.Sprintf("it is %s, as in %s", placeWords[m.In], m.Example)
		if m.Topic == Views || m.In == InTable && strings.Contains(m.Spellings, "/") && m.Word != "about" {
			advice += "; a filter goes after it"
		}
		return advice
	}
	stem := strings.ToLower(stemOf(name))
	switch narrower := Find(stem+".", InView); {
	case misnomers[name] != "":
		return misnomers[name]
	case narrower.Name != nil:
		return fmt.Sprintf("write it in small letters and with its argument: %s, as in %s", narrower.Spellings, narrower.Example)
	case stem == "as-of":
		return "a time is a name inside as-of/, as in as-of/2026-08-20/"
	case strings.Contains(name, ".."):
		return fmt.Sprintf("a range goes under the table's changes/, diff/ or appended/, as in changes/%s/", name)
	case strings.Contains(name, "="):
		return fmt.Sprintf("for a filter write where=%s/, and for Hive folders list partitions/", name)
	}
	return ""
}

// missing is the error for a name that a directory lacks. It offers the names
// of that place that are like it, or else the given advice.
func missing(name string, in Places, advice string) error {
	if IsProbe(name) {
		return NoSuchName(name)
	} else if place := whereToType(name); place != "" {
		return mistaken(name, place)
	}
	has := slices.DeleteFunc(WordsIn(in), takesArgument)
	alike := slices.DeleteFunc(slices.Clone(has), func(other string) bool { return !strings.EqualFold(stemOf(other), stemOf(name)) })
	if meant, ok := predicate.Meant(name, has); ok && len(alike) == 0 {
		alike = []string{meant}
	}
	if len(alike) > 0 {
		advice = "try " + english.WordSeries(alike, "or")
	}
	return fmt.Errorf("%w; %s", NoSuchName(name), advice)
}

// WordsIn returns the words of all the names in any of those places, sorted.
func WordsIn(places Places) (words []string) {
	for _, n := range Names {
		if n.In&places != 0 {
			words = append(words, n.Words()...)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// Missing returns the error for a name that the query's directory lacks.
func (q Query) Missing(name string) error {
	if q.Source.Kind == Changes {
		return missing(name, q.Place(), "README.txt here lists the names that work")
	} else if len(q.Form.Levels) == 0 {
		return missing(name, q.Place(), seeReadme)
	}
	prefix := q.Form.Levels[0].Prefix()
	if value, ok := strings.CutPrefix(name, strings.TrimSuffix(prefix, "=")+"."); ok {
		return mistaken(name, fmt.Sprintf("write %s%s, since readers take a column from a Hive folder's name only in that spelling", prefix, value))
	}
	advice := fmt.Sprintf("the folders here are named %s<value>", prefix)
	if strings.Contains(name, "=") && whereToType(stemOf(name)) == "" {
		return mistaken(name, fmt.Sprintf("%s; for a filter write where=%s/", advice, name))
	}
	return missing(name, q.Place(), advice)
}

// MissingInTable is Missing for a table's directory. The table is nil if it has not been loaded.
func MissingInTable(name string, table *metadata.Table) error {
	if table != nil {
		if ref, ok := table.Refs[escape.Decode(name)]; ok && ref.IsTag() {
			return mistaken(name, "that tag is at tags/"+name)
		} else if ok {
			return mistaken(name, "that branch is at branches/"+name)
		} else if id, ok := Integer(name); ok && table.Snapshot(id) != nil {
			return mistaken(name, "that snapshot is at snapshots/"+name)
		}
	}
	if _, err := instant.ParseMoment(name, time.Now()); err == nil {
		return mistaken(name, "the table at that time is as-of/"+name)
	}
	return missing(name, InTable|InView, seeReadme)
}

// MissingOutsideView is Missing for a directory that is no view, and that people take for one.
func MissingOutsideView(name, advice string) error {
	if IsViewName(name) {
		return mistaken(name, advice)
	}
	return missing(name, 0, advice)
}

// NotARange returns the error for a name with no ".." in diff/, appended/ or changes/.
func NotARange(name string) error {
	switch {
	case IsProbe(name):
		return NoSuchName(name)
	case Find(name, InView|InChanges|InDiff).Name != nil:
		return fault.Invalid("%q is not a range; name one first, as in latest/%s for the last commit", name, name)
	}
	return fault.Invalid("%q is not a range; write latest for the last commit, or <a>..<b>, such as current^..current. "+
		"Each end is current, a snapshot id, a time, or the bare name of a tag or a branch", name)
}
