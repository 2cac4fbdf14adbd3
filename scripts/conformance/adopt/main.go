// Command adopt makes a table of the Parquet files in DIR/data, which another
// program wrote with field ids, and then changes it.
//
//	adopt [-location URI] DIR [TAG=CHANGE:ARGUMENT]...
//
// The first snapshot has the tag "whole", and each change has its own:
//
//	position:FILE  delete the rows that FILE lists, one to a line, from each data file
//	vector:FILE    the same by a deletion vector, which must be the only change
//	equality:FILE  the same by the first column, which must number the table's rows from 0
//	widen:COLUMN   make an int a long, a float a double, or a decimal one of 38 digits
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"icebergfs/internal/format/parquet"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage/local"
	"icebergfs/internal/tablegen"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	location := flag.String("location", "", "where the table will be copied to")
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: adopt [-location URI] DIR [TAG=CHANGE:ARGUMENT]...")
	}
	dir, changes := must(filepath.Abs(flag.Arg(0))), flag.Args()[1:]
	var files []tablegen.File
	for _, path := range must(filepath.Glob(filepath.Join(dir, "data", "*.parquet"))) {
		files = append(files, must(tablegen.Describe(path)))
	}
	if len(files) == 0 {
		log.Fatalf("%s/data has no Parquet file", dir)
	}
	config := tablegen.Config{Fields: fieldsOf(files[0].Path), Location: *location}
	if strings.Contains(strings.Join(changes, " "), "=vector:") {
		config.Version = 3
	}
	table := must(tablegen.Create(dir, config))
	check(table.Tag("whole", must(table.Append(files...))))
	for _, change := range changes {
		tag, change, _ := strings.Cut(change, "=")
		kind, argument, _ := strings.Cut(change, ":")
		var deletes []tablegen.File
		if kind == "widen" {
			check(table.SetSchema(widen(config.Fields, argument)))
		} else {
			deletes = writeDeletes(table, config.Fields[:1], files, kind, readRows(argument))
		}
		check(table.Tag(tag, must(table.Append(deletes...))))
	}
}

func fieldsOf(path string) []schema.Field {
	ctx := context.Background()
	stored := must(local.Store{}.Open(ctx, path))
	defer stored.Close()
	return must(parquet.Open(ctx, stored, path)).Fields()
}

func widen(fields []schema.Field, name string) []schema.Field {
	i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == name })
	if i < 0 {
		log.Fatalf("there is no column %q", name)
	}
	wider, ok := map[schema.Kind]schema.Kind{schema.Int: schema.Long, schema.Float: schema.Double, schema.Decimal: schema.Decimal}[fields[i].Type.Kind]
	if !ok {
		log.Fatalf("column %q cannot be widened", name)
	}
	fields[i].Type.Kind = wider
	if wider == schema.Decimal {
		fields[i].Type.Precision = 38
	}
	return fields
}

func readRows(path string) (rows []int64) {
	for line := range strings.FieldsSeq(string(must(os.ReadFile(path)))) {
		rows = append(rows, must(strconv.ParseInt(line, 10, 64)))
	}
	return rows
}

func writeDeletes(table *tablegen.Table, key []schema.Field, files []tablegen.File, kind string, rows []int64) (deletes []tablegen.File) {
	var keys []tablegen.Row
	var first int64
	for _, file := range files {
		switch kind {
		case "position":
			deletes = append(deletes, must(table.WritePositionDeletes(file, rows...)))
		case "vector":
			deletes = append(deletes, must(table.WriteVector(file, rows...)))
		case "equality":
			for _, row := range rows {
				keys = append(keys, tablegen.Row{{Int: first + row}})
			}
		default:
			log.Fatalf("%q is not a change", kind)
		}
		first += file.Rows
	}
	if keys != nil {
		deletes = append(deletes, must(table.WriteEqualityDeletes(nil, key, slices.Values(keys))))
	}
	return deletes
}
