package planner

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
)

const sparkTables = "../testdata/spark/warehouse/db"

func TestQueries(t *testing.T) {
	table, err := Open(t.Context(), sparkTables+"/sales", Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	plan, err := table.Plan(t.Context(), Query{Snapshot: "audited^", Where: "id >= 200"})
	if err != nil || plan.Len() != 0 {
		t.Fatalf("two commits of 100 rows hold no such id: got %v, %v", plan, err)
	}
	if text, err := plan.Explain(t.Context()); err != nil || !strings.Contains(text, "of 2 manifests") {
		t.Errorf("got %s, %v", text, err)
	}
	for q, want := range map[Query]error{{Where: "idd > 1"}: fs.ErrInvalid, {Snapshot: "nowhere"}: fs.ErrNotExist} {
		if _, err := table.Plan(t.Context(), q); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", q, err, want)
		}
	}
}

func TestANamespaceIsNoTable(t *testing.T) {
	if _, err := Open(t.Context(), sparkTables, Options{}); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
