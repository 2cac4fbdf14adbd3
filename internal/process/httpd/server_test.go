package httpd

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// zeros is a file that says when it is closed.
type zeros struct{ closed chan struct{} }

func (zeros) Size() int64                                              { return 1 << 40 }
func (zeros) ReadAt(_ context.Context, p []byte, _ int64) (int, error) { return len(p), nil }

func (z zeros) Close() error {
	z.closed <- struct{}{}
	return nil
}

// A site answers /KEY/N with N bytes, and refuses the key "wrong".
type site struct {
	t       *testing.T
	address string
	logFile string
	open    atomic.Int64
	zeros
}

func (s *site) Answer(out *Response, r *http.Request) error {
	key, length, _ := strings.Cut(r.URL.Path[1:], "/")
	if key == "wrong" {
		return errors.New("no such key")
	}
	out.Key = key
	n := must(strconv.ParseInt(length, 10, 64))
	if err := out.Admit(); err != nil {
		return err
	}
	if err := out.AdmitDownload(n); err != nil {
		return err
	}
	defer s.Close()
	return out.SendFile(r.Context(), http.StatusOK, s.zeros, 0, n)
}

func (*site) Fail(out *Response, _ *http.Request, err error) {
	if errors.Is(err, ErrBusy) {
		out.WriteHeader(http.StatusServiceUnavailable)
	}
	out.WriteHeader(http.StatusForbidden)
}

func start(t *testing.T, options Options) *site {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &site{t: t, address: listener.Addr().String(), logFile: filepath.Join(t.TempDir(), "log"), zeros: zeros{make(chan struct{}, 100)}}
	log := must(os.Create(s.logFile))
	options.Downloads, options.Logger = 8, slog.New(slog.NewTextHandler(log, nil))
	if options.WritePatience == 0 {
		options.WritePatience = time.Minute
	}
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context())) // after the clients have gone
	running.Go(func() { must(0, New(s, options, &s.open).Serve(ctx, listener)) })
	t.Cleanup(func() {
		stop()
		running.Wait()
		log.Close()
	})
	return s
}

func (s *site) dial(text string) net.Conn {
	conn := must(net.Dial("tcp", s.address))
	s.t.Cleanup(func() { conn.Close() })
	must(fmt.Fprint(conn, text))
	return conn
}

// begin returns the status of a request on a new connection, and reads no further.
func (s *site) begin(path string, headers ...string) (int, net.Conn) {
	conn := s.dial("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n" + strings.Join(headers, "") + "\r\n")
	return must(strconv.Atoi(strings.Fields(must(bufio.NewReader(conn).ReadString('\n')))[1])), conn
}

func (s *site) expect(path string, want int, headers ...string) {
	s.t.Helper()
	if got, _ := s.begin(path, headers...); got != want {
		s.t.Errorf("%s got %d, want %d", path, got, want)
	}
}

const huge = "/1000000000000"

func TestIdleConnectionsMakeWay(t *testing.T) {
	t.Parallel()
	s := start(t, Options{})
	_, download := s.begin("/a" + huge)
	first := s.dial("")
	for i := range 100 {
		s.dial([]string{"", "GET / HTT", "GET /wrong/1 HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"}[i%3])
	}
	s.expect("/b/1", http.StatusOK)
	if _, err := first.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || s.open.Load() > 32 {
		t.Errorf("the oldest connection got %v, and %d are open", err, s.open.Load())
	}
	if _, err := io.CopyN(io.Discard, download, 32<<20); err != nil {
		t.Errorf("the download got %v", err)
	}
}

func TestStalledDownloadsLeaveRoom(t *testing.T) {
	t.Parallel()
	s := start(t, Options{})
	_, first := s.begin("/a" + huge)
	for range 5 {
		s.expect("/a"+huge, http.StatusOK)
	}
	s.expect("/a"+huge, http.StatusServiceUnavailable)
	s.expect("/b"+huge, http.StatusOK)
	s.expect("/c"+huge, http.StatusOK)
	s.expect("/d"+huge, http.StatusServiceUnavailable)
	s.expect("/a/1000", http.StatusOK)
	s.expect(HealthPath, http.StatusOK)
	<-s.closed // the small one's
	first.Close()
	<-s.closed
	s.expect("/d"+huge, http.StatusOK)
}

func TestLimitsOnWritesAndHeaders(t *testing.T) {
	t.Parallel()
	s := start(t, Options{WritePatience: 50 * time.Millisecond})
	s.dial("GET /a" + huge + " HTTP/1.1\r\nHost: localhost\r\n\r\n")
	<-s.closed
	s.expect("/a/1", http.StatusRequestHeaderFieldsTooLarge, "X-Padding: "+strings.Repeat("x", maxHeaderBytes+5000)+"\r\n")
}

func TestTheLogs(t *testing.T) {
	t.Parallel()
	name := filepath.Join(t.TempDir(), "access")
	access := must(OpenAccessLog(name))
	t.Cleanup(func() { access.Close() })
	s := start(t, Options{AccessLog: access})
	s.expect("/a/7?Signature=hush", http.StatusOK)
	must(0, os.Rename(name, name+".1"))
	began := time.Now()
	for range 50 {
		s.expect("/wrong/%0A", http.StatusForbidden)
	}

	var line accessLine
	first := must(os.ReadFile(name + ".1"))
	must(0, json.Unmarshal(first, &line))
	if line.Key != "a" || line.Path != "/a/7" || line.Status != http.StatusOK || line.Bytes != 7 || strings.Contains(string(first), "hush") {
		t.Errorf("got %s", first)
	}
	if rest := string(must(os.ReadFile(name))); strings.Count(rest, "\n") != 50 || strings.Count(rest, `"status":403`) != 50 {
		t.Errorf("after the log was moved, got %s", rest)
	}
	log := string(must(os.ReadFile(s.logFile)))
	if n := strings.Count(log, "\n"); n < 10 || n > 11+int(time.Since(began).Seconds()) || strings.Count(log, `reason="no such key"`) != n {
		t.Errorf("50 refusals left %s", log)
	}
}
