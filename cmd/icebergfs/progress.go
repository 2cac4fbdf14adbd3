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

// withProgress shows on a terminal how much has been read and written, once the work
// proves long. It stops at the first byte if the output may end up on that terminal too.
func withProgress(stdout, stderr io.Writer, read func() int64) (out io.Writer, stop func()) {
	if !isTerminal(stderr) {
		return stdout, func() {}
	}
	p := startProgress(stdout, stderr, isPipe(stdout) || isTerminal(stdout), read)
	return p, p.stop
}

func startProgress(out, terminal io.Writer, piped bool, read func() int64) *progress {
	p := &progress{out: out, piped: piped}
	p.stop = drawProgress(terminal, func(elapsed time.Duration) string {
		written := float64(p.written.Load())
		return fmt.Sprintf("%s read, %s written in %s, %s/s", humanize.IBytes(uint64(read())),
			humanize.IBytes(uint64(written)), elapsed.Truncate(time.Second), humanize.IBytes(uint64(written/elapsed.Seconds())))
	})
	return p
}

type progress struct {
	out     io.Writer
	piped   bool
	written atomic.Int64
	stop    func()
}

func (p *progress) Write(data []byte) (int, error) {
	if p.piped {
		p.stop()
	}
	n, err := p.out.Write(data)
	p.written.Add(int64(n))
	return n, err
}

// showProgress is drawProgress if stderr is a terminal, and else does nothing.
func showProgress(stderr io.Writer, line func(elapsed time.Duration) string) (stop func()) {
	if !isTerminal(stderr) {
		return func() {}
	}
	return drawProgress(stderr, line)
}

// timeLeft is the end of a line of progress, such as ", 31s left".
func timeLeft(done, all int64, elapsed time.Duration) string {
	if done <= 0 {
		return ""
	}
	left := time.Duration(float64(elapsed) * float64(all-done) / float64(done))
	return fmt.Sprintf(", %s left", left.Round(time.Second))
}

// drawProgress keeps a line up to date on a terminal, once the work proves long. stop erases it.
func drawProgress(terminal io.Writer, line func(elapsed time.Duration) string) (stop func()) {
	var drawing sync.WaitGroup
	start, done := time.Now(), make(chan struct{})
	drawing.Go(func() {
		for pause := progressDelay; ; pause = progressInterval {
			select {
			case <-done:
				if pause != progressDelay {
					fmt.Fprint(terminal, eraseLine)
				}
				return
			case <-time.After(pause):
				fmt.Fprint(terminal, eraseLine, line(time.Since(start)))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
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
