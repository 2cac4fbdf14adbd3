package browse

import (
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// This file has what long lists and their pictures share.

const pageLength = 100

// A pager says which stretch of a list is shown.
type pager struct {
	First, Last, Total int64
	Previous, Next     string
}

// paged returns the stretch of a list that the address asks for.
func paged[T any](v *visit, all []T, length int) ([]T, pager) {
	last := max(len(all)-1, 0)/length + 1
	number, _ := strconv.Atoi(v.query.Get("page"))
	number = min(max(number, 1), last)
	start, end := (number-1)*length, min(number*length, len(all))
	p := pager{First: int64(start + 1), Last: int64(end), Total: int64(len(all))}
	if number > 1 {
		p.Previous = v.with("page", strconv.Itoa(number-1))
	}
	if number < last {
		p.Next = v.with("page", strconv.Itoa(number+1))
	}
	return all[start:end], p
}

// share is a bar's length in percent. Anything above nothing can be seen.
func share(part, whole int64) float64 {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return float64(int(1000*min(max(float64(part)/float64(whole), 0.008), 1))) / 10
}

func ago(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return humanize.Time(t)
}
