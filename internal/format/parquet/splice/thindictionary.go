package splice

import (
	"context"
	"errors"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
)

// A dictionary holds each value once, so cutting out a row's index would leave
// its value in the file. A value that only deleted rows use must go too, and
// the indexes above it move down. It cannot be blanked in place: Arrow merges
// equal entries of a dictionary, and would then read the wrong ones.

// The states of a dictionary's entry.
const (
	unseen  uint8 = iota
	suspect       // a deleted row has it, and no live one so far
	used
)

// A census counts the entries of a dictionary in each state.
type census struct {
	states []uint8
	counts [used + 1]int
}

func (c *census) raise(indexes []int32, to uint8) error {
	for _, index := range indexes {
		if uint(index) >= uint(len(c.states)) {
			return errors.New("a page points past the end of its dictionary")
		}
		if state := c.states[index]; state < to {
			c.states[index] = to
			c.counts[state]--
			c.counts[to]++
		}
	}
	return nil
}

func (t *thinner) dictionaryPage(ctx context.Context, p *parquet.Page) error {
	e := &t.editor
	if t.at.Written > 0 || t.at.Seen > 0 || p.Encoding != spec.EncodingPlain && p.Encoding != spec.EncodingPlainDictionary {
		return t.fail(errors.New("its dictionary does not come first, or is not plain"))
	}
	c := census{states: packed.Resize(e.states, p.Entries)}
	clear(c.states)
	e.states, c.counts[unseen] = c.states, p.Entries
	// The pages that lose rows name the suspects. The others are opened only until each is cleared.
	end, err := t.survey(ctx, p.End(), &c, true)
	if err == nil && c.counts[suspect] > 0 {
		end, err = t.survey(ctx, p.End(), &c, false)
	}
	if err != nil {
		return err
	}
	e.turn(p)
	if c.counts[suspect] == 0 && e.codec == codec.Zstd {
		t.copy(p)
		return nil
	}
	e.kept = append(e.kept, column.Range{End: int64(p.Entries)})
	if c.counts[suspect] > 0 {
		// Only this segment will know the new numbers, so it takes every page that needs them.
		t.at.Renumbered, t.walker.Until = true, max(t.walker.Until, end)
		e.renumber(c.states)
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	return t.write(ctx)
}

// survey enters in the census the pages that lose rows, or else those that
// lose none. Unless it stops early, it returns the end of the last that uses the dictionary.
func (t *thinner) survey(ctx context.Context, offset int64, c *census, losing bool) (end int64, err error) {
	w, e := &t.walker, &t.editor
	stated, left := w.Chunk.CountPages()
	var p parquet.Page
	for rows, seen := int64(0), int64(0); offset < w.Chunk.End() && seen < w.Chunk.Values; offset = p.End() {
		if c.counts[suspect] == 0 && (!losing || c.counts[unseen] == 0) {
			break
		}
		if err := w.Find(ctx, offset, &p); err != nil {
			return 0, err
		}
		if !p.IsData() {
			continue
		}
		if !p.Encoding.UsesDictionary() && stated > 0 && left <= 0 { // the writer has given up on the dictionary
			break
		}
		seen += int64(p.Entries)
		rows, err = t.sift(ctx, &p, rows)
		if err != nil {
			return 0, err
		}
		if !p.Encoding.UsesDictionary() {
			continue
		}
		left, end = left-1, p.End()
		if losing != (column.Count(e.kept) < int64(p.Entries)) {
			continue
		}
		if err := t.open(ctx); err != nil {
			return 0, err
		}
		if err := e.enter(c); err != nil {
			return 0, t.fail(err)
		}
	}
	return end, nil
}

// enter adds the open page's indexes to a census.
func (e *pageEditor) enter(c *census) error {
	if err := e.decodeIndexes(); err != nil {
		return err
	}
	var next int64
	for _, r := range e.keptValues {
		if err := errors.Join(c.raise(e.indexes[next:r.Start], suspect), c.raise(e.indexes[r.Start:r.End], used)); err != nil {
			return err
		}
		next = r.End
	}
	return c.raise(e.indexes[next:], suspect)
}

// renumber keeps the entries of the dictionary that are not suspects, in their order.
func (e *pageEditor) renumber(states []uint8) {
	e.numbers, e.kept = packed.Resize(e.numbers, len(states)), e.kept[:0]
	var next int32
	for i, state := range states {
		e.numbers[i] = next
		if state != suspect {
			e.kept, next = column.AppendRange(e.kept, column.Range{Start: int64(i), End: int64(i) + 1}), next+1
		}
	}
}
