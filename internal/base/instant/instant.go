// Package instant reads the dates and times that people type in paths.
package instant

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"icebergfs/internal/base/pasted"
)

// A Unit is the smallest part that a text spells out.
type Unit uint8

// The units, from coarse to fine. Minute also stands for anything finer.
const (
	Year Unit = iota
	Month
	Day
	Hour
	Minute
)

// Start returns the time at which the nth such unit after 1970-01-01 begins.
func (u Unit) Start(n int64) time.Time { return u.Add(time.Unix(0, 0).UTC(), n) }

// Add returns the time n such units after t.
func (u Unit) Add(t time.Time, n int64) time.Time {
	switch u {
	case Year:
		return t.AddDate(int(n), 0, 0)
	case Month:
		return t.AddDate(0, int(n), 0)
	default:
		return time.Unix(t.Unix()+n*[...]int64{Day: 86400, Hour: 3600, Minute: 60}[u], 0).UTC()
	}
}

// Only the year-first order is read, since 01-02-2026 has two meanings.
var pattern = regexp.MustCompile(`^(?i)(\d{4}|[+-]\d{4,9}\b)(?:(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))` +
	`(?:[T _-](\d\d|\d\b)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d{1,9}))?)?)? ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?)?$`)

// digitsOnly is a date and a time to the minute, the second or the millisecond, with nothing between.
var digitsOnly = regexp.MustCompile(`^((?:19|2\d)\d{6})(?:(\d{4}|\d{6})|(\d{6})(\d{3}))$`)

// Parse reads a year, a month, a date, or a date and a time. With no zone it is
// UTC. A year beyond 0000 to 9999 has a sign.
func Parse(text string) (time.Time, Unit, error) {
	plain := pasted.Plain(text)
	if m := digitsOnly.FindStringSubmatch(plain); m != nil {
		plain = m[1] + "T" + cmp.Or(m[2], m[3]+"."+m[4])
	}
	m := pattern.FindStringSubmatch(plain)
	if m == nil || isAmbiguous(m) {
		return time.Time{}, 0, fmt.Errorf("%q is not a date or a time; write it year first, as 2026-08-25 or 2026-08-25T10:15:00", text)
	}
	written := [...]string{m[1], m[2] + m[4], m[3] + m[5], m[6], m[7], m[8]}
	parts := [...]int{0, 1, 1, 0, 0, 0}
	var unit Unit
	for i, digits := range written {
		if digits != "" {
			parts[i], unit = number(digits), min(Unit(i), Minute)
		}
	}
	nanos := number((m[9] + "000000000")[:9])
	t := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], nanos, time.UTC)
	zoneHours, zoneMinutes := number(m[11]), number(m[12])
	carriedOver := parts != [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()} // as February 30 is
	if carriedOver || zoneHours > 18 || zoneMinutes > 59 {
		return time.Time{}, 0, fmt.Errorf("there is no such date or time as %q; the order is year, month, day", text)
	}
	offset := time.Duration(zoneHours)*time.Hour + time.Duration(zoneMinutes)*time.Minute
	if m[10] == "-" {
		offset = -offset
	}
	return t.Add(-offset), unit, nil
}

// Format is time.Time's Format, for a layout that begins with the year, in a form that Parse reads.
func Format(t time.Time, layout string) string {
	if t.Year() > 9999 {
		return "+" + t.Format(layout)
	}
	return t.Format(layout)
}

func number(digits string) int {
	n, _ := strconv.Atoi(cmp.Or(digits, "0")) // the pattern lets only a few digits through
	return n
}

// isAmbiguous takes a match of pattern.
func isAmbiguous(m []string) bool {
	year, day, hour, minute, zoneSign, zoneMinute := m[1], m[3]+m[5], m[6], m[7], m[10], m[12]
	lacksDay := day == "" && (hour != "" || len(year) > 4)
	// In 2026-08-25_10-15, the 15 is more likely minutes than a zone.
	zoneMayBeMinutes := minute == "" && zoneSign == "-" && zoneMinute == ""
	return lacksDay || zoneMayBeMinutes
}
