//go:build integration

package release_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// This file surveys the other shapes of a table's rows: parts, folders, changes and what is still stored.

func (s survey) shapes() {
	switch s.name {
	case "sales":
		s.entries("about")
		s.read("about/count.txt", "schema.sql", "except.note/limit.3/rows.jsonl", "csv/files.txt", "partitions/date=2026-08-25/count.txt", "by.region/absent")
		s.cells("about/preview.csv")
		s.columns("log.tsv", "manifests.tsv", "columns.tsv", "unreferenced.tsv")
		s.files("partitions", "by.date_month", "csv/partitions", "where.id.gt.5/select.id,amount/csv.gz", "parquet/by.date")
		for _, filter := range []string{"region.in.eu,apac", "region.eq.eu.and.id.eq.5", "region.in.(eu,apac)", "region.in.eu, apac", "region.eq.'eu'", "region.eq.null"} {
			s.read("where." + filter + "/count.txt")
		}
	case "all_types", "odd_names":
		s.read("schema.sql")
		s.files("partitions", "jsonl")
	case "empty", "mixed_formats", "schema_evolution":
		s.files("csv", "parquet")
	case "position_deletes", "deletion_vectors", "equality_deletes":
		s.files("where.id.gt.50/jsonl", "where.id.gt.50/parquet")
		s.read("changes/latest/summary.txt", "changes/..current/count.txt", "retained/count.txt", "retained/where.id.lt.50/count.txt")
		s.lines("changes/current^^^..current/rows.jsonl", "changes/current^^^..current/key.id/rows.jsonl", "changes/current^^^..current/by-commit/select.id/rows.jsonl")
		s.columns("retained/where.id.lt.50/hits.tsv")
		s.fields("storage.json")
	}
	switch s.name {
	case "deletion_vectors":
		s.read("select._row_id,_last_updated_sequence_number,id/rows.jsonl")
	case "schema_evolution":
		s.cells("retained/limit.5/rows.csv")
	}
}

// cells holds a CSV file as a reader parses it, whichever cells are quoted.
func (s survey) cells(name string) {
	s.add(s.name+" "+name+" cells", s.parseCSV(s.text(name)))
}

func (s survey) parseCSV(text string) string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	check(s.t, err)
	return fmt.Sprintf("%q", rows)
}

// lines holds files whose order is not promised.
func (s survey) lines(names ...string) {
	for _, name := range names {
		s.add(s.name+" "+name+" sorted", strings.Join(slices.Sorted(strings.Lines(s.text(name))), ""))
	}
}

// files holds the names of the files below each directory, and what a reader finds in them.
func (s survey) files(dirs ...string) {
	for _, dir := range dirs {
		var names, contents []string
		check(s.t, fs.WalkDir(os.DirFS(filepath.Join(s.dir, dir)), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names, contents = append(names, name), append(contents, s.contents(path.Join(dir, name)))
			}
			return err
		}))
		s.add(s.name+" "+dir+"/** names", strings.Join(names, " "))
		s.add(s.name+" "+dir+"/** contents", strings.Join(contents, " "))
	}
}

func (s survey) contents(name string) string {
	stored, err := os.ReadFile(filepath.Join(s.dir, name))
	check(s.t, err)
	switch path.Ext(name) {
	case ".csv":
		return s.parseCSV(string(stored))
	case ".gz":
		unzipped, err := gzip.NewReader(bytes.NewReader(stored))
		check(s.t, err)
		text, err := io.ReadAll(unzipped)
		check(s.t, err)
		return s.parseCSV(string(text))
	case ".parquet":
		file, err := parquet.OpenFile(bytes.NewReader(stored), int64(len(stored)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		check(s.t, err)
		return fmt.Sprint(file.NumRows(), file.Schema().Columns())
	}
	return string(stored)
}
