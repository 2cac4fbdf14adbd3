package predicate

import (
	"slices"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/schema"
)

// Pin returns the text with each literal such as today-7d written out as a date,
// so that it means the same tomorrow. Text that has none, or is bad, is returned as it is.
func Pin(text string, scope Scope, now time.Time) string {
	p := newParser(text, scope, now)
	if _, err := p.predicate(); err != nil || len(p.dates) == 0 {
		return text
	}
	pinned := p.text
	for _, date := range slices.Backward(p.dates) {
		pinned = pinned[:date.start] + date.text + pinned[date.end:]
	}
	return escape.Name(pinned)
}

// PinDotted is Pin for the text after "where.".
func PinDotted(text string, scope Scope, now time.Time) string {
	if d, err := parseDotted(text, scope, now); err == nil {
		return d.pinned
	}
	return text
}

// writeOut returns the date that text stands for, if it is counted from today and the term takes dates.
func (t term) writeOut(text string, now time.Time) (date string, ok bool) {
	if kind := t.column.Type.Kind; kind != schema.Date && !kind.IsTimestamp() {
		return text, false
	}
	at, unit, ok := instant.ParseRelative(text, now)
	if !ok || unit != instant.Day {
		return text, false
	}
	return instant.Format(at, time.DateOnly), true
}

// writeOutEach does that for a dotted value, which may be a list, and is given as the parts between its dots.
func (t term) writeOutEach(parts []string, now time.Time) []string {
	if len(parts) == 0 {
		return nil
	}
	members := strings.Split(strings.Join(parts, "."), ",")
	for i, member := range members {
		if date, ok := t.writeOut(escape.Decode(member), now); ok {
			members[i] = date
		}
	}
	return []string{strings.Join(members, ",")}
}
