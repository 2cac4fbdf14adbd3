package httpd

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// maxLogged bounds each text that a client chooses.
const maxLogged = 4200

// log leaves out the query, since a presigned one is a credential.
func (s *Server) log(out *Response, err error) {
	r := out.request
	line := accessLine{
		Time: out.arrived.UTC(), Client: r.RemoteAddr, Key: out.Key, Method: clip(r.Method), Operation: out.Operation, Path: clip(out.Path),
		Range: clip(r.Header.Get("Range")), Snapshot: out.Snapshot, Status: out.status, Bytes: out.sent,
		Seconds: time.Since(out.arrived).Round(time.Microsecond).Seconds(),
	}
	if err != nil {
		line.Error = clip(err.Error())
	}
	s.options.Logger.Debug("request", "method", line.Method, "path", line.Path, "range", line.Range, "client", line.Client, "bytes", line.Bytes, "error", err)
	if len(out.releases) == 0 && err != nil || out.status == http.StatusForbidden || out.status == http.StatusServiceUnavailable {
		s.refusals.Warn("refused", "client", line.Client, "key", line.Key, "method", line.Method, "path", line.Path, "status", line.Status, "reason", line.Error)
	}
	if s.options.AccessLog != nil {
		if err := s.options.AccessLog.write(line); err != nil {
			s.refusals.Error("--access-log has lost a line", "error", err)
		}
	}
}

func clip(text string) string { return text[:min(len(text), maxLogged)] }

// bounded returns a logger that writes ten lines at once, and then one a second. A line says how many were left out before it.
func bounded(log *slog.Logger) *slog.Logger {
	return slog.New(&boundedHandler{Handler: log.Handler(), limit: rate.NewLimiter(1, 10)})
}

type boundedHandler struct {
	slog.Handler
	limit   *rate.Limiter
	leftOut atomic.Int64
}

func (h *boundedHandler) Handle(ctx context.Context, record slog.Record) error {
	if !h.limit.Allow() {
		h.leftOut.Add(1)
		return nil
	}
	if n := h.leftOut.Swap(0); n > 0 {
		record.AddAttrs(slog.Int64("lines_left_out", n))
	}
	return h.Handler.Handle(ctx, record)
}
