package rewrite

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/deletes"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
)

// signatures are the ways in which a file of each format may begin.
var signatures = map[scan.Format][]string{
	scan.Parquet: {spec.Magic, "PARE"},
	scan.Avro:    {"Obj\x01"},
	scan.ORC:     {"ORC"},
	scan.Puffin:  {"PFA1"},
}

// beginsAs reports whether the first bytes of a file are those of that format.
func beginsAs(format scan.Format, head string) bool {
	// Some writers give vectors no Puffin wrapper. The magic then follows their length, and in Delta Lake a version byte too.
	if format == scan.Puffin && strings.Index(head, deletes.VectorMagic) >= 4 {
		return true
	}
	return slices.ContainsFunc(signatures[format], func(s string) bool { return strings.HasPrefix(head, s) })
}

// OpenRaw returns a file as stored.
func OpenRaw(ctx context.Context, table *scan.Table, path string, format scan.Format) (storage.File, error) {
	stored, err := openStored(ctx, table, path, format)
	if _, readsAhead := stored.(storage.Hintable); readsAhead && format == scan.Parquet {
		_, _ = parquet.Open(ctx, stored, path) // only for its hint: a damaged file is served too
	}
	return stored, err
}

// openStored checks that a file begins as its format does, since a table may
// name any path, and must not lend its reader's rights to other files.
func openStored(ctx context.Context, table *scan.Table, path string, format scan.Format) (storage.File, error) {
	if signatures[format] == nil {
		return nil, fault.Unsupported("%s: files of the format %q cannot be served", path, format)
	}
	stored, err := table.Store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	var buffer [9]byte
	n, err := stored.ReadAt(ctx, buffer[:], 0)
	if err == nil || errors.Is(err, io.EOF) {
		if beginsAs(format, string(buffer[:n])) {
			return stored, nil
		}
		err = fault.Corrupt("%s is not a %s file: it does not begin with %q", path, format, signatures[format][0])
	}
	stored.Close()
	return nil, err
}
