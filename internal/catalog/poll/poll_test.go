package poll

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"icebergfs/internal/base/fault"
)

func TestValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failure error
		var delay time.Duration
		v := New(t.Context(), func(_ context.Context, previous int) (int, error) {
			time.Sleep(delay)
			return previous + 1, failure
		})
		expect := func(what string, want int, wantErr error) {
			t.Helper()
			got, err := v.Get(t.Context(), 10*time.Second)
			if synctest.Wait(); !errors.Is(err, wantErr) || err == nil && got != want {
				t.Fatalf("%s: got %d, %v; want %d, %v", what, got, err, want, wantErr)
			}
		}
		expect("the first answer", 1, nil)
		expect("a fresh answer is not asked for again", 1, nil)
		time.Sleep(time.Minute)
		expect("an old one is", 2, nil)

		failure = fault.Transient("down")
		time.Sleep(time.Minute)
		expect("the last answer serves while the catalog is down", 2, nil)
		if age := time.Since(v.Status().Good); age != time.Minute {
			t.Errorf("its age is %v", age)
		}

		failure, delay = nil, time.Second
		expect("a catalog that has just failed is not asked again", 2, nil)
		time.Sleep(24 * time.Hour)
		expect("the first look after an outage waits for the new answer", 3, nil)

		failure = fault.Corrupt("damaged")
		time.Sleep(time.Minute)
		expect("any other failure is not hidden", 0, fault.ErrCorrupt)

		failure = fault.Transient("down")
		time.Sleep(time.Minute)
		expect("not even by an outage after it", 0, fault.ErrCorrupt)

		failure = nil
		time.Sleep(time.Minute)
		expect("recovery", 4, nil)

		delay = time.Hour
		time.Sleep(time.Minute)
		began := time.Now()
		expect("a catalog that hangs", 4, nil)
		expect("is waited for once", 4, nil)
		if waited := time.Since(began); waited != patience {
			t.Errorf("waited %v", waited)
		}
		time.Sleep(delay - patience - time.Second)
		delay = 0
		expect("a later look waits again, and then asks anew, as that answer is an hour old", 6, nil)
	})
}
