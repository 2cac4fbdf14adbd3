package snapshotview

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
)

// The keys are partition sources, promoted, nested and absent from old files.
func TestSamplesShareOutEveryRowOnceAndKeepAKeyTogether(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 32))
	for name, keys := range map[string][]string{
		"all_types": {"big", "bin", "place.inner.code"}, "equality_deletes": {"id", "day"}, "hidden_partitions": {"ts", "user_id"},
		"string_partitions": {"name", "amount"}, "orc_files": {"day"}, "mixed_formats": {"id"}, "before_1970": {"d", "qty"}, "odd_names": {"label"},
		"schema_evolution": {"quantity", "who.years"},
	} {
		f := open(t, filepath.Join(sparkTables, "db", name))
		for _, key := range keys {
			for _, view := range []string{"current", "changes/current^^..current"} {
				cut := 1 + r.IntN(99)
				low, high := fmt.Sprintf("%s/sample.%s.0-%d", view, key, cut), fmt.Sprintf("%s/sample.%s.%d-100", view, key, cut)
				got, want := slices.Concat(f.lines(low+"/rows.jsonl"), f.lines(high+"/rows.jsonl")), f.lines(view+"/rows.jsonl")
				if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
					t.Errorf("%s: %s and the rest have %d rows, which are not the %d of the view", name, low, len(got), len(want))
				}
				f.expect(low+"/count.txt", fmt.Sprintln(len(f.lines(low+"/rows.jsonl"))))
				f.expect(high+"/where."+key+".null/count.txt", "0\n")
				if view == "current" {
					f.expectKeysApart(key, low, high)
				}
			}
		}
	}
}

func (f testFS) expectKeysApart(key, low, high string) {
	var inParts []string
	for _, part := range f.names(low + "/jsonl") {
		inParts = append(inParts, f.lines(low+"/jsonl/"+part)...)
	}
	if !slices.Equal(inParts, f.lines(low+"/rows.jsonl")) {
		f.t.Errorf("the parts of %s have other rows than its rows.jsonl", low)
	}
	lowKeys := f.lines(low + "/select." + key + "/rows.jsonl")
	for _, value := range f.lines(high + "/select." + key + "/rows.jsonl") {
		if slices.Contains(lowKeys, value) {
			f.t.Fatalf("%s is in both %s and the rest", value, low)
		}
	}
}

func TestASampleGivesNoWholeFiles(t *testing.T) {
	t.Parallel()
	f := sampleOrders(t)
	for _, below := range []string{"", "/raw", "/files.txt", "/partitions", "/partitions/region=eu", "/shard.0-of-2", "/where.id.gt.1"} {
		f.expectFailure("current/sample.id.0-50"+below, errors.ErrUnsupported, "rows from outside a sample")
	}
	f.expectFailure("current/sample.id.0-50/"+f.names("current")[0], errors.ErrUnsupported, "rows from outside a sample")
	for sample, reason := range map[string]string{"id.5-5": "is empty", "id.50-10": "runs backward", "id.0-101": "past 100", "nosuch.0-1": "no column"} {
		f.expectFailure("current/sample."+sample+"/rows.csv", fs.ErrInvalid, reason)
	}
	f.expectFailure("current/limit.3/sample.id.0-50/rows.csv", fs.ErrInvalid, "applies last")
}
