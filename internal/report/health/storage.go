package health

import (
	"context"
	"fmt"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/stored"
	"icebergfs/internal/report"
)

// minOldBytes keeps a toy table from being told to save a few bytes.
const minOldBytes = 1_000_000

// oldStorage is the one check that reads other snapshots. If it cannot, the rest still stand.
func (c *checkup) oldStorage(ctx context.Context) error {
	if len(c.table.Snapshots) < 2 {
		return nil
	}
	inventory, err := stored.TakeInventory(ctx, c.table, nil)
	if err != nil {
		c.gap = "what old snapshots hold, since " + escape.Line(err.Error())
		return ctx.Err()
	}
	usage := inventory.Usage(c.table)
	old, live := stored.Amount{}.Plus(usage.Expirable[:]...), usage.LiveData.Plus(usage.LiveDeletes)
	if old.Bytes < minOldBytes || old.Bytes <= live.Bytes {
		return nil
	}
	cure := "CALL system.expire_snapshots(table => '%s', older_than => the oldest time that anyone still reads)"
	if c.table.SharesFiles() {
		cure = "none: gc.enabled is off, so the files may be another table's too"
	}
	c.found("Old snapshots hold storage",
		fmt.Sprintf("%s in %s files that only old snapshots keep, beside %s live",
			report.Size(old.Bytes), report.Count(old.Files), report.Size(live.Bytes)),
		"more than is live, and at least "+report.Size(minOldBytes), cure)
	return nil
}
