package health

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/report"
)

// WriteJSON writes health.json, which says what health.txt does.
func WriteJSON(ctx context.Context, w io.Writer, table *funnel.Table, name string) error {
	c, err := examine(ctx, table, name)
	if err != nil {
		return err
	}
	type jsonFinding struct {
		Check     string `json:"check"`
		Found     string `json:"found"`
		Threshold string `json:"threshold"`
		Cure      string `json:"cure"`
	}
	findings := []jsonFinding{}
	for _, f := range c.findings {
		findings = append(findings, jsonFinding{strings.ReplaceAll(strings.ToLower(f.name), " ", "_"), f.figure, f.threshold, f.cure})
	}
	var snapshot, bytes any
	if table.Current != nil {
		snapshot = report.SnapshotID(table.Current)
	}
	if all := c.plan.Report.Bounds; all.Bytes >= 0 {
		bytes = all.Bytes
	}
	sizes, err := fileSizes(ctx, c.plan)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{
		"snapshot": snapshot, "ok": c.isClear(), "findings": findings, "not_looked_at": c.notLookedAt(),
		"data_files": c.plan.Len(), "bytes": bytes, "partitions": len(c.partitions), "manifests": len(c.manifests), "snapshots": len(table.Snapshots),
		"file_sizes": sizes,
	})
}

// A sizeClass counts the data files that are under a power of two in size, and no smaller than half of it.
type sizeClass struct {
	Under uint64 `json:"under"`
	Files int64  `json:"files"`
}

func fileSizes(ctx context.Context, plan *funnel.Plan) ([]sizeClass, error) {
	counts := map[uint64]int64{}
	for f, err := range plan.Files(ctx) {
		if err != nil {
			return nil, err
		} else if f.Size() >= 0 {
			counts[1<<bits.Len64(uint64(f.Size()))]++
		}
	}
	classes := []sizeClass{}
	for _, under := range slices.Sorted(maps.Keys(counts)) {
		classes = append(classes, sizeClass{under, counts[under]})
	}
	return classes, nil
}
