package manifest

import (
	"icebergfs/internal/planning/predicate"
)

// minScreened is the number of entries from which a screen repays its making.
const minScreened = 32

// Judge gives a test's verdict on each entry from start on. A selective test
// drops nearly all of them, so those are screened out first, at a fraction of the cost.
func (s *Stats) Judge(test *predicate.Expr, start int, verdicts []predicate.Verdict) {
	order := orderOf(&test.Column.Type)
	if len(verdicts) < minScreened || order == nil || !order.screen(s, test, start, verdicts) {
		for i := range verdicts {
			verdicts[i] = predicate.SomeRows
		}
	}
	ignoresBounds := test.Values == nil && test.Pattern == nil
	var b predicate.Bounds
	for i, verdict := range verdicts {
		switch {
		case verdict == predicate.NoRows:
		case ignoresBounds && i > 0 && s.facts.at(start+i) == s.facts.at(start+i-1):
			verdicts[i] = verdicts[i-1]
		default:
			s.Bounds(start+i, test.Column, &b)
			verdicts[i] = test.Judge(&b)
		}
	}
}
