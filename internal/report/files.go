package report

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
)

// Lines writes a line for each file, for programs. It fails on one that holds a
// line break, since an escaped path would name another file.
func Lines(ctx context.Context, w io.Writer, p *funnel.Plan, line func(funnel.File) string) error {
	out := newPage(w)
	for f, err := range p.Files(ctx) {
		if err != nil {
			return err
		}
		text := line(f)
		if strings.ContainsAny(text, "\n\r\x00") {
			return fault.Unsupported("%q does not fit on one line; read files.jsonl instead", text)
		}
		out.linef("%s", text)
	}
	return out.Flush()
}

// The fields of files.jsonl are public.
type fileLine struct {
	Name      string             `json:"name"`
	URI       string             `json:"uri"`
	Format    scan.Format        `json:"format"`
	Partition map[string]*string `json:"partition"`
	Rows      *int64             `json:"rows"`
	Size      *int64             `json:"size"`
	Residual  *string            `json:"residual"`
	Deletes   []deleteLine       `json:"deletes"`
}

type deleteLine struct {
	Kind        scan.DeleteKind `json:"kind"`
	URI         string          `json:"uri"`
	Format      scan.Format     `json:"format"`
	Rows        *int64          `json:"rows"`
	EqualityIDs []int32         `json:"equality_ids,omitempty"`
	Offset      *int64          `json:"offset,omitempty"`
	Length      int64           `json:"length,omitempty"`
}

// FilesJSONL writes files.jsonl. With an ending, the names are those of parts.
func FilesJSONL(ctx context.Context, w io.Writer, p *funnel.Plan, ending scan.Format) error {
	out := newPage(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	residuals := map[*predicate.Expr]*string{}
	for f, err := range p.Files(ctx) {
		if err != nil {
			return err
		}
		if _, seen := residuals[f.Residual]; !seen {
			residuals[f.Residual] = condition(f.Residual)
		}
		line, err := describe(ctx, p.Table, f, ending)
		if err != nil {
			return err
		}
		line.Residual = residuals[f.Residual]
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func describe(ctx context.Context, t *funnel.Table, f funnel.File, ending scan.Format) (*fileLine, error) {
	path := f.Path()
	line := &fileLine{
		Name: filename.Of([]byte(path), cmp.Or(ending, f.Format())), URI: t.Locate(path), Format: f.Format(),
		Partition: map[string]*string{}, Rows: known(f.Rows()), Size: known(f.Size()), Deletes: []deleteLine{},
	}
	for _, v := range f.PartitionValues() {
		line.Partition[v.Name] = nil
		if !v.Null {
			line.Partition[v.Name] = &v.Text
		}
	}
	deletes, err := f.Deletes(ctx)
	for _, d := range deletes {
		described := deleteLine{Kind: d.Kind, URI: t.Locate(d.Path), Format: d.Format, Rows: known(d.Rows), EqualityIDs: d.EqualityIDs}
		if d.Kind == scan.DeletionVector {
			described.Offset, described.Length = &d.Offset, d.Length
		}
		line.Deletes = append(line.Deletes, described)
	}
	return line, err
}

// Partitions writes partitions.tsv.
func Partitions(ctx context.Context, w io.Writer, p *funnel.Plan) error {
	partitions, err := p.Partitions(ctx)
	if err != nil {
		return err
	}
	out := newPage(w)
	out.linef("partition\tfiles\trows\tbytes\tspec_id")
	for _, part := range partitions {
		var fields []string
		for _, v := range part.Values {
			fields = append(fields, escape.Name(v.Name)+"="+escape.Name(v.Text))
		}
		out.linef("%s\t%d\t%s\t%s\t%d", strings.Join(fields, "/"), part.Files, Cell(part.Rows), Cell(part.Bytes), part.SpecID)
	}
	return out.Flush()
}
