package rewrite

import (
	"context"

	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/splice"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
)

// feed gives an encoder the live rows of its column, under the view's type.
func (p *plan) feed(ctx context.Context, encoder *writer.LeafEncoder, data *parquet.File, c *splice.Change) error {
	match := p.matches[c.Path[0]]
	if match.Constant != nil {
		return encoder.Repeat(ctx, match.Constant, c.Live.Count)
	}
	var picks []int32
	live := c.Live.Ranges()
	source := evolve.Source{Name: p.path} // which is all that reading needs, once fields are matched
	return source.Scan(ctx, data, c.Group, []evolve.Match{towards(match, c.Path[1:])}, live, func(batch column.Range, vectors []*column.Vector) error {
		picks, live = column.Pick(picks[:0], live, batch)
		return encoder.Write(vectors[0], picks)
	})
}

// towards leaves each struct of a match only the field that is on the path to a leaf.
func towards(m evolve.Match, path []int) evolve.Match {
	if len(path) == 0 || len(m.Children) == 0 {
		return m
	}
	child := towards(m.Children[path[0]], path[1:])
	if m.Field.Type.Kind == schema.Struct {
		m.Children = []evolve.Match{child}
	} else {
		m.Children = append([]evolve.Match(nil), m.Children...)
		m.Children[path[0]] = child
	}
	return m
}
