package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	progressDelay    = time.Second
	progressInterval = 250 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// withProgress shows on a terminal how much has been written, once the work
// proves long. For a pipe it stops at the first byte, since the reader may then
// draw on the same terminal, as less does.
func withProgress(stdout, stderr io.Writer) (out io.Writer, stop func()) {
	if isTerminal(stdout) || !isTerminal(stderr) {
		return stdout, func() {}
	}
	p := startProgress(stdout, stderr, isPipe(stdout))
	return p, p.stop
}

func startProgress(out, terminal io.Writer, piped bool) *progress {
	p := &progress{out: out, terminal: terminal, piped: piped, done: make(chan struct{})}
	p.drawing.Go(p.draw)
	p.stop = sync.OnceFunc(func() {
		close(p.done)
		p.drawing.Wait()
	})
	return p
}

type progress struct {
	out, terminal io.Writer
	piped         bool
	written       atomic.Int64
	done          chan struct{}
	drawing       sync.WaitGroup
	stop          func()
}

func (p *progress) Write(data []byte) (int, error) {
	if p.piped {
		p.stop()
	}
	n, err := p.out.Write(data)
	p.written.Add(int64(n))
	return n, err
}

func (p *progress) draw() {
	start := time.Now()
	for pause := progressDelay; ; pause = progressInterval {
		select {
		case <-p.done:
			if pause != progressDelay {
				fmt.Fprint(p.terminal, eraseLine)
			}
			return
		case <-time.After(pause):
		}
		written, elapsed := uint64(p.written.Load()), time.Since(start)
		fmt.Fprintf(p.terminal, "%s%s written in %s, %s/s", eraseLine,
			humanize.IBytes(written), elapsed.Truncate(time.Second), humanize.IBytes(uint64(float64(written)/elapsed.Seconds())))
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func isPipe(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}
