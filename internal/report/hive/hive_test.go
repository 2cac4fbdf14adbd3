package hive

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage/local"
	"icebergfs/internal/tablegen"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func text(s string) schema.Value { return schema.Value{Bytes: []byte(s)} }

func TestFolderNames(t *testing.T) {
	const hour = 3600e6
	for _, c := range []struct {
		field, typ, transform string
		value                 schema.Value
		want                  string // empty if it has no name
	}{
		{"v", "string", "identity", text("a:b/c=d%é\n\xff"), "v=a%3Ab%2Fc%3Dd%25é%0A%FF"},
		{"v", "string", "identity", text(""), "v="},
		{"v", "string", "identity", text("null"), "v=%6Eull"},
		{"v", "string", "identity", schema.Value{Null: true}, "v=__HIVE_DEFAULT_PARTITION__"},
		{"v", "string", "identity", text("__HIVE_DEFAULT_PARTITION__"), ""},
		{"v", "string", "identity", text(strings.Repeat("/", 85)), ""},
		{"_a=b", "int", "identity", schema.Value{Int: -7}, "%5Fa%3Db=-7"},
		{"v", "double", "identity", schema.Value{Float: math.Inf(-1)}, "v=-Infinity"},
		{"v", "timestamptz", "identity", schema.Value{Int: hour}, "v=1970-01-01 01%3A00%3A00Z"},
		{"v", "timestamp", "hour", schema.Value{Int: 25}, "v=1970-01-02-01"},
		{"v", "date", "month", schema.Value{Int: -1}, "v=1969-12"},
	} {
		level := Level{Field: partition.Field{Name: c.field, Transform: partition.ParseTransform(c.transform)}, Source: must(schema.ParsePrimitive(c.typ))}
		got, err := level.folderName(partition.Value{Value: c.value, Class: level.Transform.ResultType(level.Source).Kind.Class()})
		if got != c.want || errors.Is(err, errors.ErrUnsupported) != (c.want == "") {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}

// evolvedTable has two files by day, and then two by hour and by region, a column that was then renamed to area.
func evolvedTable(t *testing.T) (Namer, []*funnel.Partition) {
	const hour = 3600e6
	fields := []schema.Field{tablegen.Column(1, "ts", "timestamp"), tablegen.Column(2, "region", "string")}
	written := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: fields, Spec: []tablegen.PartitionField{{SourceID: 1, Name: "ts_day", Transform: "day"}}}))
	insert := func(rows ...tablegen.Row) error {
		files, _, err := written.WriteRows(rows)
		_, err = written.Append(must(files, err)...)
		return err
	}
	err := errors.Join(
		insert(tablegen.Row{{}, text("eu")}, tablegen.Row{{Int: 31 * 24 * hour}, text("eu")}),
		written.SetSpec(
			tablegen.PartitionField{SourceID: 1, Name: "ts_hour", Transform: "hour"},
			tablegen.PartitionField{SourceID: 2, Name: "region", Transform: "identity"}),
		insert(tablegen.Row{{Int: hour}, text("eu")}, tablegen.Row{{Int: 25 * hour}, text("us")}),
		written.SetSchema([]schema.Field{fields[0], tablegen.Column(2, "area", "string")}))
	c := must(cache.New(cache.Options{}))
	t.Cleanup(func() { _ = c.Close() })
	source := &catalog.Table{Metadata: must(os.ReadFile(must(written, err).MetadataPath())), Store: local.Store{}}
	table := must(funnel.NewTable(funnel.Env{Cache: memo.Unseal(c), Metrics: new(metrics.Set)}, "test", source))
	plan := must(table.Plan(t.Context(), must(table.Revision("current")), predicate.True))
	return Namer{table.Table, table.Schema}, must(plan.Partitions(t.Context()))
}

func TestUsualLevelsAreThoseThatEveryFileDecides(t *testing.T) {
	namer, partitions := evolvedTable(t)
	if levels := namer.Usual(partitions); len(levels) > 0 {
		t.Errorf("files by day have the levels %+v", levels)
	}
	levels := namer.Usual(partitions[2:])
	if len(levels) != 2 || levels[0].Name != "ts_hour" || levels[0].IsColumn || levels[1].Name != "area" || !levels[1].IsColumn {
		t.Errorf("files of the current spec have the levels %+v", levels)
	}
}

func TestNamedLevels(t *testing.T) {
	namer, partitions := evolvedTable(t)
	for names, want := range map[string]string{
		"ts_day":             "ts_day=1970-01-01:2 ts_day=1970-01-02:1 ts_day=1970-02-01:1 ",
		"MONTH(ts)":          "ts_month=1970-01:3 ts_month=1970-02:1 ",
		"ts_year":            "ts_year=1970:4 ",
		"area":               `by: 2 files of partition spec 0 may hold rows of more than one "area"`,
		"ts_month,month(ts)": `by: "ts_month" is named twice`,
		"day(area)":          `by: "area" is of type string, which has no day`,
		"aera":               `by: no partition field and no column "aera"; did you mean "area"?`,
	} {
		var got strings.Builder
		if levels, err := namer.Named(strings.Split(names, ","), partitions); err != nil {
			got.WriteString(err.Error())
		} else {
			for _, folder := range must(levels[0].Folders(partitions)) {
				fmt.Fprintf(&got, "%s:%d ", folder.Name, len(folder.Indexes))
			}
		}
		if got.String() != want {
			t.Errorf("%s: got %q, want %q", names, &got, want)
		}
	}
}
