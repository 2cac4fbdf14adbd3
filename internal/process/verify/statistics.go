package verify

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/klauspost/compress/zstd"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
)

// decodeStatistics reads a Puffin file, or a file of partition statistics under its own columns.
func decodeStatistics(ctx context.Context, t *funnel.Table, uri string, format scan.Format) error {
	table := t.ScanTable(metadata.Revision{Schema: t.Schema})
	if format == scan.Puffin {
		file, err := table.Store.ReadFile(ctx, uri, nil, table.Cache.Limit()/4)
		if err != nil {
			return fault.Transient("%v", err) // even one that is too large is not damaged
		}
		return checkPuffin(file)
	}
	file := &scan.File{Path: uri, Format: format, Rows: manifest.Unknown, Residual: predicate.True}
	opened, err := datafile.OpenData(ctx, table, file)
	if err != nil {
		return err
	}
	defer opened.Close()
	q := rows.Query{Table: table, Files: rows.These(file), Fields: opened.Fields(), Limit: -1}
	return rows.Scan(ctx, q, func([]*column.Vector, int) error { return nil })
}

// checkPuffin checks the frame of a Puffin file, and decompresses its blobs, which is all that has a checksum.
func checkPuffin(file []byte) error {
	const magic, trailerSize, footerIsCompressed = "PFA1", 12, 1 // the trailer is the footer's length, flags and the magic
	end := len(file) - trailerSize
	if end < 2*len(magic) || !bytes.HasPrefix(file, []byte(magic)) || !bytes.HasSuffix(file, []byte(magic)) {
		return fault.Corrupt("altered: it does not begin and end as a Puffin file does")
	}
	start := int64(end) - int64(binary.LittleEndian.Uint32(file[end:]))
	if start < 2*int64(len(magic)) || !bytes.HasSuffix(file[:start], []byte(magic)) {
		return fault.Corrupt("altered: its footer is not where it says")
	}
	if file[end+4]&footerIsCompressed != 0 {
		return nil
	}
	var footer struct {
		Blobs []struct {
			Offset, Length int64
			Codec          string `json:"compression-codec"`
		}
	}
	if err := json.Unmarshal(file[start:end], &footer); err != nil {
		return fault.Corrupt("altered: its footer cannot be read: %v", err)
	}
	decompressor, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // fails only for a bad option
	defer decompressor.Close()
	for _, blob := range footer.Blobs {
		if blob.Offset < 0 || blob.Length < 0 || blob.Offset > start-blob.Length {
			return fault.Corrupt("altered: a blob lies outside the file")
		} else if blob.Codec != "zstd" {
			continue
		}
		err := decompressor.Reset(bytes.NewReader(file[blob.Offset:][:blob.Length]))
		if err == nil {
			_, err = io.Copy(io.Discard, decompressor)
		}
		if err != nil {
			return fault.Corrupt("altered: the blob at offset %d cannot be read: %v", blob.Offset, err)
		}
	}
	return nil
}
