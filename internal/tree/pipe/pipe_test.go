package pipe

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/funnel"
)

func TestAnInterruptedReadLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proceed, failure := make(chan struct{}), errors.New("a corrupt page")
		p := New(t.Context(), funnel.Env{}, func(_ context.Context, w io.Writer) error {
			<-proceed
			_, _ = io.WriteString(w, "abc")
			return failure
		})
		defer p.Close()
		interrupted, interrupt := context.WithCancel(t.Context())
		interrupt()
		buffer := make([]byte, 2)
		if _, err := p.Read(interrupted, buffer); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		close(proceed)
		for _, want := range []string{"ab", "c", "", ""} {
			if n, err := p.Read(t.Context(), buffer); string(buffer[:n]) != want || errors.Is(err, failure) != (want == "") {
				t.Fatalf("got %q, %v; want %q", buffer[:n], err, want)
			}
		}
	})
}

// The bubble fails the test if the writer is left running.
func TestClosingStopsTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(context.Background(), funnel.Env{}, func(_ context.Context, w io.Writer) (err error) {
			for err == nil {
				_, err = io.WriteString(w, "row\n")
			}
			return err
		})
		_, err := p.Read(t.Context(), make([]byte, 1))
		if err := errors.Join(err, p.Close()); err != nil {
			t.Fatal(err)
		}
	})
}

// A contested cache is one whose memory someone is waiting for.
type contested struct {
	memo.Cache
	wanted bool
}

func (c contested) Wanted() bool { return c.wanted }

func TestAPausedReaderParksItsWriter(t *testing.T) {
	for wanted, pause := range map[bool]time.Duration{true: pauseUnderPressure, false: pauseAtRest} {
		synctest.Test(t, func(t *testing.T) {
			left, env := "abcdef", funnel.Env{Cache: contested{wanted: wanted}, Metrics: new(metrics.Set)}
			p := New(t.Context(), env, func(_ context.Context, w io.Writer) error {
				n, err := io.WriteString(w, left)
				left = left[n:]
				return err
			})
			defer p.Close()
			buffer, parked := make([]byte, 2), env.Metrics.Counter(metrics.StreamsParked)
			for i, want := range []string{"ab", "cd", "ef"} {
				if n, err := p.Read(t.Context(), buffer); string(buffer[:n]) != want || parked.Load() != int64(i) {
					t.Fatalf("got %q, %v, having parked %d times", buffer[:n], err, parked.Load())
				}
				time.Sleep(3 * pause)
			}
		})
	}
}

func TestABusyStreamTakesTurns(t *testing.T) {
	for wanted, want := range map[bool]int{true: 3, false: 1} {
		synctest.Test(t, func(t *testing.T) {
			turns, env := 0, funnel.Env{Cache: contested{wanted: wanted}, Metrics: new(metrics.Set)}
			p := New(t.Context(), env, func(_ context.Context, w io.Writer) (err error) {
				for turns++; err == nil; {
					_, err = io.WriteString(w, "a")
				}
				return err
			})
			defer p.Close()
			for end := time.Now().Add(shortestTurn * 5 / 2); time.Now().Before(end); time.Sleep(pauseUnderPressure / 2) {
				if n, err := p.Read(t.Context(), make([]byte, 1)); n != 1 {
					t.Fatal(err)
				}
			}
			if synctest.Wait(); turns != want {
				t.Errorf("wanted: %t, with %d turns", wanted, turns)
			}
		})
	}
}
