package text

import (
	"time"

	"icebergfs/internal/schema"
)

// A calendar writes dates. It remembers the last, which the next row mostly shares.
type calendar struct {
	days int64
	text []byte
}

// appendDate writes a year beyond 0 to 9999 with a sign, as ISO 8601 does.
func (c *calendar) appendDate(dst []byte, days int64) []byte {
	if c.text == nil || days != c.days {
		year, month, day := time.Unix(days*schema.SecondsPerDay, 0).UTC().Date()
		c.days, c.text = days, c.text[:0]
		if year < 0 {
			c.text, year = append(c.text, '-'), -year
		} else if year > 9999 {
			c.text = append(c.text, '+')
		}
		if year > 9999 {
			c.text = appendUint(c.text, uint64(year/1e4))
		}
		d := eightDigits(uint64(year%1e4*1e4+int(month)*100+day)) + eightZeros
		c.text = append(c.text, byte(d), byte(d>>8), byte(d>>16), byte(d>>24), '-', byte(d>>32), byte(d>>40), '-', byte(d>>48), byte(d>>56))
	}
	return append(dst, c.text...)
}

// appendTimestamp writes every digit of the kind's precision, so that texts sort as times do.
func (c *calendar) appendTimestamp(dst []byte, ticks int64, kind schema.Kind) []byte {
	const microsPerDay = schema.SecondsPerDay * 1e6
	micros, inNanos := ticks, kind.TicksPerSecond() == 1e9
	if inNanos {
		micros = schema.FloorDiv(ticks, 1000)
	}
	days := schema.FloorDiv(micros, microsPerDay)
	dst = appendTime(append(c.appendDate(dst, days), 'T'), micros-days*microsPerDay)
	if inNanos {
		dst = appendPadded(dst, uint64(ticks-micros*1000), 3)
	}
	if kind.HasZone() {
		dst = append(dst, "+00:00"...)
	}
	return dst
}

// appendTime writes a time of day. One outside the day, which no writer should
// store, keeps its sign and all its hours instead of passing for another.
func appendTime(dst []byte, micros int64) []byte {
	n := uint64(micros)
	if micros < 0 {
		dst, n = append(dst, '-'), -n
	}
	seconds := n / 1e6
	hours := seconds / 3600
	if hours > 99 {
		dst, hours = appendUint(dst, hours/100), hours%100
	}
	d := eightDigits(hours*1e4+seconds/60%60*100+seconds%60) + eightZeros
	dst = append(dst, byte(d>>16), byte(d>>24), ':', byte(d>>32), byte(d>>40), ':', byte(d>>48), byte(d>>56), '.')
	return appendPadded(dst, n%1e6, 6)
}
