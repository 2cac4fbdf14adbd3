package snapshotview

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

func openTaggedOrders(t *testing.T) (f testFS, snapshot int64) {
	table := newOrders(t.TempDir())
	snapshot = must(table.Append(writeOrders(table, "eu", 1)))
	check(t, table.Tag("audited", snapshot))
	return open(t, table.Dir()), snapshot
}

// isLogged reports whether the failure of a path adds a line to errors.log.
func (f testFS) isLogged(name string) bool {
	before := f.counter("errors")
	_, err := f.Stat(name)
	f.root().Failed("lookup", name, err)
	return f.counter("errors") > before
}

func TestAMisplacedNameSaysWhatToType(t *testing.T) {
	f, snapshot := openTaggedOrders(t)
	for name, advice := range map[string]string{
		"key.id":                   "changes/latest/key.id/",
		"current/key=id":           "changes/latest/key.id/",
		"where.id.eq.1/tags":       "a filter goes after it",
		"where.id.eq.1/retained":   "retained/where.id.eq.1/",
		"current/uris.txt":         "under raw/",
		"current/WHERE.id.eq.1":    "where.id.gt.4",
		"limit":                    "limit.10",
		"region=eu":                "where=region=eu/",
		"audited":                  "tags/audited",
		"main":                     "branches/main",
		fmt.Sprint(snapshot):       fmt.Sprint("snapshots/", snapshot),
		"2026-08-20":               "as-of/2026-08-20",
		"as-of=2026-08-20":         "as-of/2026-08-20/",
		"audited..current":         "changes/audited..current/",
		"partitions/region.eu":     "write region=eu",
		"csv/partitions/id=1":      "named region=<value>; for a filter write where=id=1/",
		"diff/latest/rows.csv":     "added/ and removed/",
		"diff/latest/summary.txt":  "changes/latest/",
		"changes/latest/added":     "diff/latest/",
		"about/rows.csv":           "the table's directory",
		"snapshots/where.id.eq.1":  "id comes next",
		"snapshots/current":        "the table's directory",
		"changes/latest/rows.json": "rows.jsonl",
	} {
		f.expectFailure(name, fs.ErrNotExist, advice)
		if !f.isLogged(name) {
			t.Errorf("%s is not in errors.log", name)
		}
	}
}

// A program may be probing for any of these.
func TestAnUnknownNameGetsAdviceButIsNotLogged(t *testing.T) {
	f, _ := openTaggedOrders(t)
	for name, advice := range map[string]string{
		"row.csv":                  "try rows.csv",
		"rows.txt":                 "try rows.csv, rows.jsonl or rows.tsv",
		"current/schema.ini":       "try schema.sql or schema.txt",
		"readme.md":                "try README.txt",
		"asof":                     "try as-of",
		"retained/hits.txt":        "try hits.tsv",
		"changes/latest/by_commit": "try by-commit",
		"changes/latest/schema":    "try schema.sql",
		"current/Thumbs.db":        "README.txt in the table's directory",
		"partitions/eu":            "named region=<value>",
		"partitions/region=us":     "the values that are listed",
		"snapshots/audited":        "tags/",
		"diff/latest/deleted":      "added/ and removed/",
	} {
		f.expectFailure(name, fs.ErrNotExist, advice)
		if f.isLogged(name) {
			t.Errorf("%s is in errors.log", name)
		}
	}
}

func TestARefusedNameSaysWhatToType(t *testing.T) {
	f, _ := openTaggedOrders(t)
	for name, advice := range map[string]string{
		"where.id>4":                                          "write where=id>4",
		"where=id.gt.4":                                       "write where.id.gt.4",
		"where.country.eq.de":                                 `try "id" or "region"`,
		"select.id/select.region":                             `try "id"`,
		"changes/rows.csv":                                    "latest/rows.csv",
		"changes/tags":                                        "the bare name of a tag",
		"changes/latest/schema.txt":                           "schema.sql",
		"changes/latest/by.commit":                            "by-commit/",
		"changes/latest/key._row_id":                          "format version 3",
		"changes/latest/where._change_type.eq.DELETE":         "the program that reads the rows",
		"changes/latest/by-commit/where._change_ordinal.eq.0": "<id>^..<id>",
	} {
		f.expectFailure(name, fs.ErrInvalid, advice)
	}
	if _, err := f.Stat("tags/staging"); err == nil || strings.Contains(err.Error(), "did you mean") {
		t.Errorf("staging is no slip for audited, but the error is %v", err)
	}
	f.expectFailure("tags/main", fs.ErrNotExist, "under branches/")
	f.expectFailure("branches/audited", fs.ErrNotExist, "under tags/")
}
