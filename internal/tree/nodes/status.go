package nodes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/report"
)

const (
	maxFailures      = 200
	maxFailureLength = 8 << 10
)

func (t *Tree) statusDir() smallDir {
	return smallDir{knownAttr{ModTime: t.opened}, "", []member{
		{"errors.log", liveFile(t.failures.text)},
		{"stats.json", liveFile(t.stats)},
	}}
}

// A failureLog holds the latest failures, since the kernel tells a program only an errno.
type failureLog struct {
	mu     sync.Mutex
	lines  []string
	latest string // without its time
	at     time.Time
}

func (t *Tree) failed(operation, path string, err error) {
	if t.failures.add(operation, path, err.Error()) {
		t.Env.Metrics.Counter(metrics.Errors).Add(1)
		t.Env.Logger.Warn("failed", "operation", operation, "path", path, "error", err)
	}
}

// add reports whether the failure is news: one command often repeats a call.
func (l *failureLog) add(operation, path, cause string) bool {
	text := escape.Line(fmt.Sprintf("%s %s: %s", operation, path, cause))
	text = strings.ToValidUTF8(text[:min(len(text), maxFailureLength)], "")
	l.mu.Lock()
	defer l.mu.Unlock()
	if text == l.latest && time.Since(l.at) < time.Second {
		return false
	}
	l.latest, l.at = text, time.Now()
	l.lines = append(l.lines[max(len(l.lines)+1-maxFailures, 0):], l.at.UTC().Format(time.RFC3339)+" "+text+"\n")
	return true
}

func (l *failureLog) text(context.Context) ([]byte, time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return []byte(strings.Join(l.lines, "")), cmp.Or(l.at, time.Now()), nil
}

func (t *Tree) counters() map[string]int64 {
	counters := t.Env.Metrics.Values(metrics.OfTree)
	maps.Copy(counters, t.CacheCounters())
	return counters
}

// The fields of stats.json are public.
type tableStatus struct {
	Snapshot    string  `json:"snapshot"`
	LastRefresh string  `json:"last_refresh"`
	AgeSeconds  float64 `json:"age_seconds"`
	Error       string  `json:"error,omitempty"`
	Caveat      string  `json:"caveat,omitempty"`
}

func (t *Tree) stats(context.Context) ([]byte, time.Time, error) {
	tables := map[string]tableStatus{}
	for _, table := range t.Tables.All() {
		s := table.Status()
		if s.Value == nil {
			continue
		}
		status := tableStatus{
			Snapshot: report.SnapshotID(s.Value.Current), Caveat: s.Value.Source.Caveat,
			LastRefresh: s.Good.UTC().Format(time.RFC3339), AgeSeconds: time.Since(s.Good).Round(time.Millisecond).Seconds(),
		}
		if s.Err != nil {
			status.Error = s.Err.Error()
		}
		tables[table.Path] = status
	}
	stats := map[string]any{"tables": tables}
	for name, value := range t.counters() {
		stats[name] = value
	}
	text, err := json.MarshalIndent(stats, "", "  ")
	return append(text, '\n'), time.Now(), err
}
