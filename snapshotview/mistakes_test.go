package snapshotview

import (
	"bytes"
	"io/fs"
	"log/slog"
	"strings"
	"testing"
)

func TestAFilterThatLooksLikeASlipKeepsItsMeaningAndIsExplainedOnce(t *testing.T) {
	table := newOrders(t.TempDir())
	appendEach(table, 1)
	var log bytes.Buffer
	f := open(t, table.Dir(), Options{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	const slip, meant = "where.region.in.(eu,us)", "You may have meant where.region.in.eu,us"
	for _, view := range []string{"", "current/select.id/", "changes/latest/"} {
		f.expect(view+slip+"/count.txt", "0\n")
	}
	f.expectIn(slip+"/where.id.gt.0/plan.txt", meant)
	if plan := f.text("where=region in ('(eu', 'us)')/where.id.gt.0/plan.txt"); strings.Contains(plan, meant) {
		t.Errorf("the exact spelling of the same filter is doubted:\n%s", plan)
	}
	f.expect("where.region.eq.eu\n/count.txt", "0\n")
	if lines := f.lines(".icebergfs/errors.log"); len(lines) != 2 || !strings.Contains(lines[0], meant) || strings.Count(log.String(), meant) != 1 {
		t.Errorf("errors.log has %q, and the log\n%s", lines, &log)
	}
	if f.counter("errors") != 0 {
		t.Error("a doubt is counted as an error")
	}
}

// The endpoint's recursive listing is right, and the file would break it.
func TestOnlyAMountHasTheFileThatStopsAGlob(t *testing.T) {
	f, _ := openTaggedOrders(t)
	if found := must(fs.Glob(f, "about/*.parquet")); found != nil {
		t.Errorf("got %q", found)
	}
}
