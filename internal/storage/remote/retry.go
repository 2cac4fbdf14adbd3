package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/base/retry"
	"icebergfs/internal/storage"
)

// firstPatience is how long a server may be silent. It doubles with each
// stall, so a slow server is reached in the end.
const firstPatience = 3 * time.Second

// A Retrier repeats requests that fail or stall. Backends that it wraps share
// its knowledge of whether their kind of server has ever answered.
type Retrier struct {
	retries  *atomic.Int64
	answered atomic.Bool
}

// NewRetrier returns a Retrier that counts its retries.
func NewRetrier(counters *metrics.Set) *Retrier {
	return &Retrier{retries: counters.Counter(metrics.StorageRetries)}
}

// Wrap adds retries to a backend. A body that breaks off is resumed where it
// stopped, and only from the same version.
func (r *Retrier) Wrap(backend Backend) Backend { return retrying{backend, r} }

type retrying struct {
	Backend
	*Retrier
}

func (r retrying) Stat(ctx context.Context, uri string) (entry storage.Entry, err error) {
	e := r.begin(ctx, uri)
	defer e.end()
	err = e.repeat(func(ctx context.Context) (err error) {
		entry, err = r.Backend.Stat(ctx, uri)
		return err
	})
	return entry, err
}

func (r retrying) List(ctx context.Context, listing Listing) (entries []storage.Entry, next string, err error) {
	e := r.begin(ctx, listing.URI)
	defer e.end()
	err = e.repeat(func(ctx context.Context) (err error) {
		entries, next, err = r.Backend.List(ctx, listing)
		return err
	})
	return entries, next, err
}

func (r retrying) Get(ctx context.Context, request Request) (*Response, error) {
	body := &resumingBody{effort: r.begin(ctx, request.URI), backend: r.Backend}
	response, err := body.get(request)
	if err != nil {
		body.end()
		return nil, err
	}
	body.rest = Request{URI: request.URI, Offset: response.Start, Length: response.End - response.Start, Size: response.Size, Version: response.Version}
	response.Body = body
	return response, nil
}

// An effort is the attempts at one request.
type effort struct {
	*Retrier
	ctx context.Context
	uri string

	failures retry.Failures
	patience time.Duration

	// The present attempt.
	attempt  context.Context
	cancel   context.CancelFunc
	watchdog *time.Timer
}

func (r *Retrier) begin(ctx context.Context, uri string) *effort {
	return &effort{Retrier: r, ctx: ctx, uri: uri, patience: firstPatience}
}

func (e *effort) end() { e.cancel() }

func (e *effort) repeat(try func(context.Context) error) error {
	for {
		e.attempt, e.cancel = context.WithCancel(e.ctx)
		e.watchdog = time.AfterFunc(e.patience, e.cancel)
		err := try(e.attempt)
		e.watchdog.Stop()
		if err == nil {
			e.answered.Store(true)
			return nil
		}
		if err := e.backOff(err); err != nil {
			return err
		}
	}
}

// backOff ends a failed attempt and waits for the next. It returns an error if
// there is to be none.
func (e *effort) backOff(err error) error {
	stalled := e.attempt.Err() != nil
	e.cancel()
	if stalled {
		err = fault.Transient("%s: the server sent nothing for %v", e.uri, e.patience)
		e.patience = min(2*e.patience, retry.GiveUpAfter)
	}
	policy := retry.Policy{Counter: e.retries}
	if !e.answered.Load() { // the address is most likely wrong
		policy.UnreachableAttempts = 1
	}
	return policy.Pause(e.ctx, &e.failures, err)
}

// A resumingBody gives all of its bytes or an error that is not io.EOF.
type resumingBody struct {
	*effort
	backend Backend
	body    io.ReadCloser
	rest    Request
	gained  int // bytes since the effort last started afresh
	err     error
}

func (b *resumingBody) get(request Request) (response *Response, err error) {
	err = b.repeat(func(ctx context.Context) (err error) {
		if response, err = b.backend.Get(ctx, request); err == nil {
			b.body = response.Body
		}
		return err
	})
	return response, err
}

func (b *resumingBody) Read(p []byte) (n int, err error) {
	for n == 0 && b.err == nil {
		if b.rest.Length == 0 {
			return 0, io.EOF
		}
		if len(p) == 0 {
			return 0, nil
		}
		b.watchdog.Reset(b.patience)
		n, err = b.body.Read(p[:min(int64(len(p)), b.rest.Length)])
		b.watchdog.Stop()
		b.rest.Offset += int64(n)
		b.rest.Length -= int64(n)
		// Only a whole block counts as progress, or a server that sends a byte each time would be tried for ever.
		if b.gained += n; b.gained >= BlockSize {
			b.gained, b.failures = 0, retry.Failures{}
		}
		if err != nil && b.rest.Length > 0 {
			b.err = b.resume(err)
		}
	}
	return n, b.err
}

func (b *resumingBody) resume(cause error) error {
	b.body.Close()
	if !errors.Is(cause, fault.ErrTransient) && !errors.Is(cause, fs.ErrPermission) {
		cause = fault.Transient("%s: the transfer broke off at byte %d: %v", b.uri, b.rest.Offset, cause)
	}
	if err := b.backOff(cause); err != nil {
		return err
	}
	_, err := b.get(b.rest)
	return err
}

func (b *resumingBody) Close() error {
	defer b.end()
	return b.body.Close()
}
