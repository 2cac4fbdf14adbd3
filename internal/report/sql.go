package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/schema"
)

// CreateTable writes schema.sql: a statement that PostgreSQL, SQLite and DuckDB
// all take, for a table into which rows.csv loads with no value changed.
func CreateTable(w io.Writer, name string, columns []schema.Field) error {
	var lines []string
	names := sqlNames(columns)
	for i, f := range columns {
		line := "  " + quoteSQL(names[i]) + " " + sqlType(&f.Type)
		// DuckDB loads an empty string as NULL unless it is told otherwise.
		if f.Required && f.Type.Kind.Class() != schema.ClassBytes {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	if strings.HasPrefix(strings.ToLower(name), "sqlite_") { // SQLite keeps those for itself
		name = "_" + name
	}
	statement := fmt.Sprintf("CREATE TABLE %s (\n%s\n);\n", quoteSQL(name), strings.Join(lines, ",\n"))
	if strings.Contains(statement, "\x00") {
		return fault.Unsupported("a name holds a zero byte, which SQL cannot spell; leave its column out with except=")
	}
	_, err := io.WriteString(w, statement)
	return err
}

// postgresColumns are those that PostgreSQL gives every table.
var postgresColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// postgresNameBytes is where PostgreSQL cuts a name.
const postgresNameBytes = 63

// sqlNames returns the columns' names. One that a database would refuse gets its field id, as in xmin_7.
// The rows still load, since all three go by position.
func sqlNames(columns []schema.Field) []string {
	type spelling struct {
		text   string
		folded bool
	}
	taken := map[spelling]bool{}
	take := func(name string) bool {
		// SQLite and DuckDB ignore the case of ASCII letters.
		cut, folded := spelling{firstBytes(name, postgresNameBytes), false}, spelling{strings.Map(lowerASCII, name), true}
		if name == "" || slices.Contains(postgresColumns, name) || taken[cut] || taken[folded] {
			return false
		}
		taken[cut], taken[folded] = true, true
		return true
	}
	names := make([]string, len(columns))
	for i, f := range columns {
		if take(f.Name) {
			names[i] = f.Name
		}
	}
	for i, f := range columns {
		for suffix := fmt.Sprint("_", f.ID); names[i] == ""; suffix = "_" + suffix {
			if name := firstBytes(f.Name, postgresNameBytes-len(suffix)) + suffix; take(name) {
				names[i] = name
			}
		}
	}
	return names
}

// firstBytes leaves out a character that it would split.
func firstBytes(text string, n int) string {
	return strings.ToValidUTF8(text[:max(min(len(text), n), 0)], "")
}

func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}

func quoteSQL(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// sqlTypes lacks what is text in rows.csv, and timestamps in nanoseconds, which a timestamp would round.
var sqlTypes = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.Int: "integer", schema.Long: "bigint", schema.Float: "real", schema.Double: "double precision",
	schema.Date: "date", schema.Time: "time", schema.Timestamp: "timestamp", schema.TimestampTZ: "timestamptz", schema.UUID: "uuid",
}

func sqlType(t *schema.Type) string {
	const digitsOfADouble = 15
	switch {
	case t.Kind != schema.Decimal:
		return cmp.Or(sqlTypes[t.Kind], "text")
	case t.Precision <= digitsOfADouble:
		return fmt.Sprintf("numeric(%d, %d)", t.Precision, t.Scale)
	}
	// SQLite would round it to a double, unless the word "text" is somewhere in the type.
	return fmt.Sprintf("numeric /* text in SQLite */ (%d, %d)", t.Precision, t.Scale)
}
