// Package deflate decompresses the raw DEFLATE blocks of Avro and ORC files.
package deflate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
)

type inflater struct {
	source bytes.Reader
	reader io.ReadCloser
}

var inflaters = sync.Pool{New: func() any {
	in := new(inflater)
	in.reader = flate.NewReader(&in.source)
	return in
}}

// Inflate appends what src holds to dst. It fails if that is more than limit bytes.
func Inflate(dst, src []byte, limit int) ([]byte, error) {
	in := inflaters.Get().(*inflater)
	defer inflaters.Put(in)
	in.source.Reset(src)
	defer in.source.Reset(nil)
	if err := in.reader.(flate.Resetter).Reset(&in.source, nil); err != nil {
		return nil, err
	}
	for end := len(dst) + limit; ; {
		dst = slices.Grow(dst, 4096)
		n, err := in.reader.Read(dst[len(dst):cap(dst)])
		switch dst = dst[:len(dst)+n]; {
		case len(dst) > end:
			return nil, fmt.Errorf("it is above the limit of %d bytes", limit)
		case errors.Is(err, io.EOF):
			return dst, nil
		case err != nil:
			return nil, err
		}
	}
}
