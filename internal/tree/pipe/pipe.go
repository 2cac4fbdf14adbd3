// Package pipe turns a function that writes into a stream that a slow reader can take at its own pace.
package pipe

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/funnel"
)

const (
	// While anyone wants memory, a writer is parked if its reader has taken nothing
	// for pauseUnderPressure, or is too slow to take a chunk in slowUnderPressure.
	pauseUnderPressure = 100 * time.Millisecond
	slowUnderPressure  = 2 * time.Second

	// pauseAtRest is how long a writer waits for its reader otherwise.
	pauseAtRest = 10 * time.Second

	// A stream may last for hours, so it takes turns with work that wants its memory. A turn
	// is at least shortestTurn, and turnPerStart times what the writer took to get going.
	shortestTurn, turnPerStart = 5 * time.Second, 4
)

// errPaused makes a writer return, and so give back what it had read ahead.
var errPaused = errors.New("the reader has paused")

// A Pipe hands what a goroutine writes to one reader. Unlike io.Pipe's, a Read
// can be interrupted and loses nothing.
//
// A reader such as less may pause for hours. Its writer is then parked: Write
// fails with errPaused, having said how much was taken. When the reader comes
// back the writer is called again, and must go on from that byte.
type Pipe struct {
	writing context.Context
	stop    context.CancelFunc
	env     funnel.Env

	// Of the writer's current call. turnEnds is zero until it has written.
	called, turnEnds time.Time

	// The writer lends a chunk and sleeps until it is used up, so most Reads wake nobody.
	mu   sync.Mutex
	lent []byte // what is left of the chunk

	filled, drained signal
	wanted          signal        // is raised while a Read waits
	ended           chan struct{} // closed when the writer has ended
	err             error         // the writer's, set before that
}

// A signal holds at most one token.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) lower() {
	select {
	case <-s:
	default:
	}
}

// New starts write, which runs until it ends, the Pipe is closed or lifetime is over.
func New(lifetime context.Context, env funnel.Env, write func(context.Context, io.Writer) error) *Pipe {
	p := &Pipe{env: env, filled: make(signal, 1), drained: make(signal, 1), wanted: make(signal, 1), ended: make(chan struct{})}
	p.writing, p.stop = context.WithCancel(lifetime)
	go func() {
		defer close(p.ended)
		defer fault.Recover(&p.err)
		for {
			p.called, p.turnEnds = time.Now(), time.Time{}
			p.err = write(p.writing, p)
			if !errors.Is(p.err, errPaused) {
				return
			}
			env.Metrics.Counter(metrics.StreamsParked).Add(1)
			select {
			case <-p.wanted:
			case <-p.writing.Done():
			}
		}
	}()
	return p
}

func (p *Pipe) Write(chunk []byte) (int, error) {
	if now := time.Now(); p.turnEnds.IsZero() {
		p.turnEnds = now.Add(max(shortestTurn, turnPerStart*now.Sub(p.called)))
	} else if now.After(p.turnEnds) && p.env.Cache.Wanted() {
		return 0, errPaused
	}
	p.lend(chunk)
	p.filled.raise()
	err := p.awaitReader(len(chunk))
	return len(chunk) - len(p.lend(nil)), err
}

// lend returns what was left of the chunk before.
func (p *Pipe) lend(chunk []byte) (left []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	left, p.lent = p.lent, chunk
	return left
}

func (p *Pipe) left() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.lent)
}

func (p *Pipe) awaitReader(left int) error {
	start, check := time.Now(), time.NewTicker(pauseUnderPressure)
	defer check.Stop()
	for lastRead := start; p.left() > 0; {
		select {
		case <-p.drained:
		case now := <-check.C:
			if remaining := p.left(); remaining < left {
				left, lastRead = remaining, now
			}
			paused := now.Sub(lastRead)
			isIdle := paused >= pauseUnderPressure || now.Sub(start) >= slowUnderPressure
			if paused >= pauseAtRest || isIdle && p.env.Cache.Wanted() {
				return errPaused
			}
		case <-p.writing.Done():
			return p.writing.Err()
		}
	}
	return nil
}

// Read implements vfs.StreamReader.
func (p *Pipe) Read(ctx context.Context, buffer []byte) (int, error) {
	defer p.wanted.lower() // only a Read that is still waiting may wake a parked writer
	for p.writing.Err() == nil {
		if n := p.take(buffer); n > 0 || len(buffer) == 0 {
			return n, nil
		}
		p.wanted.raise()
		select {
		case <-p.filled:
		case <-p.ended:
			return 0, cmp.Or(p.err, io.EOF)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return 0, p.writing.Err()
}

func (p *Pipe) take(buffer []byte) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := copy(buffer, p.lent)
	if p.lent = p.lent[n:]; n > 0 && len(p.lent) == 0 {
		p.drained.raise()
	}
	return n
}

// Close stops the writer.
func (p *Pipe) Close() error {
	p.stop()
	return nil
}
