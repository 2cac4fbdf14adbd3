package snapshotview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/vfs"
)

// This file says what to type for a name that is not there. The error stays ENOENT.
//
// One of the tree's own names in the wrong place is a person's mistake, and is logged. Any other
// name may be a program's probe, such as schema.ini: it stays a noSuchName, which is not logged,
// and its advice shows only in a command such as `icebergfs explain`.

const seeReadme = "README.txt in the table's directory lists the names that work"

// narrowerExamples are for a narrower that was typed with no argument, or in capitals.
var narrowerExamples = map[string]string{
	"where": "where.id.gt.4", "select": "select.id,amount", "except": "except.id,amount",
	"limit": "limit.10", "shard": "shard.0-of-8", "by": "by.region",
}

func isMiss(err error) bool {
	_, ok := errors.AsType[noSuchName](err)
	return ok
}

func mistaken(name, advice string) error {
	return fault.NotFound("there is no %s here: %s", name, advice)
}

// missing is the error for a name that a directory lacks. It offers what the
// directory has that is like the name, or else the given advice.
func missing(name string, has []string, advice string) error {
	if strings.IndexAny(name, "._") == 0 {
		return noSuchName(name)
	} else if place := placeOf(name); place != "" {
		return mistaken(name, place)
	}
	alike := slices.DeleteFunc(slices.Clone(has), func(other string) bool { return !strings.EqualFold(kindOf(other), kindOf(name)) })
	if meant, ok := predicate.Meant(name, has); ok && len(alike) == 0 {
		alike = []string{meant}
	}
	if len(alike) > 0 {
		advice = "try " + english.WordSeries(alike, "or")
	}
	return fmt.Errorf("%w; %s", noSuchName(name), advice)
}

// placeOf says where or how to type a name that belongs to the tree. It is empty for any other.
func placeOf(name string) string {
	switch name {
	case "current", "snapshots", "branches", "tags", "as-of":
		return "it is in the table's directory, and a filter goes after it, as in current/where.id.eq.1/"
	case "changes", "diff", "appended":
		return "it is in the table's directory, and a filter goes after it, as in changes/latest/where.id.eq.1/"
	case "retained":
		return "it is in the table's directory, and a filter goes after it, as in retained/where.id.eq.1/"
	case "health.txt", "storage.txt", "storage.json", "unreferenced.tsv", "history.tsv", "metadata.json", "about":
		return "it is about the whole table, and is in the table's directory"
	case "preview.csv":
		return "it is in the table's about/; a view's first rows are in limit.100/export.csv"
	case "errors.log", "stats.json":
		return "it is in .icebergfs/, at the top of the mount"
	case "hits.tsv":
		return "it is under retained/, as in retained/where.id.eq.1/hits.tsv"
	case "uris.txt", "deletes":
		return "it is under raw/"
	case "latest":
		return "it is under changes/, diff/ and appended/; the latest snapshot is current"
	case "added", "removed":
		return "it is under a range of diff/, such as diff/latest/"
	case "summary.txt", "by-commit":
		return "it is under a range of changes, such as changes/latest/"
	case "rows.parquet":
		return "Parquet is no stream; read export.parquet"
	case "rows.json", "export.json", "json":
		return "read rows.jsonl, or a view's parts in jsonl/"
	case "rows.csv.gz", "export.csv.gz":
		return "a view's parts in csv.gz/ are compressed"
	case "tsv":
		return "parts are in parquet/, csv/, csv.gz/ and jsonl/; or read rows.tsv"
	}
	kind := kindOf(name)
	switch example := narrowerExamples[strings.ToLower(kind)]; {
	case kind == "key":
		return "it is under a range of changes, as in changes/latest/key.id/"
	case kind == "as-of":
		return "a time is a name inside as-of/, as in as-of/2026-08-20/"
	case example != "":
		return "write it as in " + example + "/"
	case strings.Contains(name, ".."):
		return fmt.Sprintf("a range goes under the table's changes/, diff/ or appended/, as in changes/%s/", name)
	case strings.Contains(name, "="):
		return fmt.Sprintf("for a filter write where=%s/, and for Hive folders list partitions/", name)
	}
	return ""
}

// fixedNames are those that a view resolves, but for its files and the names that take an argument.
func (v view) fixedNames() []string {
	names := append(slices.Collect(maps.Keys(viewFiles)), "raw", "partitions")
	for ending := range partWriters {
		names = append(names, string(ending))
	}
	if v.raw {
		names = slices.AppendSeq(names, maps.Keys(rawNames))
	}
	if v.retains != nil {
		names = slices.AppendSeq(names, maps.Keys(retainedNames))
	}
	if v.changes != nil {
		names = append(slices.DeleteFunc(names, func(name string) bool { return !isChangesName(name) }), "README.txt", "summary.txt", "by-commit")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (v view) missing(name string) error {
	if v.changes != nil {
		return missing(name, v.fixedNames(), "README.txt here lists the names that work")
	} else if len(v.levels) == 0 {
		return missing(name, v.fixedNames(), seeReadme)
	}
	prefix := v.levels[0].Prefix()
	if value, ok := strings.CutPrefix(name, strings.TrimSuffix(prefix, "=")+"."); ok {
		return mistaken(name, fmt.Sprintf("write %s%s, since readers take a column from a Hive folder's name only in that spelling", prefix, value))
	}
	advice := fmt.Sprintf("the folders here are named %s<value>", prefix)
	if strings.Contains(name, "=") && placeOf(kindOf(name)) == "" {
		return mistaken(name, fmt.Sprintf("%s; for a filter write where=%s/", advice, name))
	}
	return missing(name, v.fixedNames(), advice)
}

func (d tableDir) missing(name string) error {
	if state := d.table().state.Status().Value; state != nil { // a miss is not worth loading the table
		if ref, ok := state.Refs[escape.Decode(name)]; ok && ref.IsTag() {
			return mistaken(name, "that tag is at tags/"+name)
		} else if ok {
			return mistaken(name, "that branch is at branches/"+name)
		} else if id, ok := canonicalInt(name); ok && state.Snapshot(id) != nil {
			return mistaken(name, "that snapshot is at snapshots/"+name)
		}
	}
	if _, err := instant.ParseMoment(name, time.Now()); err == nil {
		return mistaken(name, "the table at that time is as-of/"+name)
	}
	has := slices.Concat(view{}.fixedNames(), slices.Sorted(maps.Keys(surveyFiles)), []string{"health.txt", "retained"})
	for _, m := range d.listed().members {
		has = append(has, m.name)
	}
	return missing(name, has, seeReadme)
}

// An advisedDir is a directory that is no view, and that people take for one.
type advisedDir struct {
	vfs.Dir
	advice string
}

func (d advisedDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	node, err := d.Dir.Lookup(ctx, name)
	switch {
	case !isMiss(err):
		return node, err
	case isViewName(name):
		return nil, mistaken(name, d.advice)
	}
	return nil, missing(name, nil, d.advice)
}
