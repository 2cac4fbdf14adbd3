package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
)

const (
	// A job waits for as long as it has worked, since that is what giving way would waste, within these bounds.
	leastPatience, mostPatience = time.Second, 10 * time.Second

	// stuckPatience is for jobs that are in each other's way, or in their own, so that only their own work in progress can help.
	stuckPatience = 250 * time.Millisecond

	// longWait is how long a wait must be to be logged, and the least time between two such lines.
	longWait = 5 * time.Second

	watchInterval = 50 * time.Millisecond
)

// watch is called every watchInterval while anyone is in line. It makes jobs give way, and logs long waits.
func (b *budget) watch() {
	b.mu.Lock()
	b.endStandstill()
	report := b.reportLongWait()
	b.watching = false
	b.watchLine()
	b.mu.Unlock()
	if report != nil {
		b.logger.Warn("waiting for memory", report...)
	}
}

// The functions below need budget.mu.

func (b *budget) watchLine() {
	if len(b.line) > 0 && !b.watching {
		b.watching = true
		time.AfterFunc(watchInterval, b.watch)
	}
}

func (b *budget) endStandstill() {
	var youngest *request
	for _, r := range slices.Clone(b.line) {
		a := r.lease.account
		if a.started.IsZero() && a.holds() == 0 || !slices.Contains(b.line, r) {
			continue // it has nothing in its hands, or it has been answered meanwhile
		}
		patience := min(max(r.since.Sub(a.started), leastPatience), mostPatience)
		if a.holds()+a.cost(r.more) > b.limit {
			patience = stuckPatience
		}
		if r.stalledFor() >= patience {
			a.giveWay(r)
		} else if a.holds() > 0 && (youngest == nil || a.number > youngest.lease.account.number) {
			youngest = r
		}
	}
	if youngest != nil && slices.Contains(b.line, youngest) && youngest.stalledFor() >= stuckPatience && b.isStuck() {
		youngest.lease.account.giveWay(youngest)
	}
}

// stalledFor is how long the request has waited while its job got no other memory, and gave none back.
func (r *request) stalledFor() time.Duration {
	return min(time.Since(r.since), time.Since(r.lease.account.moved))
}

// isStuck reports whether the waiting jobs hold so much between them that none of them can be served, whoever else finishes.
func (b *budget) isStuck() bool {
	accounts, values := map[*account]bool{}, map[*heldValue]bool{}
	held, smallest := int64(0), b.limit
	for _, r := range b.line {
		if a := r.lease.account; a.holds() > 0 {
			accounts[a], smallest = true, min(smallest, a.cost(r.more))
		}
	}
	for a := range accounts {
		held += a.charge()
		for v := range a.values {
			values[v] = true
		}
	}
	for v := range values {
		held += v.size
	}
	return held+smallest > b.limit
}

// giveWay stops a job that cannot have what it asked for, and sets the terms on which it will run again.
func (a *account) giveWay(r *request) {
	b, next := a.budget, a.terms
	if need := max(a.needs()+r.more, next.claim); need > b.limit {
		next.serial = true
	} else {
		next.claim = need + min(need, (b.limit-need+1)/2)
	}
	next.reason, a.next = r.lease.what, &next
	a.cancel()
	a.stop() // before any wait fails, or the job might take that for a fault of what it was reading
	b.dismiss(a.gaveWay(), func(other *request) bool { return other.lease.account == a })
}

// gaveWay is the error of a job that has given way. Only what cannot be run again passes it on.
func (a *account) gaveWay() error {
	if !a.started.IsZero() {
		return context.Canceled
	}
	return fault.NoMemory("%s needs memory that other work holds: raise --max-memory, or read less at once", a.next.reason)
}

// reportLongWait returns the attributes of a line for the log, if one is due.
func (b *budget) reportLongWait() []any {
	i := slices.IndexFunc(b.line, func(r *request) bool { return !r.logged })
	if i < 0 || time.Since(b.line[i].since) < longWait || time.Since(b.loggedAt) < longWait {
		return nil
	}
	r := b.line[i]
	r.logged, b.loggedAt = true, time.Now()
	var holders []holding
	for _, a := range b.accounts {
		if a.holds() > 0 {
			holders = append(holders, holding{"a job (" + a.describe(nil) + ")", a.holds()})
		}
	}
	for _, kept := range b.retained {
		holders = append(holders, holding{kept.what, kept.bytes.Load()})
	}
	return []any{
		"what", r.lease.what, "needs", inUnits(r.more), "waited", time.Since(r.since).Round(time.Second), "in_line", len(b.line),
		"budget", inUnits(b.limit), "held", largest(holders, 8),
	}
}

type holding struct {
	what  string
	bytes int64
}

// describe says what the job's memory is for, leaving out one lease.
func (a *account) describe(except *lease) string {
	all := []holding{{"reading ahead", a.spare}, {"later use", a.claim - a.needs()}}
	for l := range a.leases {
		if l != except {
			all = append(all, holding{l.what, l.bytes})
		}
	}
	for v := range a.values {
		all = append(all, holding{v.what, v.size})
	}
	return largest(all, 3)
}

func largest(all []holding, most int) string {
	all = slices.DeleteFunc(all, func(h holding) bool { return h.bytes <= 0 })
	slices.SortFunc(all, func(a, b holding) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.what, b.what)) })
	var shown []string
	for _, h := range all[:min(len(all), most)] {
		shown = append(shown, inUnits(h.bytes)+" for "+h.what)
	}
	if len(all) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(shown, ", ")
}
