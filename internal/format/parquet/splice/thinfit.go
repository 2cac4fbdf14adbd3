package splice

import (
	"context"
	"hash/crc32"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
)

// An attempt is a way to compress a page.
type attempt struct {
	effort codec.Effort
	rival  bool // in the other form that suits it
}

// ladder is climbed until a page fits. Each effort takes two to five times as long as the one below.
var ladder = [...]attempt{{codec.Quick, false}, {codec.Usual, false}, {codec.Strong, false}, {codec.Strong, true}, {codec.Utmost, false}, {codec.Utmost, true}}

const shortPage = 256

// allowed returns how long the page that was just read may come out, if the chunk is to keep to its margin.
func (t *thinner) allowed() int {
	c, m := t.change, t.change.margin
	bytesGone, gapsGone := float64(t.at.Read)/float64(c.Stored), min(float64(t.at.Gaps)/float64(max(c.Live.gaps, 1)), 1)
	switch {
	case t.goal == Tight:
		m = margin{}
	case t.goal == NextSegment && t.copiesTheRest():
		bytesGone, gapsGone = max(bytesGone, lastEditShare), 1
	case t.goal == NextSegment:
		m.bytes += m.doubt / 2
	}
	if t.goal != NextSegment {
		m.raw = 0
	}
	return int(t.at.Read + m.raw + int64(float64(m.bytes)*bytesGone+float64(m.breaks)*gapsGone) - t.at.Written - pageAllowance)
}

// lastEditShare is how much of the margin the last page to lose rows may take. The
// rest is for the chunk's last page, which may have to be compressed to take the padding.
const lastEditShare = 0.9

// copiesTheRest reports whether the pages after this one need no change.
func (t *thinner) copiesTheRest() bool {
	last, e := t.live[len(t.live)-1], &t.editor
	renumbers := t.at.Renumbered && (!e.page.IsData() || e.page.Encoding.UsesDictionary())
	return e.codec == codec.Zstd && e.levels == nil && !renumbers && t.at.Rows > last.Start && last.End == t.walker.File.Groups()[t.change.Group].Rows
}

// compress sets best to what is left of the open page, with the least effort that makes it fit.
func (t *thinner) compress(ctx context.Context) (how spec.Encoding, plainSize int, err error) {
	e, allowed := &t.editor, t.allowed()
	built, _ := e.form(false)
	if built == spec.EncodingDelta && t.goal == NextSegment { // its slot is a bound
		built = spec.EncodingPlain
	}
	stated, err := e.encode(built)
	if err != nil {
		return 0, 0, t.fail(err)
	}
	rung := t.at.Rung
	if t.goal == NextSegment && codec.RawFrameSize(len(e.out)) <= allowed {
		t.best = codec.AppendRawFrame(t.best[:0], e.out) // the slot is as long either way
		return stated, len(e.out), nil
	} else if t.goal != NextSegment && e.leaf.Physical == spec.TypeByteArray {
		rung = max(rung, 1) // text that is not padded is worth the usual effort
	}
	for t.best = t.best[:0]; rung < len(ladder); rung++ {
		form, ok := e.form(ladder[rung].rival)
		if !ok && len(t.best) > 0 {
			continue
		}
		if err := t.need(ctx, e.memory()+ladder[rung].effort.Memory()); err != nil {
			return 0, 0, err
		}
		if form != built {
			built = form
			stated, err = e.encode(form)
			if err != nil {
				return 0, 0, t.fail(err)
			}
		}
		t.trial = codec.AppendZstd(t.trial[:0], e.out, ladder[rung].effort)
		if len(t.best) == 0 || len(t.trial) < len(t.best) {
			t.best, t.trial, how, plainSize = t.trial, t.best, stated, len(e.out)
		}
		// More effort saves only a few bytes on a short page, and the highest takes long to start.
		if len(t.best) <= max(allowed, 2*pageAllowance) || len(e.out) < shortPage && rung > 0 {
			break
		}
	}
	t.at.Rung = max(min(rung, len(ladder)-1)-1, 0)
	return how, plainSize, nil
}

// write adds what is left of the open page.
func (t *thinner) write(ctx context.Context) error {
	how, plainSize, err := t.compress(ctx)
	if err != nil {
		return err
	}
	return t.emit(how, plainSize, nil)
}

// writeSeries is write for a page of deltas. It starts a new page at each gap whose delta would be
// too wide, if that takes less than plain values would: a page begins with a value, and not with a delta.
func (t *thinner) writeSeries(ctx context.Context) error {
	const valuesPerPage = 16 // that take about as much, plain, as a new page does
	e := &t.editor
	if e.Count < e.page.Entries || e.leaf.Repetition > 0 {
		return t.write(ctx)
	}
	if err := e.decode(); err != nil {
		return t.fail(err)
	}
	all, values, cuts := e.kept, e.decoder.Ints, []int{0}
	for i := 1; i < len(all); i++ {
		from, to := all[i-1].End-1, all[i].Start
		if skipped := values[to] - values[from+1]; max(skipped, -skipped)>>(packed.WidestDelta-1) != 0 {
			cuts = append(cuts, i)
		}
	}
	if int64(len(cuts)) > column.Count(all)/valuesPerPage {
		cuts = cuts[:1]
	}
	for i, end := range append(cuts[1:], len(all)) {
		e.kept = all[cuts[i]:end]
		e.findValues()
		if err := t.write(ctx); err != nil {
			return err
		}
	}
	return nil
}

// emit adds the editor's page, whose body is best and then the stored body, if that is given.
func (t *thinner) emit(how spec.Encoding, plainSize int, stored []byte) error {
	e := &t.editor
	fields := thrift.Fields{
		spec.HeaderType: thrift.I32(spec.PageData), spec.HeaderPlainSize: thrift.I32(plainSize), spec.HeaderStoredSize: thrift.I32(len(t.best) + len(stored)),
	}
	if t.goal != Tight || e.page.Header[spec.HeaderCRC].Exists() {
		fields[spec.HeaderCRC] = thrift.I32(int32(crc32.Update(crc32.ChecksumIEEE(t.best), crc32.IEEETable, stored)))
	}
	if kept := int(column.Count(e.kept)); e.page.Kind == spec.PageDictionary {
		how = e.page.Encoding
		fields[spec.HeaderType], fields[spec.HeaderDictionary] = thrift.I32(spec.PageDictionary), e.page.Header[spec.HeaderDictionary].With(thrift.Fields{spec.DataValues: thrift.I32(kept)})
	} else {
		fields[spec.HeaderData] = writer.DataHeaderOf(kept, how)
	}
	header := thrift.Struct(fields)
	head, err := t.stash.Keep(header.Append(nil))
	if err != nil {
		return err
	}
	body, err := t.stash.Keep(t.best)
	t.chunk.Pieces = writer.AppendPiece(writer.AppendPiece(t.chunk.Pieces, head), body)
	rest := parquet.Span{Offset: e.page.End() - int64(len(stored)), Length: int64(len(stored))}
	t.add(writer.StoredPiece(rest), writer.LastPage{Header: header, HeaderLength: head.Length}, how)
	return err
}
