package catalog

import (
	"bytes"
	"context"
	"io"

	"github.com/klauspost/compress/gzip"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
)

// MaxMetadataSize bounds a metadata file, both as stored and unzipped.
const MaxMetadataSize = 512 << 20

// ReadMetadata returns the text of a metadata file, unzipped. It bypasses
// caches, since a table that is dropped and made again reuses its file names.
func ReadMetadata(ctx context.Context, store storage.Store, uri string) ([]byte, error) {
	stored, err := store.ReadFresh(ctx, uri, MaxMetadataSize)
	if err != nil {
		return nil, err
	}
	text, err := metadataText(uri, stored, MaxMetadataSize)
	if view := ViewIn(uri, text); view != nil {
		return nil, view
	}
	return text, err
}

// metadataText knows gzip by its magic bytes: writers spell it three ways in
// the name, and some leave it out.
func metadataText(uri string, stored []byte, limit int64) ([]byte, error) {
	text := stored
	if bytes.HasPrefix(stored, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(bytes.NewReader(stored))
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(unzipped, limit+1))
		}
		if err != nil {
			return nil, fault.Corrupt("%s: cannot unzip the metadata file: %v", uri, err)
		}
		if int64(len(text)) > limit {
			return nil, fault.Corrupt("%s: the metadata file unzips to more than the limit of %d bytes", uri, limit)
		}
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch start := bytes.TrimLeft(text, " \t\r\n"); {
	case len(start) == 0:
		return nil, fault.Corrupt("%s: the metadata file is empty", uri)
	case start[0] != '{':
		return nil, fault.Corrupt("%s: not an Iceberg metadata file: it is not a JSON object", uri)
	}
	return text, nil
}
