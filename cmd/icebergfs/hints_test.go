package main

import (
	"strings"
	"testing"
)

func TestATableNamedAsInSparkGetsAHint(t *testing.T) {
	for source, want := range map[string]string{
		"prod.shop.orders":       "as in prod:shop.orders\n",
		"`prod`.`shop`.`orders`": "as in prod:shop.orders\n",
		"shop.orders":            "or :shop.orders for the default catalog",
		"v1.metadata.json":       "",
		"orders.parquet":         "",
		"./prod.shop.orders":     "",
	} {
		for _, args := range [][]string{{"ls", source}, {"cat", source, "rows.csv"}, {"mount", "-f", source, t.TempDir()}} {
			_, stderr, status := icebergfs(t, args...)
			if status != exitFailure || !strings.Contains(stderr, want) || want == "" && strings.Contains(stderr, "colon") {
				t.Errorf("%q: status %d, want %q in\n%s", args, status, want, stderr)
			}
		}
	}
}

func TestADoubtOverAFilterGoesToStandardError(t *testing.T) {
	stdout, stderr, status := icebergfs(t, "cat", sales, "where.region.eq.'eu'/count.txt")
	if status != 0 || stdout != "0\n" || strings.Count(stderr, "You may have meant where.region.eq.eu") != 1 {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}
