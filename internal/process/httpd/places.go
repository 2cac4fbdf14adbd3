package httpd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// placePatience lets a burst pass, and still gives a prompt answer when places are held for long.
const placePatience = 300 * time.Millisecond

// ErrBusy is the failure to get a place. Its status is 503.
var ErrBusy = errors.New("the server is busy")

// A client is a key at an address.
type client struct{ key, host string }

// places bounds some kind of work. No client gets more than three quarters of what the others leave, so the next finds room.
type places struct {
	what string

	mu    sync.Mutex
	free  int
	held  map[client]int
	freed chan struct{} // closed when a place is given back; nil if nobody waits
}

func newPlaces(what string, count int) *places {
	return &places{what: what, free: count, held: map[client]int{}}
}

func (p *places) take(ctx context.Context, c client) (release func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, placePatience)
	defer cancel()
	for {
		freed := p.try(c)
		if freed == nil {
			return func() { p.giveBack(c) }, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: too many %s are under way; try again, with fewer at once", ErrBusy, p.what)
		}
	}
}

// try takes a place, or else returns what to wait for.
func (p *places) try(c client) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[c] < 3*p.free {
		p.held[c]++
		p.free--
		return nil
	}
	if p.freed == nil {
		p.freed = make(chan struct{})
	}
	return p.freed
}

func (p *places) giveBack(c client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free++
	p.held[c]--
	if p.held[c] == 0 {
		delete(p.held, c)
	}
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}
