package splice

import (
	"encoding/binary"
	"hash/crc32"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
)

// An attempt is a way to compress a page.
type attempt struct {
	effort codec.Effort
	rival  bool // in the other encoding that suits it
}

// ladder is climbed until a page fits. Each effort takes two to five times as long as the one below.
var ladder = [...]attempt{{codec.Quick, false}, {codec.Usual, false}, {codec.Strong, false}, {codec.Strong, true}, {codec.Utmost, false}, {codec.Utmost, true}}

// allowed returns how long the page that was just read may come out, if the chunk is to keep to its margin.
func (t *thinner) allowed() int {
	c, m := t.change, t.change.margin
	bytesGone, gapsGone := float64(t.at.Read)/float64(c.Stored), min(float64(t.at.Gaps)/float64(c.Live.gaps), 1)
	switch {
	case t.goal == Tight:
		m = margin{}
	case t.goal == NextSegment && t.copiesTheRest():
		bytesGone, gapsGone = max(bytesGone, lastEditShare), 1
	case t.goal == NextSegment:
		m.bytes += m.doubt / 2
	}
	return int(t.at.Read + int64(float64(m.bytes)*bytesGone+float64(m.breaks)*gapsGone) - t.at.Written - pageAllowance)
}

// lastEditShare is how much of the margin the last page to lose rows may take. The
// rest is for the chunk's last page, which may have to be compressed to take the padding.
const lastEditShare = 0.9

// copiesTheRest reports whether the pages after this one need no change.
func (t *thinner) copiesTheRest() bool {
	last, e := t.live[len(t.live)-1], &t.editor
	renumbers := t.at.Renumbered && (!e.page.IsData() || e.page.Encoding.UsesDictionary())
	return e.codec == codec.Zstd && !renumbers && t.at.Rows > last.Start && last.End == t.walker.File.Groups()[t.change.Group].Rows
}

// compress sets best to what is left of the open page, with the least effort that makes it fit.
func (t *thinner) compress() (how spec.Encoding, plainSize int, err error) {
	e, allowed := &t.editor, t.allowed()
	built, _ := e.form(false)
	if err := e.encode(built); err != nil {
		return 0, 0, t.fail(err)
	}
	rung := t.at.Rung
	if t.goal == NextSegment && rawFrameSize(len(e.out)) <= allowed {
		t.best = appendRawFrame(t.best[:0], e.out) // the slot is as long either way
		return e.stated(built), len(e.out), nil
	} else if t.goal != NextSegment && e.leaf.Physical == spec.TypeByteArray {
		rung = max(rung, 1) // text that is not padded is worth the usual effort
	}
	for t.best = t.best[:0]; rung < len(ladder); rung++ {
		form, ok := e.form(ladder[rung].rival)
		if !ok && len(t.best) > 0 {
			continue
		}
		if form != built {
			if err := e.encode(form); err != nil {
				return 0, 0, t.fail(err)
			}
			built = form
		}
		t.trial = codec.AppendZstd(t.trial[:0], e.out, ladder[rung].effort)
		if len(t.best) == 0 || len(t.trial) < len(t.best) {
			t.best, t.trial, how, plainSize = t.trial, t.best, e.stated(form), len(e.out)
		}
		// More effort saves only a few bytes on a short page, and the highest takes long to start.
		if len(t.best) <= max(allowed, 2*pageAllowance) {
			break
		}
	}
	t.at.Rung = max(min(rung, len(ladder)-1)-1, 0)
	return how, plainSize, nil
}

// write adds what is left of the open page.
func (t *thinner) write() error {
	e := &t.editor
	how, plainSize, err := t.compress()
	if err != nil {
		return err
	}
	fields := thrift.Fields{
		spec.HeaderType: thrift.I32(spec.PageData), spec.HeaderPlainSize: thrift.I32(plainSize), spec.HeaderStoredSize: thrift.I32(len(t.best)),
		spec.HeaderCRC: thrift.I32(int32(crc32.ChecksumIEEE(t.best))),
	}
	if kept := int(column.Count(e.kept)); e.page.Kind == spec.PageDictionary {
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
	t.chunk.Pieces = writer.AppendPiece(t.chunk.Pieces, head)
	t.add(body, writer.LastPage{Header: header, HeaderLength: head.Length}, how)
	return err
}

// rawFrameHeader begins a zstd frame that has a window of rawBlock, and states its length in four bytes.
const rawFrameHeader, rawBlock = "\x28\xb5\x2f\xfd\x80\x38", 128 << 10

func rawFrameSize(length int) int { return len(rawFrameHeader) + 4 + 3*(length/rawBlock+1) + length }

// appendRawFrame appends data as a zstd frame that is not compressed, which the library has no way to ask for.
func appendRawFrame(dst, data []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, rawFrameHeader...), uint32(len(data)))
	for isLast := false; !isLast; {
		n := min(len(data), rawBlock)
		isLast = n == len(data)
		header := n<<3 | int(packed.Bit(isLast))
		dst = append(append(dst, byte(header), byte(header>>8), byte(header>>16)), data[:n]...)
		data = data[n:]
	}
	return dst
}
