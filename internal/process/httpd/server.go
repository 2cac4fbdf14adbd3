// Package httpd is what every front end over HTTP needs: TLS, limits that keep one client from shutting
// out the others, logs, a health path and an orderly stop. It knows nothing of what is served.
package httpd

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// HealthPath answers 200 to anyone, and says nothing else.
const HealthPath = "/-/health"

const (
	maxHeaderBytes = 32 << 10
	headerPatience = 10 * time.Second
	idlePatience   = time.Minute

	// stopPatience is how long requests may go on once the server is asked to stop.
	stopPatience = 5 * time.Second
)

// Options are the settings of a Server. All but TLS and AccessLog must be set.
type Options struct {
	TLS *tls.Config

	// Downloads is how many large answers may be under way. Twice as many
	// requests may run, and four times as many connections may be open.
	Downloads int

	// WritePatience is how long a client may take over one piece of an answer.
	WritePatience time.Duration

	AccessLog *AccessLog
	Logger    *slog.Logger
}

// DownloadsWithin is a number of Downloads whose buffers take a sixteenth of the memory.
func DownloadsWithin(memory int64) int { return int(min(max(memory/(16*bufferSize), 64), 4096)) }

// A Handler is a front end.
type Handler interface {
	// Answer calls Admit once it knows who is asking, and before any costly work.
	// If it fails after the answer has begun, the connection is broken.
	Answer(*Response, *http.Request) error

	// Fail tells the client of an error that came before the answer began.
	Fail(*Response, *http.Request, error)
}

// A Server is an http.Handler, and can run itself on a listener.
type Server struct {
	options Options
	handler Handler

	connections         *connections
	requests, downloads *places
	refusals            *slog.Logger // bounded, since anyone can cause a line

	running sync.RWMutex // each request reads it
	stopped bool
}

// New returns a server, which keeps the number of its connections in open.
func New(handler Handler, options Options, open *atomic.Int64) *Server {
	return &Server{
		options: options, handler: handler, refusals: bounded(options.Logger),
		connections: newConnections(4*options.Downloads, open),
		requests:    newPlaces("requests", 2*options.Downloads), downloads: newPlaces("downloads", options.Downloads),
	}
}

// Serve answers on the listener until ctx ends. Requests that are still running
// a moment later are cut off. None is running when it returns.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		cutOff()
		s.running.Lock()
		defer s.running.Unlock()
		s.stopped = true
	}()
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return requests },
		ConnContext: s.connections.accept, ConnState: s.connections.changed,
		Handler: s, MaxHeaderBytes: maxHeaderBytes, ReadTimeout: headerPatience, IdleTimeout: idlePatience,
		ErrorLog: slog.NewLogLogger(s.refusals.Handler(), slog.LevelWarn),
	}
	if s.options.TLS != nil {
		listener = tls.NewListener(listener, s.options.TLS)
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	if server.Shutdown(grace) != nil {
		s.options.Logger.Warn("requests are still running, and will fail")
		return server.Close()
	}
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.running.RLock()
	defer s.running.RUnlock()
	if s.stopped {
		panic(http.ErrAbortHandler)
	}
	out := &Response{Path: r.URL.Path, writer: w, request: r, server: s, arrived: time.Now()}
	defer out.leave()
	if r.URL.Path == HealthPath && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		_, _ = out.Write([]byte("ok\n")) // nobody is left to tell
		return
	}
	err := s.handler.Answer(out, r)
	isCutShort := err != nil && out.Begun()
	if err != nil && !isCutShort {
		s.handler.Fail(out, r, err)
	}
	s.log(out, err)
	if isCutShort {
		panic(http.ErrAbortHandler) // nothing else tells the client that the body is not whole
	}
}
