//go:build integration

package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

// awkwardPieces are what some reader of CSV takes for more than text.
var awkwardPieces = []string{
	"", " ", "  ", "a", "b c", "'", "'a'", `"`, `"a"`, ",", ";", "a;b", "|", "\t", "\n", "\r", "\r\n", "#", `\`, `\"`, `\N`, `\.`,
	"NULL", "NA", "nan", "007", "1e3", "true", "2026-08-25", "\ufeff", "\x1a", "\v", "\f", "\u0085", "\u2028", "é😀", "--", ".quit", ":a",
}

// awkwardNames fail in some database, alone or beside the next.
var awkwardNames = []string{
	"xmin", "ctid", "rowid", "name", "NAME", strings.Repeat("é", 32) + "a", strings.Repeat("é", 32) + "b",
	"a;b", "'q'", " ", "a\nb", `"`, "\ufeffmark", `\.`, "select", "1",
}

func awkwardText(r *rand.Rand, pieces []string) schema.Value {
	var text strings.Builder
	for range 1 + r.IntN(3) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return schema.Value{Bytes: []byte(text.String()), Null: r.IntN(12) == 0}
}

// awkwardRows has few kinds of piece, since readers that guess a dialect are misled by what is regular.
func awkwardRows(r *rand.Rand, pieces []string, columns, plainRows int) []tablegen.Row {
	rows := slices.Repeat([]tablegen.Row{slices.Repeat(tablegen.Row{{Bytes: []byte("a")}}, columns)}, plainRows)
	for range 1 + r.IntN(12) {
		row := make(tablegen.Row, columns)
		for i := range row {
			row[i] = awkwardText(r, pieces)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestAwkwardTextLoadsByTheDocumentedCommands(t *testing.T) {
	t.Parallel()
	warehouse, r := t.TempDir(), rand.New(rand.NewPCG(28, 0))
	write := func(name string, columns []string, rows []tablegen.Row) {
		var fields []schema.Field
		for i, column := range columns {
			fields = append(fields, tablegen.Column(int32(i+1), column, "string"))
		}
		table, err := tablegen.Create(filepath.Join(warehouse, name), tablegen.Config{Fields: fields})
		if err != nil {
			t.Fatal(err)
		}
		file, err := table.WriteData(nil, slices.Values(rows))
		if err == nil {
			_, err = table.Append(file)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	const beyondSamples, beyondBuffers = 30_000, 3 << 20
	for i, piece := range awkwardPieces {
		few := []string{piece, awkwardPieces[r.IntN(len(awkwardPieces))], "a"}
		write(fmt.Sprint("alone", i), []string{awkwardNames[i%len(awkwardNames)]}, append(awkwardRows(r, few[:1], 1, 0), tablegen.Row{{Bytes: []byte(piece)}}))
		write(fmt.Sprint("mixed", i), []string{"a", "b"}, awkwardRows(r, few, 2, 0))
	}
	write("names", awkwardNames, awkwardRows(r, awkwardPieces, len(awkwardNames), 0))
	write("late", []string{"a", "b", "c"}, awkwardRows(r, awkwardPieces, 3, beyondSamples))
	write("long", []string{"a"}, []tablegen.Row{{{Bytes: []byte(strings.Repeat("a \"b\",\n", beyondBuffers/7))}}, {{Bytes: []byte("c")}}})
	write("sqlite_names", []string{"a"}, []tablegen.Row{{{Bytes: []byte("x\n\\.\ny")}}, {{Bytes: []byte("z")}}})

	servertest.Run(t, servertest.Python(t, "testdata/load_awkward.py", filepath.Join(servertest.Root(t), "docs/reference/rows.md"), warehouse,
		mounttest.Mount(t, warehouse).Dir, servertest.Postgres(t).URI, servertest.Tool(t, "postgres/bin/psql"), servertest.Tool(t, "sqlite/bin/sqlite3")))
}
