package lake

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/report"
	"icebergfs/internal/schema"
)

// A Lake is the tables below one namespace.
type Lake struct {
	Members []Member
	Catalog catalog.Catalog
	Memory  memo.Budget

	// Path returns a member's path from that namespace's directory.
	Path func(catalog.Name) string
}

// WriteTables writes tables.tsv.
func (l Lake) WriteTables(ctx context.Context, w io.Writer) error {
	header := []string{"table", "kind", "rows", "files", "bytes", "snapshots", "updated", "format_version", "partitioned_by", "error"}
	return l.write(ctx, w, header, func(m Member, t *metadata.Table, failure string) [][]string {
		switch {
		case m.ListingError != nil:
			return [][]string{{"namespace", 8: failure}}
		case m.IsView:
			return [][]string{{"view", 8: ""}}
		case t == nil:
			return [][]string{{"table", 8: failure}}
		}
		total := func(string) string { return "0" }
		if t.Current != nil {
			summary := t.Current.Summary()
			total = func(key string) string { return figure(summary[key]) }
		}
		return [][]string{{
			"table", total("total-records"), total("total-data-files"), total("total-files-size"), strconv.Itoa(len(t.Snapshots)),
			report.Time(time.UnixMilli(t.UpdatedMillis)), strconv.Itoa(t.FormatVersion), partitioning(t), "",
		}}
	})
}

// figure is empty unless the writer gave a count.
func figure(written string) string {
	n, err := strconv.ParseInt(written, 10, 64)
	if err != nil {
		return ""
	}
	return report.Cell(n)
}

func partitioning(t *metadata.Table) string {
	var fields []string
	for _, f := range t.Spec.Fields {
		source := f.Name
		if column := predicate.ColumnByID(t.Schema.Fields, f.SourceID); column != nil {
			source = column.String()
		}
		switch f.Transform.Kind {
		case partition.Void:
		case partition.Identity:
			fields = append(fields, source)
		default:
			fields = append(fields, fmt.Sprintf("%s(%s)", f.Transform.Text, source))
		}
	}
	return strings.Join(fields, ",")
}

// WriteColumns writes all-columns.tsv.
func (l Lake) WriteColumns(ctx context.Context, w io.Writer) error {
	return l.write(ctx, w, []string{"table", "column", "type", "doc", "error"}, func(_ Member, t *metadata.Table, failure string) [][]string {
		switch {
		case failure != "":
			return [][]string{{3: failure}}
		case t == nil:
			return nil
		}
		var lines [][]string
		for name, f := range schema.Named(t.Schema.Fields) {
			lines = append(lines, []string{name, f.Type.Own(), f.Doc, ""})
		}
		return lines
	})
}

// write gives describe each member with its metadata, or else with why that could not be had. A view has neither.
// describe returns the member's lines, each as the cells after the first.
func (l Lake) write(ctx context.Context, w io.Writer, header []string, describe func(m Member, t *metadata.Table, failure string) [][]string) error {
	if _, err := fmt.Fprintln(w, strings.Join(header, "\t")); err != nil {
		return err
	}
	const mostWaiting = 32 * requestsAtOnce // tables whose lines are not yet written
	for members := range slices.Chunk(l.Members, mostWaiting) {
		texts, err := parallel.Map(ctx, len(members), requestsAtOnce, func(ctx context.Context, i int) (string, error) {
			m, failure := members[i], ""
			t, err := l.load(ctx, m)
			if err != nil {
				failure = err.Error()
			}
			var text strings.Builder
			for _, cells := range describe(m, t, failure) {
				text.WriteString(report.TextCell(l.Path(m.Name)))
				for _, cell := range cells {
					text.WriteString("\t" + report.TextCell(cell))
				}
				text.WriteString("\n")
			}
			return text.String(), ctx.Err()
		})
		if err == nil {
			_, err = io.WriteString(w, strings.Join(texts, ""))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l Lake) load(ctx context.Context, m Member) (*metadata.Table, error) {
	if m.IsView || m.ListingError != nil {
		return nil, m.ListingError
	}
	state, err := l.Catalog.Load(ctx, m.Name, nil)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(state.MetadataLocation, m.Name.String())
	room, err := l.Memory.Reserve(ctx, "the metadata of "+name, 3*int64(len(state.Metadata)))
	if err != nil {
		return nil, err
	}
	defer room.Release()
	return metadata.Parse(name, state.Metadata)
}
