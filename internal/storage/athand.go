package storage

import (
	"bytes"
	"context"
	"io"

	"icebergfs/internal/base/memo"
)

// BlobFile returns bytes that the cache holds as a File. Closing it closes the blob.
func BlobFile(blob memo.Blob) File { return blobFile{blob} }

// BytesFile returns a File of data, which must not change afterwards.
func BytesFile(data []byte) File {
	return blobFile{struct {
		*bytes.Reader
		io.Closer
	}{bytes.NewReader(data), io.NopCloser(nil)}}
}

type blobFile struct{ memo.Blob }

func (f blobFile) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	return f.Blob.ReadAt(p, offset)
}
