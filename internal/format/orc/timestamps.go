package orc

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // a writer's zone must not depend on the files of this host

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// A clock turns a stripe's seconds, which count from the start of 2015 in the
// writer's zone, into the time that the writer's wall clock showed.
type clock struct {
	zone  *time.Location
	epoch int64

	// Java knows no zone's history before 1900, and uses today's standard offset.
	earlyEnd, earlyOffset int64

	start, end, offset int64 // the last offset that was looked up, and when it holds
}

func newClock(zoneName string, byJava bool) (*clock, error) {
	zone, err := loadZone(zoneName)
	if err != nil {
		return nil, err
	}
	c := &clock{zone: zone, epoch: time.Date(2015, 1, 1, 0, 0, 0, 0, zone).Unix(), earlyEnd: math.MinInt64}
	if byJava {
		_, january := time.Date(2037, time.January, 1, 0, 0, 0, 0, zone).Zone()
		_, july := time.Date(2037, time.July, 1, 0, 0, 0, 0, zone).Zone()
		c.earlyEnd, c.earlyOffset = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), int64(min(january, july))
	}
	return c, nil
}

func isUTC(zoneName string) bool {
	name := strings.TrimPrefix(zoneName, "Etc/")
	return name == "" || name == "UTC" || name == "GMT"
}

func loadZone(name string) (*time.Location, error) {
	if isUTC(name) {
		return time.UTC, nil
	}
	if at, err := time.Parse("-07:00", strings.TrimPrefix(name, "GMT")); err == nil {
		_, offset := at.Zone()
		return time.FixedZone(name, offset), nil
	}
	if zone, err := time.LoadLocation(name); err == nil && name != "Local" {
		return zone, nil
	}
	return nil, fault.Unsupported("it was written in the unknown time zone %q", name)
}

func (c *clock) offsetAt(seconds int64) int64 {
	if seconds < c.earlyEnd {
		return c.earlyOffset
	}
	if seconds < c.start || seconds >= c.end {
		at := time.Unix(seconds, 0).In(c.zone)
		_, offset := at.Zone()
		start, end := at.ZoneBounds()
		c.offset, c.start, c.end = int64(offset), start.Unix(), end.Unix()
		if start.IsZero() {
			c.start = math.MinInt64
		}
		if end.IsZero() {
			c.end = math.MaxInt64
		}
	}
	return c.offset
}

// zeros holds the factor for each count of trailing zeros that a writer took off the nanoseconds.
var zeros = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func (r *reader) timestamps() (valueDecoder, error) {
	zoneName := r.cursor.layout.zone
	if r.node.kind == kindInstant {
		zoneName = "UTC"
	}
	clock, err := newClock(zoneName, r.cursor.file.byJava)
	if err != nil {
		return nil, err
	}
	secondsIn := indexed(r, r.integers(streamData, signed))
	nanosIn := indexed(r, r.integers(streamSecondary, unsigned))
	kind := r.node.field.Type.Kind
	var fractions []int64
	return func(ctx context.Context, v *column.Vector, count int) (err error) {
		if v.Ints, err = secondsIn.read(ctx, v.Ints, count); err != nil {
			return err
		}
		if fractions, err = nanosIn.read(ctx, fractions, count); err != nil {
			return err
		}
		for i, stored := range v.Ints {
			// Arrow gives a time before 1970 a negative fraction.
			seconds, nanos := stored+clock.epoch, fractions[i]>>3*zeros[fractions[i]&7]
			if seconds < 0 && nanos >= 1e6 { // writers round the milliseconds toward zero
				seconds--
			}
			var ok bool
			if v.Ints[i], ok = ticks(kind, seconds+clock.offsetAt(seconds), nanos); !ok {
				return fmt.Errorf("%d seconds and %d nanoseconds are beyond the range of %s", seconds, nanos, kind)
			}
		}
		return nil
	}, nil
}

func ticks(kind schema.Kind, seconds, nanos int64) (int64, bool) {
	perSecond, fraction, limit := int64(1e6), schema.FloorDiv(nanos, 1000), int64(math.MaxInt64/1_000_000)
	if kind.TicksPerSecond() == 1e9 {
		perSecond, fraction, limit = 1e9, nanos, math.MaxInt64/1_000_000_000
	}
	if seconds < 0 && fraction > 0 {
		seconds, fraction = seconds+1, fraction-perSecond
	}
	whole := seconds * perSecond
	sum := whole + fraction
	inRange := -limit <= seconds && seconds <= limit && -1e9 < nanos && nanos < 1e9
	overflowed := (sum < whole) != (fraction < 0)
	return sum, inRange && !overflowed
}
