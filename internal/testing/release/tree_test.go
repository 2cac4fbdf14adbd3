//go:build integration

package release_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"icebergfs/internal/testing/mounttest"
)

// A survey gathers facts about one mounted table. It takes no sizes or times of
// served files, and no prose, since those are not promised.
type survey struct {
	facts
	t      *testing.T
	name   string            // begins each subject
	dir    string            // the table, in the mount
	places *strings.Replacer // hides where the table and the mount happen to be
}

func TestPathsOfTheSparkTables(t *testing.T) {
	t.Parallel()
	m := mounttest.Mount(t, sparkTables(t))
	tables, err := os.ReadDir(m.Dir)
	check(t, err)
	seen := facts{}
	for _, table := range tables {
		s := survey{seen, t, table.Name(), m.Path(table.Name()), strings.NewReplacer(m.Dir, "MOUNT", sparkTables(t), "SOURCE")}
		s.list("snapshots", "branches", "tags", "as-of", "current/raw", "current/raw/deletes")
		s.read("current/count.txt", "current/rows.csv", "current/rows.jsonl", "current/files.txt")
		s.cells("current/rows.csv")
		s.everySnapshot()
		s.shapes()
		switch table.Name() {
		case "sales":
			s.layout("id", "5")
			s.list("current/where=id>5", "current/shard=1-of-2", "current/shard.0-of-2", "diff/current^..current/added", "diff/current^..current/removed", "diff/..current/added")
			s.read("current/snapshot.txt", "metadata.json", "current/raw/uris.txt", "current/raw/count.txt")
			fallthrough
		case "all_types", "deletion_vectors", "equality_deletes", "position_deletes", "hidden_partitions", "odd_names", "mixed_formats", "empty":
			s.read("current/rows.tsv", "current/export.csv")
			s.columns("history.tsv", "current/partitions.tsv")
			s.fields("current/files.jsonl")
		}
	}
	seen.hold(t, "spark.tsv")
}

// The demo's snapshot ids and file names are drawn anew each time, so they are left out.
func TestPathsOfTheDemo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if got := mounttest.Run(t, "demo", dir); got.Status != 0 {
		t.Fatalf("%+v", got)
	}
	s := survey{facts{}, t, "demo", mounttest.Mount(t, dir).Dir, strings.NewReplacer()}
	s.layout("id", "4999990")
	s.addShape(t, "demo plan.json with advice", s.text("where=customer_id=77/plan.json"))
	s.read("count.txt", "tags/audited/count.txt", "tags/audited/limit=2/rows.csv", "branches/staging/count.txt", "branches/main/count.txt",
		"as-of/2026-08-16/count.txt", "as-of/2026-08-16T23:00:00Z/count.txt", "as-of/1787000000000/count.txt",
		"where=date=2026-08-12/count.txt", "where=date=2026-08-25/where=region=eu/count.txt", "appended/current^^..current/count.txt",
		"diff/audited..main/added/count.txt", "diff/audited..main/removed/count.txt", "shard=0-of-1/count.txt",
		"changes/audited..current/by-commit/where.id.eq.2200001/select.id/count.txt", "retained/where.id.eq.2200001/count.txt")
	s.hold(t, "demo.tsv")
}

// layout surveys the names that every table and view has, with filters on one column.
func (s survey) layout(column, value string) {
	s.entries(".")
	sql, dotted := "current/where="+column+">"+value+"/", "current/where."+column+".gt."+value+"/"
	s.read(sql+"count.txt", dotted+"count.txt", sql+"rows.csv", sql+"export.csv", sql+"select="+column+"/limit=3/rows.tsv", dotted+"select."+column+"/limit.3/rows.jsonl")
	s.addShape(s.t, s.name+" plan.json", s.text(sql+"plan.json"))
	s.addShape(s.t, s.name+" files.jsonl", s.text(sql+"files.jsonl"))
	for line := range strings.Lines(s.text("current/schema.txt")) {
		s.facts[s.name+" schema.txt has "+strings.Join(strings.Fields(line), " ")] = "line"
	}
	for _, name := range []string{"README.txt", "health.txt", "metadata.json", "history.tsv", "plan.txt", sql + "plan.txt", sql + "export.parquet", sql + "raw/uris.txt"} {
		s.facts[s.name+" "+name] = fmt.Sprint("has bytes: ", s.text(name) != "")
	}
	for _, name := range []string{"absent", "current/absent.parquet", "where=nosuch=1", "where=" + column + ">", "limit=ten", "shard=0-of-100000/count.txt"} {
		_, err := os.ReadFile(filepath.Join(s.dir, name))
		s.facts[s.name+" "+name] = failure(err)
	}
}

// entries holds each name of a directory alone, since to list one more is an addition.
func (s survey) entries(dir string) {
	entries, err := os.ReadDir(filepath.Join(s.dir, dir))
	check(s.t, err)
	for _, entry := range entries {
		s.facts[s.name+" lists "+filepath.Join(dir, entry.Name())] = entry.Type().String()[:1]
	}
}

func failure(err error) string {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	}
	return fmt.Sprint("fails: ", err)
}

func (s survey) text(name string) string {
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		return failure(err)
	}
	return s.places.Replace(string(text))
}

func (s survey) read(names ...string) {
	for _, name := range names {
		s.add(s.name+" "+name, strings.TrimSuffix(s.text(name), "\n"))
	}
}

// listing gives a directory's names in their own order, with the targets of links.
func (s survey) listing(name string) (string, error) {
	dir, err := os.Open(filepath.Join(s.dir, name))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for i, name := range names {
		if target, err := os.Readlink(filepath.Join(dir.Name(), name)); err == nil {
			names[i] += " -> " + target
		}
	}
	return strings.Join(names, " "), err
}

// list leaves out a directory that cannot be listed: to list it one day is an addition.
func (s survey) list(names ...string) {
	for _, name := range names {
		if listing, err := s.listing(name); err == nil {
			s.add(s.name+" "+name+"/", listing)
		}
	}
}

func (s survey) everySnapshot() {
	snapshots, err := os.ReadDir(filepath.Join(s.dir, "snapshots"))
	check(s.t, err)
	var listings, counts []string
	for _, snapshot := range snapshots {
		view := "snapshots/" + snapshot.Name()
		if listing, err := s.listing(view); err == nil {
			listings = append(listings, listing)
		}
		counts = append(counts, strings.TrimSpace(s.text(view+"/count.txt")))
	}
	if len(listings) == len(snapshots) {
		s.add(s.name+" snapshots/*/", strings.Join(listings, "\n"))
	}
	s.add(s.name+" snapshots/*/count.txt", strings.Join(counts, " "))
}

// columns holds each column of a TSV file by its place, as awk and cut find it.
func (s survey) columns(names ...string) {
	for _, name := range names {
		cells := map[int][]string{}
		for line := range strings.Lines(s.text(name)) {
			for i, cell := range strings.Split(strings.TrimSuffix(line, "\n"), "\t") {
				cells[i] = append(cells[i], cell)
			}
		}
		for i, column := range cells {
			s.add(fmt.Sprintf("%s %s $%d %s", s.name, name, i+1, column[0]), strings.Join(column[1:], " "))
		}
	}
}

// fields holds the values of each field of a JSON file.
func (s survey) fields(name string) {
	values := map[string][]string{}
	eachLeaf(s.t, s.text(name), func(path string, value any) { values[path] = append(values[path], fmt.Sprintf("%#v", value)) })
	for path, list := range values {
		s.add(s.name+" "+name+" "+path, strings.Join(list, " "))
	}
}

// addShape holds only the type of each field, for a file whose figures may improve.
func (f facts) addShape(t *testing.T, subject, text string) {
	eachLeaf(t, text, func(path string, value any) {
		if value != nil {
			f[subject+" "+path] = strings.TrimPrefix(fmt.Sprintf("%T", value), "json.")
		}
	})
}

// eachLeaf visits the scalars in a run of JSON values, under paths as jq writes them.
func eachLeaf(t *testing.T, text string, visit func(path string, value any)) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
		case []any:
			for _, element := range value {
				walk(path+"[]", element)
			}
		default:
			visit(path, value)
		}
	}
	values := json.NewDecoder(strings.NewReader(text))
	for values.UseNumber(); values.More(); {
		var value any
		if err := values.Decode(&value); err != nil {
			t.Fatalf("%v in %.100q", err, text)
		}
		walk("", value)
	}
}
