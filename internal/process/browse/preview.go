package browse

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"icebergfs/internal/content/changes"
	"icebergfs/internal/schema"
)

// A preview is the first rows of rows.tsv. A wide table shows fewer, so that a browser lays it out at once.
const (
	maxPreviewRows  = 100
	minPreviewRows  = 10
	maxPreviewCells = 4000
	maxCellSize     = 2000 // bytes, as written in TSV
)

type preview struct {
	Header []heading
	Rows   []row
	IsCut  bool
}

type heading struct {
	Name, Spelled string // the second is empty for a column that a filter cannot test
	IsNumber      bool
}

type row struct {
	Change string // insert, delete or update
	Cells  []cell
}

type cell struct {
	Text                    string
	IsNull, IsCut, IsNumber bool
	Before                  *cell // if an update changed it
}

func (s selection) preview(ctx context.Context) (any, error) {
	columns := s.Describe().Chosen
	limit := min(max(maxPreviewCells/max(len(columns), 1), minPreviewRows), maxPreviewRows)
	var cells cellReader
	if err := copyFile(ctx, &cells, s, fmt.Sprintf("limit.%d/rows.tsv", limit+1)); err != nil {
		return nil, err
	}
	header, lines := cells.lines[0], cells.lines[1:]
	p := &preview{IsCut: len(lines) > limit}
	for i, name := range header {
		h := heading{Name: name.Text}
		if i < len(columns) {
			h.IsNumber = isNumber(columns[i].Type.Kind)
			if !columns[i].Type.Kind.IsNested() {
				h.Spelled = spell(columns[i])
			}
		}
		p.Header = append(p.Header, h)
	}
	for _, line := range lines[:min(len(lines), limit)] {
		for i := range line {
			line[i].IsNumber = p.Header[i].IsNumber
		}
		p.Rows = append(p.Rows, row{Cells: line})
	}
	if s.isChanges() {
		p.pairUpdates()
	}
	return p, nil
}

func isNumber(k schema.Kind) bool { return k >= schema.Int && k <= schema.Decimal }

// pairUpdates takes the kind of change out of the cells, and makes one row of an update's two.
func (p *preview) pairUpdates() {
	at := slices.IndexFunc(p.Header, func(h heading) bool { return h.Name == changes.TypeField.Name })
	p.Header = slices.Delete(p.Header, at, at+1)
	var paired []row
	var before []cell
	for _, r := range p.Rows {
		r.Change = strings.ToLower(r.Cells[at].Text)
		r.Cells = slices.Delete(r.Cells, at, at+1)
		switch r.Change {
		case "update_before":
			before = r.Cells
			continue
		case "update_after":
			r.Change = "update"
			for i := range before {
				if before[i] != r.Cells[i] || before[i].IsCut {
					r.Cells[i].Before = &before[i]
				}
			}
		}
		paired = append(paired, r)
	}
	p.Rows = paired
}

// A cellReader is written TSV, and keeps only the start of a long cell.
type cellReader struct {
	lines [][]cell
	line  []cell
	text  []byte
}

var unescapeTSV = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r", `\"`, `"`)

func (r *cellReader) Write(p []byte) (int, error) {
	for rest := p; ; {
		end := bytes.IndexAny(rest, "\t\n")
		if end < 0 {
			r.keep(rest)
			return len(p), nil
		}
		r.keep(rest[:end])
		r.endCell()
		if rest[end] == '\n' {
			r.lines, r.line = append(r.lines, r.line), nil
		}
		rest = rest[end+1:]
	}
}

func (r *cellReader) keep(text []byte) {
	r.text = append(r.text, text[:min(len(text), maxCellSize+1-len(r.text))]...)
}

func (r *cellReader) endCell() {
	c := cell{IsNull: string(r.text) == `\N`, IsCut: len(r.text) > maxCellSize}
	if !c.IsNull {
		c.Text = unescapeTSV.Replace(string(r.text))
	}
	r.line, r.text = append(r.line, c), r.text[:0]
}
