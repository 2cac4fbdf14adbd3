package snapshotview

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
)

func TestAnInterruptedReadLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proceed, failure := make(chan struct{}), errors.New("a corrupt page")
		p := newPipe(t.Context(), func(_ context.Context, w io.Writer) error {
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
		p := newPipe(context.Background(), func(_ context.Context, w io.Writer) (err error) {
			for err == nil {
				_, err = io.WriteString(w, "row\n")
			}
			return err
		})
		must(p.Read(t.Context(), make([]byte, 1)))
		check(t, p.Close())
	})
}
