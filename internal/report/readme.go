package report

import (
	_ "embed"
	"io"
	"regexp"
	"slices"
	"text/template"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// The README.txt of each directory that has one.
var (
	//go:embed readme/table.txt
	readmeText string
	//go:embed readme/catalog.txt
	CatalogReadme string
	//go:embed readme/diff.txt
	DiffReadme string
	//go:embed readme/appended.txt
	AppendedReadme string
	//go:embed readme/changes.txt
	ChangesReadme string
)

// Examples use only names that need no quoting in a shell or in a predicate.
var simpleName = regexp.MustCompile(`^[A-Za-z_]\w{0,39}$`)

// Readme writes a table's README.txt around a list of names.
func Readme(w io.Writer, t *funnel.Table, names string) error {
	readme, err := template.New("README.txt").Parse(readmeText)
	if err != nil {
		return err
	}
	columns := slices.DeleteFunc(predicate.Columns(t.Schema.Fields), func(c *predicate.Column) bool {
		return !simpleName.MatchString(c.String())
	})
	updated := time.UnixMilli(t.UpdatedMillis).UTC()
	page := struct{ Where, Dotted, Select, Time, Caveat, Names string }{
		Names: names, Where: "true", Dotted: "COLUMN.gt.100", Select: "COLUMN", Caveat: escape.Line(t.Source.Caveat),
		Time: updated.Add(time.Second).Format("2006-01-02T15:04:05"),
	}
	if len(columns) > 0 {
		page.Where, page.Dotted = columns[0].Name+" IS NOT NULL", columns[0].Name+".notnull"
		page.Select = columns[0].Name
	}
	if len(columns) > 1 {
		page.Select += "," + columns[1].Name
	}
	for _, c := range slices.Backward(columns) {
		switch kind := c.Type.Kind; {
		case kind == schema.Int || kind == schema.Long:
			page.Dotted = c.Name + ".gt.100"
		case kind == schema.Date:
			page.Where = c.Name + ">=" + updated.Format(time.DateOnly)
		case kind.IsTimestamp():
			page.Where = "day(" + c.Name + ")>=" + updated.Format(time.DateOnly)
		}
	}
	return readme.Execute(w, page)
}
