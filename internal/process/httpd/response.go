package httpd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"icebergfs/internal/storage"
)

const (
	// bufferSize is the memory of one answer. It is not leased: the places bound the sum.
	bufferSize = 256 << 10

	// localPieceSize is how much of a local file the kernel is asked to send at once.
	localPieceSize = 4 << 20
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// ErrClientGone is the failure of a write, and no fault of the server.
var ErrClientGone = errors.New("the client went away or stopped reading")

// A Response is an http.ResponseWriter that gives its client a limited time for each write.
type Response struct {
	// These are for the logs, and the Handler fills in what it learns. Path must hold no credential.
	Key, Operation, Path, Snapshot string

	writer   http.ResponseWriter
	request  *http.Request
	server   *Server
	arrived  time.Time
	status   int
	sent     int64
	releases []func() // empty until the request is admitted
}

// Admit takes a place for a caller that may be served, by its Key. It fails with ErrBusy.
func (out *Response) Admit() error {
	release, err := out.server.requests.take(out.request.Context(), out.client())
	if err == nil {
		out.releases = append(out.releases, release, out.server.connections.protect(out.request))
	}
	return err
}

func (out *Response) client() client {
	host, _, _ := net.SplitHostPort(out.request.RemoteAddr)
	return client{out.Key, host}
}

func (out *Response) leave() {
	for _, release := range out.releases {
		release()
	}
}

// Begun reports whether the status has been sent, after which the answer cannot become an error.
func (out *Response) Begun() bool { return out.status != 0 }

// Sent is the bytes of the body so far.
func (out *Response) Sent() int64 { return out.sent }

// Header implements http.ResponseWriter.
func (out *Response) Header() http.Header { return out.writer.Header() }

// WriteHeader does nothing once the answer has begun.
func (out *Response) WriteHeader(status int) {
	if !out.Begun() {
		out.status = status
		out.extendDeadline()
		out.writer.WriteHeader(status)
	}
}

// Write implements http.ResponseWriter. It fails with ErrClientGone.
func (out *Response) Write(p []byte) (int, error) {
	out.WriteHeader(http.StatusOK)
	if out.request.Method == http.MethodHead {
		return len(p), nil
	}
	out.extendDeadline()
	n, err := out.writer.Write(p)
	return n, out.count(int64(n), err)
}

// Flush sends what has been written so far. It fails with ErrClientGone.
func (out *Response) Flush() error {
	out.WriteHeader(http.StatusOK)
	out.extendDeadline()
	return out.count(0, http.NewResponseController(out.writer).Flush())
}

func (out *Response) extendDeadline() {
	// It fails only on a closed connection, and then so does the write.
	_ = http.NewResponseController(out.writer).SetWriteDeadline(time.Now().Add(out.server.options.WritePatience))
}

func (out *Response) count(n int64, err error) error {
	out.sent += n
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the file was cut short while it was open")
	case err != nil:
		return fmt.Errorf("%w: %w", ErrClientGone, err)
	}
	return nil
}

// AdmitDownload takes a further place for a body that is too long for a socket to hold, which its client can stall. It fails with ErrBusy.
func (out *Response) AdmitDownload(length int64) error {
	if length <= bufferSize {
		return nil
	}
	release, err := out.server.downloads.take(out.request.Context(), out.client())
	if err == nil {
		out.releases = append(out.releases, release)
	}
	return err
}

// SendFile sends the bytes from start up to end. The status waits for the first, so that a failure to read them is an error with a reason.
func (out *Response) SendFile(ctx context.Context, status int, contents storage.File, start, end int64) error {
	if file := duplicate(contents); file != nil {
		defer file.Close()
		return out.sendLocal(status, file, start, end)
	}
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for at := start; at < end; at += bufferSize {
		piece := buffer[:min(bufferSize, end-at)]
		if n, err := contents.ReadAt(ctx, piece, at); err != nil && (n < len(piece) || !errors.Is(err, io.EOF)) {
			return fmt.Errorf("at byte %d of %d: %w", at+int64(n), contents.Size(), err)
		}
		out.WriteHeader(status)
		if _, err := out.Write(piece); err != nil {
			return err
		}
	}
	out.WriteHeader(status)
	return nil
}

func (out *Response) sendLocal(status int, file *os.File, start, end int64) error {
	if _, err := file.Seek(start, io.SeekStart); err != nil {
		return err
	}
	out.WriteHeader(status)
	for at := start; at < end; at += localPieceSize {
		out.extendDeadline()
		if err := out.count(io.CopyN(out.writer, file, min(localPieceSize, end-at))); err != nil {
			return err
		}
	}
	return nil
}
