package httpd

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// connections keeps their number within a bound, and never makes a new one wait. It closes the one that has gone
// longest with no admitted request, be it silent, idle or without a key. Fewer requests than connections can run, so there is one.
type connections struct {
	most  int
	gauge *atomic.Int64

	mu    sync.Mutex
	open  map[net.Conn]*list.Element // its place in spare, if it is still there
	spare list.List                  // of the open ones that have no admitted request, the oldest first
}

func newConnections(most int, gauge *atomic.Int64) *connections {
	return &connections{most: most, gauge: gauge, open: map[net.Conn]*list.Element{}}
}

type connectionKey struct{}

func (c *connections) accept(ctx context.Context, conn net.Conn) context.Context {
	limitUnsent(bare(conn))
	c.mu.Lock()
	defer c.mu.Unlock()
	if oldest := c.spare.Front(); len(c.open) >= c.most && oldest != nil {
		evicted := oldest.Value.(net.Conn)
		c.forget(evicted)
		go bare(evicted).Close() // which waits for a write to give up
	}
	c.open[conn] = c.spare.PushBack(conn)
	c.gauge.Add(1)
	return context.WithValue(ctx, connectionKey{}, conn)
}

func bare(conn net.Conn) net.Conn {
	if encrypted, ok := conn.(*tls.Conn); ok {
		return encrypted.NetConn()
	}
	return conn
}

func (c *connections) changed(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.forget(conn)
	}
}

func (c *connections) forget(conn net.Conn) {
	if place, ok := c.open[conn]; ok {
		c.spare.Remove(place)
		delete(c.open, conn)
		c.gauge.Add(-1)
	}
}

// protect keeps a request's connection open until release is called.
func (c *connections) protect(r *http.Request) (release func()) {
	conn, _ := r.Context().Value(connectionKey{}).(net.Conn)
	c.mu.Lock()
	defer c.mu.Unlock()
	if place, ok := c.open[conn]; ok {
		c.spare.Remove(place)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if _, ok := c.open[conn]; ok {
			c.open[conn] = c.spare.PushBack(conn)
		}
	}
}
