package health

import (
	"context"
	"encoding/json"
	"io"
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
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{
		"snapshot": snapshot, "ok": c.isClear(), "findings": findings, "not_looked_at": c.notLookedAt(),
		"data_files": c.plan.Len(), "bytes": bytes, "partitions": len(c.partitions), "manifests": len(c.manifests), "snapshots": len(table.Snapshots),
	})
}
