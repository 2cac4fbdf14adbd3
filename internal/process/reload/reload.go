// Package reload keeps a setting up with the files that it is read from.
package reload

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

// period is how often the files are read. Their times and sizes could miss a change, and they are small.
const period = 250 * time.Millisecond

// Watch parses the files now, and again whenever they change, until ctx ends. It returns a function that gives the
// last good value. A later failure is logged, once, under the name of the flag.
func Watch[T any](ctx context.Context, log *slog.Logger, flag string, files []string, parse func(texts [][]byte) (T, error)) (func() T, error) {
	var latest atomic.Pointer[T]
	accept := func(texts [][]byte, err error) error {
		if err != nil {
			return err
		}
		value, err := parse(texts)
		if err == nil {
			latest.Store(&value)
		}
		return err
	}
	seen, err := readAll(files)
	if err := accept(seen, err); err != nil {
		return nil, err
	}
	go func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			texts, err := readAll(files)
			if slices.EqualFunc(texts, seen, bytes.Equal) {
				continue
			}
			seen = texts
			if err := accept(texts, err); err != nil {
				log.Error(flag+" has changed and cannot be used, so the old settings stay", "error", err)
			} else {
				log.Info(flag + " has been read again")
			}
		}
	}()
	return func() T { return *latest.Load() }, nil
}

func readAll(files []string) (texts [][]byte, _ error) {
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}
