package cache

import (
	"context"
	"io"
	"io/fs"
	"sync"
)

// A blobWriter cuts what it is given into pages. Its first error is final, so
// a caller that overlooks one cannot leave a blob with a hole in it.
type blobWriter struct {
	ctx     context.Context
	blobs   *blobs
	blob    *blob
	pending []byte
	err     error
}

var pendingPages = sync.Pool{New: func() any { return new([pageSize]byte) }}

func (w *blobWriter) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && w.err == nil {
		piece := p[written:min(len(p), written+pageSize-len(w.pending))]
		written += len(piece)
		if len(piece) == pageSize {
			w.addPage(piece)
			continue
		}
		w.pending = append(w.pending, piece...)
		if len(w.pending) == pageSize {
			w.err = w.flush()
		}
	}
	return written, w.err
}

func (w *blobWriter) flush() error {
	if len(w.pending) > 0 && w.err == nil {
		w.addPage(w.pending)
		w.pending = w.pending[:0]
	}
	return w.err
}

func (w *blobWriter) addPage(data []byte) {
	w.err = w.ctx.Err()
	if w.err != nil {
		return
	}
	var p page
	p, w.err = w.blobs.place(data, len(w.blob.pages) < memoryPages)
	if w.err == nil {
		w.blob.pages = append(w.blob.pages, p)
		w.blob.size += int64(len(data))
	}
}

// A blobReader keeps a blob from being dropped until it is closed.
type blobReader struct {
	blobs *blobs
	blob  *blob

	mu     sync.RWMutex // a read that outlived Close could see another blob's page
	closed bool
}

func (r *blobReader) Size() int64 { return r.blob.size }

func (r *blobReader) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.closed {
		return 0, fs.ErrClosed
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	done := 0
	for done < len(p) {
		if offset >= r.blob.size {
			return done, io.EOF
		}
		source, within := r.blob.pages[offset/pageSize], offset%pageSize
		length := min(int64(len(p)-done), pageSize-within, r.blob.size-offset)
		piece := p[done:][:length]
		if source.data != nil {
			copy(piece, source.data[within:])
		} else if err := r.blobs.spill.read(piece, source.slot, within); err != nil {
			return done, err
		}
		done += len(piece)
		offset += length
	}
	return done, nil
}

func (r *blobReader) reopen() *blobReader {
	r.blobs.mu.Lock()
	defer r.blobs.mu.Unlock()
	return r.blobs.open(r.blob)
}

func (r *blobReader) Close() error {
	r.release()
	return nil
}

func (r *blobReader) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.closed = true
		r.blobs.release(r.blob)
	}
}
